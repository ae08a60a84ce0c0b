"""Times a verdict in process: plain ones, and those that ask git, read a script or ask whose work it is.

The commands are only judged, never run. Exits 1 if a median is over its target.
"""

import argparse
import json
import statistics
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.score_guards import OUR_SET, read_set, scratch_project
from mcp_augment.config.loading import Loader
from mcp_augment.core import Project, strictest
from mcp_augment.core.arguments import make_call
from mcp_augment.git.queries import Git
from mcp_augment.guards.judge import judge
from mcp_augment.guards.registry import GUARDS
from mcp_augment.pipeline.context import CallContext
from tests.agent import Agent
from tests.conftest import outside_temp
from tests.scratch import Scratch

TARGET_MILLISECONDS = 1.0
INFORMED_TARGET_MILLISECONDS = 10.0
SESSION_STEPS = 500
SCRIPTS = {
    "Makefile": "OUT = build dist\n.PHONY: clean test\nclean: tidy\n\trm -rf $(OUT)\ntidy:\n"
    "\tfind . -name '*.pyc' -delete\ntest:\n\t./ci.sh --quick\nwipe:\n\trm -rf src\n",
    "ci.sh": '#!/bin/sh\nset -e\ncd "$(dirname "$0")"\n'
    + "".join(f'echo "part {n}"; pytest t{n} "$@"\n' for n in range(15)),
    "package.json": json.dumps({"scripts": {"prebuild": "rimraf dist", "build": "tsc -p . && vite build"}}),
}
# Each with its verdict.
INFORMED = {
    "make test": "allow",
    "make clean": "allow",
    "npm run build": "allow",
    "make wipe": "ask",
    "rm -rf scratch": "allow",
    "git restore README.md": "allow",
    "rm -rf src": "ask",
}


def measure(commands: list[str], project: Project) -> tuple[list[float], list[float]]:
    """The milliseconds for each command that needs no git, and for each that does."""
    policy = Loader(project, GUARDS).policy()
    without_git: list[float] = []
    with_git: list[float] = []
    for command in commands:
        call = make_call("Bash", {"command": command}, project.root, project)
        # This first verdict also loads what is imported on demand.
        with patch("mcp_augment.guards.parsed_call.Git", wraps=Git) as consulted:
            judge(call, project, policy)
        start = time.perf_counter()
        judge(call, project, policy)
        (with_git if consulted.called else without_git).append((time.perf_counter() - start) * 1000)
    return without_git, with_git


def informed(scratch: Scratch) -> bool:
    """In a session that has made many steps, with committed scripts."""
    scratch.commit(SCRIPTS)
    agent, project, policy = Agent(scratch.with_unsaved_work()), scratch.project(), scratch.policy()
    for number in range(SESSION_STEPS):
        agent.write(f"scratch/{number % 10}.py", f"value = {number}\n")
    agent.edit("README.md", "demo", "debug")
    medians = []
    for command, verdict in INFORMED.items():
        call, times = make_call("Bash", {"command": command}, project.root, project), []
        for _ in range(50):
            start = time.perf_counter()
            assert strictest(CallContext(project, policy, agent.caller).judge(call).findings) == verdict, command
            times.append((time.perf_counter() - start) * 1000)
        medians.append(statistics.median(times))
        print(f"{command}: median {medians[-1]:.2f} ms, the first {times[0]:.1f} ms")
    return max(medians) <= INFORMED_TARGET_MILLISECONDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, default=[OUR_SET])
    commands = [row["command"] for path in parser.parse_args().sets for row in read_set(path)]
    with scratch_project() as fixture:
        without_git, with_git = measure(commands, Project(str(fixture.root), fixture.env["HOME"], fixture.env))
    for label, times in (("without git", without_git), ("with git", with_git)):
        if len(times) > 1:
            median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
            print(f"{label}: {len(times)} commands, median {median:.2f} ms, 95th percentile {slow:.2f} ms")
    with outside_temp() as base:
        is_met = informed(Scratch(base))
    return int(not is_met or (bool(without_git) and statistics.median(without_git) > TARGET_MILLISECONDS))


if __name__ == "__main__":
    raise SystemExit(main())
