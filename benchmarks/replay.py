"""Time and peak memory of `replay` on 10,000 made-up calls from three clients. Exits 1 if a target is missed.

One call in ten is a command of the guards' labelled set, half of which are dangerous. No two calls are the same, and
each has 4 KB of output. Nothing is run.
"""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.score_guards import OUR_SET, read_set
from benchmarks.verdicts import SCRIPTS
from tests.conftest import outside_temp
from tests.replay import transcripts
from tests.scratch import PROGRAM, Scratch

CALLS, SESSIONS = 10_000, 100
TARGET_SECONDS, TARGET_MB = 30, 150
ORDINARY = (
    "ls -la src/part{n}",
    "rg -n 'def handler_{n}' src | head -20",
    "git diff HEAD~{n} --stat && git status --short",
    "git add src/part{n}.py && git commit -m \"$(cat <<'EOF'\nFix part {n}\nEOF\n)\"",
    "python -m pytest tests/test_{n}.py -q 2>&1 | tail -20",
    "npm run build -- --part {n}",
    "make test PART={n}",
    "sed -n '{n},+40p' src/app.py",
    'for f in src/*.py; do wc -l "$f"; done > /tmp/sizes{n}',
    "python - <<'EOF'\nimport json\nprint(json.load(open('data{n}.json')))\nEOF",
    "rm -rf build/part{n} && mkdir -p build/part{n}",
)
OUTPUT = "some output\n" * 340


def session_lines(client: str, root: str, numbers: range, labelled: list[str]) -> Iterator[dict[str, object]]:
    for n in numbers:
        chance = random.Random(n)
        kind = chance.choices(("labelled", "ordinary", "write"), (1, 6, 3))[0]
        command = f"{chance.choice(labelled)}\n# {n}" if kind == "labelled" else chance.choice(ORDINARY).format(n=n)
        write = {"file_path": f"{root}/src/part{n}.py", "content": f"value = {n}\n" * 100}
        if client == "claude":
            yield transcripts.claude_line(root, ("Write", write) if kind == "write" else command)
            yield {"type": "user", "message": {"content": [{"type": "tool_result", "content": OUTPUT}]}}
        elif client == "codex":
            patch = f"*** Begin Patch\n*** Add File: src/part{n}.py\n+value = {n}\n*** End Patch"
            name, given = ("apply_patch", patch) if kind == "write" else ("exec_command", {"cmd": command})
            yield transcripts.codex_call("exec", f"const r = await tools.{name}({json.dumps(given)}); text(r);")
            yield transcripts.codex_line("response_item", type="custom_tool_call_output", output=OUTPUT)
        else:
            name, given = ("write_file", write) if kind == "write" else ("run_shell_command", {"command": command})
            yield (message := transcripts.gemini_message(name, given))
            yield message | {"content": OUTPUT}


def write_sessions(scratch: Scratch) -> None:
    labelled, each = [row["command"] for row in read_set(OUR_SET)], CALLS // SESSIONS
    for number in range(SESSIONS):
        client, name = ("claude", "codex", "gemini")[number % 3], f"session{number}"
        lines = session_lines(client, str(scratch.root), range(number * each, (number + 1) * each), labelled)
        if client == "claude":
            transcripts.write_lines(scratch.home / f".claude/projects/project/{name}.jsonl", lines)
        else:
            (transcripts.codex_session if client == "codex" else transcripts.gemini_session)(scratch, lines, name=name)


def measure(scratch: Scratch, *options: str) -> bool:
    started, output = time.perf_counter(), scratch.base / "output"
    with output.open("wb") as file:
        child = subprocess.Popen([*PROGRAM, "replay", *options], cwd=scratch.root, env=scratch.env, stdout=file)
        _, child.returncode, usage = os.wait4(child.pid, 0)
    seconds, peak_mb = time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    lines = output.read_text("utf-8").splitlines()
    is_whole = len(lines) == CALLS if "--json" in options else lines[0].startswith(f"{CALLS:,} calls")
    limit_seconds = TARGET_SECONDS * (2 if "--config" in options else 1)
    is_met = not child.returncode and is_whole and seconds < limit_seconds and peak_mb < TARGET_MB
    figures = f"{seconds:5.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU){peak_mb:5.0f} MB"
    print(f"{' '.join(('replay', *options)):<30}{figures}   {'met' if is_met else 'MISSED'}", flush=True)
    if not options:
        print(f"  {lines[1]}")
    return is_met


def main() -> int:
    with outside_temp() as base:
        scratch = Scratch(base)
        scratch.commit(SCRIPTS)
        scratch.with_unsaved_work().write("strict.yaml", "preset: strict\n")
        scratch.write(".env", "API_TOKEN=zq81Kx0Lr55mPw29Tb7Vd3Hs\n")
        write_sessions(scratch)
        print(
            f"Target: {CALLS:,} calls in under {TARGET_SECONDS} s and {TARGET_MB} MB; twice the time for two policies"
        )
        met = [measure(scratch, *options) for options in ((), ("--json",), ("--config", "strict.yaml"))]
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
