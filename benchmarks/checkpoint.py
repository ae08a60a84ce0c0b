"""Times what undo adds to a call, through the registered hooks and the resident. Exits 1 if a target is missed.

python -m benchmarks.checkpoint [--files N ...]
"""

import argparse
import itertools
import json
import os
import subprocess
import time
from collections.abc import Callable

from benchmarks.harness import interleave, report
from benchmarks.native_hook import run_hook
from mcp_augment.system import resident_control
from mcp_augment.undo.git_watch import STILL_NANOSECONDS
from mcp_augment.undo.recorder import warm_up
from mcp_augment.undo.store import UndoStore
from tests.agent import Agent
from tests.conftest import outside_temp
from tests.hooked import Hooked
from tests.scratch import Scratch

ROUNDS = 30
DEPENDENCY_FILES = 20_000
_CALL_NUMBERS = itertools.count()


def furnish(scratch: Scratch, count: int) -> None:
    """Committed files, 20 to a folder, beside an ignored `node_modules` and a little unsaved work."""
    files = {f"pkg{n // 400}/mod{n // 20 % 20}/file{n}.py": f"value_{n} = {n}\n" * 60 for n in range(count)}
    scratch.commit(files | {".gitignore": "node_modules/\n"})
    scratch.git("gc", "--quiet")
    for n in range(DEPENDENCY_FILES):
        scratch.write(f"node_modules/package{n // 20}/file{n}.js")
    for name in ("pkg9/notes.md", "pkg9/draft.md"):
        scratch.write(name, f"unsaved work in {name}\n")
    scratch.cli("init", "--yes", "--client", "claude").check_returncode()
    # Both sides check a file that is only seconds old more closely.
    time.sleep(STILL_NANOSECONDS / 1e9)
    scratch.git("status")


def call(scratch: Scratch, command: str, effect: Callable[[], object] = lambda: None) -> Callable[[], str]:
    """Both of Claude Code's hooks for a command. `effect` stands in for the command, which is not run."""
    hooked, registered = Hooked(scratch, "claude"), json.loads((scratch / ".claude/settings.json").read_text())["hooks"]
    before, after = (hooked.recorded(name, **{"touch marker": command}) for name in ("before_shell", "after_shell"))

    def send(event: dict, call_id: str) -> str:
        hook = registered[event["hook_event_name"]][0]["hooks"][0]["command"]
        return run_hook(scratch, hook, json.dumps(event | {"tool_use_id": call_id}))

    def both() -> str:
        call_id = f"call{next(_CALL_NUMBERS)}"
        said = send(before, call_id)
        effect()
        return said + send(after, call_id)

    return both


def cold(scratch: Scratch) -> None:
    """The first calls in a project, where no session start has taken a checkpoint."""
    for command, name in (("rm pkg9/notes.md", "pkg9/notes.md"), ("./tidy", "pkg9/draft.md")):
        started = time.perf_counter()
        call(scratch, command, (scratch / name).unlink)()
        seconds = time.perf_counter() - started
        scratch.cli("undo", "--yes")
        assert (scratch / name).exists(), f"{name} was not kept"
        print(f"With no checkpoint yet, both hooks of `{command}` took {seconds:.2f} s, and undo restored its file.")
    scratch.cli("undo", "--forget", "--yes").check_returncode()
    started = time.perf_counter()
    assert not warm_up(UndoStore(scratch.project(), scratch.policy())).problem
    print(f"The whole first checkpoint took {time.perf_counter() - started:.1f} s.")


def warm(scratch: Scratch, count: int) -> bool:
    edited = scratch / "pkg0/mod0/file0.py"
    work = {
        "changing": call(scratch, "python3 edit.py", lambda: edited.write_text(os.urandom(500).hex())),
        "reading": call(scratch, "ls"),
        "git": lambda: subprocess.run(["git", "status"], cwd=scratch.root, env=scratch.env, capture_output=True),
    }
    times = interleave(work, ROUNDS, pause_seconds=0.05 + count / 400_000)
    assert scratch.cli("undo", "--list").stdout.count("edit.py  [1 changed]") >= ROUNDS
    report("Both hooks of a changing command; of a read-only one", times["changing"], times["reading"], None)
    return report(
        f"The difference in {count:,} files; git status", times["changing"] - times["reading"], times["git"], 1.25
    )


def hooks(scratch: Scratch, count: int) -> bool:
    print(f"\n{count:,} files")
    furnish(scratch, count)
    del scratch.env["MCP_AUGMENT_RESIDENT"]
    try:
        Hooked(scratch, "claude").start_resident()
        cold(scratch)
        return warm(scratch, count)
    finally:
        resident_control.stop_all(scratch.env)


def tools(base: str) -> bool:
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
    parser.add_argument("--files", type=int, nargs="+", default=[10_000, 100_000])
    with outside_temp() as base:
        met = [tools(str(base))]
        met += [hooks(Scratch(f"{base}/{count}"), count) for count in parser.parse_args().files]
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
