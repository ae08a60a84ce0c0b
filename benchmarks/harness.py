"""What the comparisons share: pinned peers, interleaved runs, and one table of ratios."""

import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

PEERS = Path(__file__).parent.parent / ".ci/cache/peers"


def npm_program(package: str, program: str) -> str:
    """A program from a package, which is named with its version and installed if need be."""
    prefix = PEERS / package.replace("/", "-")
    path = prefix / "node_modules/.bin" / program
    if not path.exists():
        options = ["--silent", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(["npm", "install", *options, "--prefix", prefix, package], check=True)
    return str(path)


def python_program(requirement: str, program: str) -> str:
    """The same for a Python package, in an environment of its own."""
    path = PEERS / requirement / "bin" / program
    if not path.exists():
        subprocess.run([sys.executable, "-m", "venv", path.parent.parent], check=True)
        subprocess.run(
            [path.with_name("pip"), "install", "--quiet", "--disable-pip-version-check", requirement], check=True
        )
    return str(path)


def interleave(
    work: Mapping[str, Callable[[], object]], rounds: int, warm_up: int = 3, pause_seconds: float = 0
) -> dict[str, float]:
    """The median milliseconds of each. Each round is shuffled, so that a busy machine slows all alike.

    The pause lets what a run has left to the background end before the next is timed.
    """
    times: dict[str, list[float]] = {name: [] for name in work}
    order = random.Random(0)
    for _ in range(warm_up + rounds):
        for name in order.sample(list(work), len(work)):
            time.sleep(pause_seconds)
            started = time.perf_counter()
            work[name]()
            times[name].append((time.perf_counter() - started) * 1000)
    return {name: statistics.median(each[warm_up:]) for name, each in times.items()}


def report(label: str, ours_ms: float, theirs_ms: float, target: float | None) -> bool:
    """Print a row, and say whether it meets its target."""
    ratio = ours_ms / theirs_ms
    is_met = target is None or ratio <= target
    verdict = "" if target is None else f"target {target:g}x, {'met' if is_met else 'MISSED'}"
    print(f"{label:<52}{ours_ms:9.2f} ms{theirs_ms:9.2f} ms{ratio:7.2f}x   {verdict}", flush=True)
    return is_met
