"""Times what undo adds to a call. Exits 1 if a target is missed.

Run it as `python -m benchmarks.checkpoint`.
"""

import argparse
import itertools
import os
import subprocess
import tempfile
import time

from benchmarks.harness import interleave, report
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.recording import Recording
from mcp_augment.undo.scan import STILL_NANOSECONDS
from mcp_augment.undo.store import UndoStore
from tests.agent import Agent
from tests.scratch import Scratch


def checkpoints(scratch: Scratch, count: int) -> bool:
    files = {f"pkg{n // 400}/mod{n // 20 % 20}/file{n}.py": f"value_{n} = {n}\n" * 60 for n in range(count)}
    scratch.commit(files | {".gitignore": "build/\n", "build/out.o": ""})
    scratch.configure({"undo": {"budget_seconds": 600}})
    # Both sides check a file that is only seconds old more closely.
    time.sleep(STILL_NANOSECONDS / 1e9)
    store, numbers = UndoStore(scratch.project(), scratch.policy()), itertools.count()

    def checkpoint(changed: int = 0) -> None:
        for name in itertools.islice(files, changed):
            (scratch / name).write_text(f"{next(numbers)}\n" * 200)
        recording = Recording(store, "benchmark")
        recording.begin(UndoStep("benchmark", time.time(), "benchmark", "Bash", ""), [], is_command=True)
        assert not recording.problem
        recording.discard()
        recording.release()

    def status() -> None:
        subprocess.run(["git", "status"], cwd=scratch.root, env=scratch.env, capture_output=True, check=True)

    started = time.perf_counter()
    checkpoint()
    print(f"The first checkpoint of {count:,} files took {time.perf_counter() - started:.1f} s.\n")
    agent = Agent(scratch)
    agent.bash("true")
    scratch.configure({"undo": "off"})
    bare = Agent(scratch)
    without_undo = bare.toolbox.policy()
    bare.toolbox.policy = lambda: without_undo
    scratch.configure({"undo": {"budget_seconds": 600}})
    clean = interleave({"ours": checkpoint, "git": status}, 30)
    changed = interleave({"ours": lambda: checkpoint(6), "git": status}, 30)
    whole = interleave(
        {"on": lambda: agent.bash("sh -c :>x"), "off": lambda: bare.bash("sh -c :>x"), "git": status}, 30
    )
    return all(
        [
            report("A warm checkpoint; git status", clean["ours"], clean["git"], 2),
            report("The same with 6 files changed", changed["ours"], changed["git"], 2),
            report("All that undo adds to a command; git status", whole["on"] - whole["off"], whole["git"], None),
        ]
    )


def calls(base: str) -> bool:
    scratches = {name: Scratch(f"{base}/{name}") for name in ("on", "off")}
    for name, scratch in scratches.items():
        scratch.configure({"undo": name})
    agents = {name: Agent(scratch) for name, scratch in scratches.items()}
    reads = interleave({name: lambda agent=agent: agent.bash("echo hi") for name, agent in agents.items()}, 300)
    assert not os.path.exists(f"{scratches['on'].project().own_state_folder}/undo")
    work = {
        name: lambda agent=agent: agent.write("src/a.txt", os.urandom(2048).hex()) for name, agent in agents.items()
    }
    writes = interleave(work, 1000)
    report("safe_write of 4 KB; the same with undo off", writes["on"], writes["off"], None)
    return report("safe_bash of echo hi; the same with undo off", reads["on"], reads["off"], 1.1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    count = parser.parse_args().files
    with tempfile.TemporaryDirectory() as base:
        return int(not all([checkpoints(Scratch(f"{base}/large"), count), calls(base)]))


if __name__ == "__main__":
    raise SystemExit(main())
