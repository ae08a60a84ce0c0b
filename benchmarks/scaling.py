"""Ten times the usual command, file, config, log and repository, beside the usual size.

python -m benchmarks.scaling
"""

import itertools
import sys
import tempfile
import time
from collections.abc import Callable

from benchmarks.harness import interleave, report
from benchmarks.log_reading import write_log
from mcp_augment.undo.git_watch import STILL_NANOSECONDS
from tests.agent import Agent
from tests.hooked import Hooked
from tests.scratch import Scratch

# Ten times is linear. A tenth more allows for noise.
TARGET = 11
Work = Callable[[], object]


def command(scratch: Scratch, factor: int) -> Work:
    agent, text = Agent(scratch), " && ".join(f"grep -rn name{n} src | sort >out/{n}.txt" for n in range(20 * factor))
    return lambda: agent.call("pre_validate", action="bash", path=text)


def file(scratch: Scratch, factor: int) -> Work:
    scratch.write(".env", "API_KEY=q7Zr2LmX9vB4nT8wK3sD6fH1jP5yC0aE\n")
    agent, text = (
        Agent(scratch),
        "".join(f"value{n} = compute({n}, 'some ordinary text')\n" for n in range(2000 * factor)),
    )
    count = itertools.count()
    return lambda: (
        agent.write("a.py", f"{text}#{next(count)}"),
        agent.edit("a.py", "value7 ", "v "),
        agent.read("a.py"),
    )


def config(scratch: Scratch, factor: int) -> Work:
    rules = [{"deny": f"Bash(tool{n} publish *)"} for n in range(50 * factor)]
    hooks = [{"matcher": f"Tool{n}", "hooks": [{"command": f"true {n}"}]} for n in range(10 * factor)]
    scratch.configure({"rules": rules, "hooks": {"PreToolUse": hooks}})
    hooked = Hooked(scratch, "claude")
    return lambda: hooked.shell("npm test").check_returncode()


def log(scratch: Scratch, factor: int) -> Work:
    scratch.state.mkdir(parents=True)
    write_log(scratch.state / "audit.jsonl", str(scratch.root), 2 * factor)
    return lambda: scratch.cli("report").check_returncode()


def repository(scratch: Scratch, factor: int) -> Work:
    scratch.commit({f"pkg{n // 400}/mod{n // 20}/file{n}.py": f"value = {n}\n" * 60 for n in range(1000 * factor)})
    scratch.configure({"undo": {"budget_seconds": 600}})
    time.sleep(STILL_NANOSECONDS / 1e9)
    agent = Agent(scratch)
    return lambda: agent.bash("echo $RANDOM >stamp").data["exit_code"]


CASES = {
    "A verdict on 400 steps; on 40": command,
    "Write, edit and read of 900 KB; of 90 KB": file,
    "The hook with 500 rules and 100 hooks; a tenth": config,
    "report on 20 MB of log; on 2 MB": log,
    "A command with undo in 10,000 files; in 1,000": repository,
}


def main() -> bool:
    met = []
    for label, prepare in CASES.items():
        with tempfile.TemporaryDirectory() as base:
            times = interleave({str(n): prepare(Scratch(f"{base}/{n}"), n) for n in (1, 10)}, 11, warm_up=2)
            met.append(report(label, times["10"], times["1"], TARGET))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
