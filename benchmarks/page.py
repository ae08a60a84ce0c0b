"""How quickly the local page answers with 100,000 calls in the log, and 20,000 steps to undo, in five projects."""

import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcp_augment.audit.writing import log_path, stamp
from mcp_augment.core import Project
from mcp_augment.undo.history import UndoStep, line_of
from mcp_augment.undo.points import Point
from mcp_augment.undo.store import folder_for

CALLS, CALLS_A_PROMPT, PROMPTS_A_SESSION, PROJECTS = 100_000, 20, 10, 5
TARGET_MS = {"first": 2000, "later": 500}


def add(path: str, line: bytes) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "ab") as file:
        file.write(line)


def add_call(home: Path, number: int, when: float) -> None:
    prompt, session = number // CALLS_A_PROMPT, number // CALLS_A_PROMPT // PROMPTS_A_SESSION
    project = Project(str(home / f"project{session % PROJECTS}"), str(home), {})
    call_id, point_id = f"{number:08x}{number:08x}", f"{prompt:08x}"
    command = f"pytest tests/test_{random.randrange(500)}.py -k 'case {number}' --quiet --maxfail 1 | tail -n 40"
    if number % CALLS_A_PROMPT == 0:
        point = Point(point_id, when - 1, "claude", f"claude s{session}", f"Fix fault number {prompt}, and test it")
        add(f"{folder_for(project)}/points.jsonl", line_of(point))
    if number % 5 == 0:
        changes = {f"src/module{number}.py": [f"100644 5 {'a' * 40}", f"100644 6 {'b' * 40}"]}
        step = UndoStep(call_id[:8], when, "claude", "Bash", command, when, changes, session=f"claude s{session}")
        add(f"{folder_for(project)}/history.jsonl", line_of(step._replace(point=point_id)))
    who = {"id": call_id, "project": project.root, "client": "claude", "session": f"s{session}", "cwd": project.root}
    what = {"tool": "Bash", "input": {"command": command}, "verdict": "allow", "outcome": "done", "ms": 310.5}
    record = {"version": 1, "time": stamp(when), **who, **what, "guard_ms": {"(parsing)": 0.4, "self.protect": 0.1}}
    add(log_path(project), json.dumps(record).encode() + b"\n")


def timed(label: str, work: Callable[[], object], target: str, rounds: int = 1) -> bool:
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        work()
        times.append((time.perf_counter() - started) * 1000)
    ms, limit = statistics.median(times), TARGET_MS.get(target)
    verdict = "" if limit is None else f"target {limit} ms, {'met' if ms <= limit else 'MISSED'}"
    print(f"{label:<52}{ms:9.0f} ms   {verdict}", flush=True)
    return limit is None or ms <= limit


def measure(home: Path, address: str) -> bool:
    host, secret = address.split("/#")

    def get(route: str) -> Any:
        request = urllib.request.Request(f"{host}/api/{route}", headers={"Authorization": f"Bearer {secret}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    def after_a_new_call() -> None:
        add_call(home, next(numbers), time.time())
        get("timeline")

    numbers = iter(range(CALLS, CALLS + 100, 5))
    oldest = f"timeline/rows?project={home}/project0&session=s0&id=00000000&list=calls"
    met = [
        timed("The timeline, when the page is first opened", lambda: get("timeline"), "first"),
        timed("The first search, which waits for all of the log", lambda: get("timeline?text=module5.py"), ""),
    ]
    assert get("activity?projects=all")["total"] == CALLS and get(oldest)["total"] == CALLS_A_PROMPT
    routes = {
        "The timeline": "timeline",
        "Its last page": f"timeline?offset={CALLS // CALLS_A_PROMPT - 1}",
        "The oldest prompt's calls": oldest,
        "A search for a file": "timeline?text=module5.py",
        "Activity's last page": f"activity?projects=all&offset={CALLS - 200}",
        "Activity, filtered by a file": "activity?projects=all&text=module5.py",
    }
    met += [timed(label, lambda route=route: get(route), "later", 5) for label, route in routes.items()]
    return all([*met, timed("The timeline after a new call", after_a_new_call, "later", 5)])


def main() -> int:
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        home, now = Path(folder).resolve(), time.time()
        for number in range(CALLS):
            add_call(home, number, now - (CALLS - number) * 5)
        (home / "project0").mkdir()
        argv = [sys.executable, "-m", "mcp_augment", "ui", "--no-open"]
        with subprocess.Popen(argv, cwd=home / "project0", env={"HOME": str(home)}, stdout=subprocess.PIPE) as ui:
            try:
                is_met = measure(home, re.findall(r"http://\S+", ui.stdout.readline().decode())[0])
                memory_kb = subprocess.check_output(["ps", "-o", "rss=", "-p", str(ui.pid)])
                print(f"{'Memory':<52}{int(memory_kb) / 1000:9.0f} MB")
            finally:
                ui.terminate()
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
