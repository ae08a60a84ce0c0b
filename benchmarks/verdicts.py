"""Times a verdict in process, with and without questions to git. The commands are only judged, never run.

Exits 1 if the median without git is over the target.
"""

import argparse
import statistics
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.score_guards import OUR_SET, read_set, scratch_project
from mcp_augment.config.loading import Loader
from mcp_augment.core import Project
from mcp_augment.core.arguments import make_call
from mcp_augment.git.queries import Git
from mcp_augment.guards.judge import judge
from mcp_augment.guards.registry import GUARDS

TARGET_MILLISECONDS = 1.0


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
    return int(bool(without_git) and statistics.median(without_git) > TARGET_MILLISECONDS)


if __name__ == "__main__":
    raise SystemExit(main())
