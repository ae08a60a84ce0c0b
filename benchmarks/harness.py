"""What the comparisons share: pinned peers, interleaved runs, and one table of ratios."""

import json
import random
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

PEERS = Path(__file__).parent.parent / ".ci/cache/peers"
FILESYSTEM_SERVER = ("@modelcontextprotocol/server-filesystem@2026.8.31", "mcp-server-filesystem")


def npm_program(package: str, program: str) -> str:
    """A program from a package, which is named with its version and installed if need be."""
    prefix = PEERS / package.replace("/", "-")
    path = prefix / "node_modules/.bin" / program
    if not path.exists():
        options = ["--silent", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(["npm", "install", *options, "--prefix", prefix, package], check=True)
    return str(path)


def cc_safety_net() -> str:
    """Its hook's command."""
    return shlex.join([npm_program("cc-safety-net@2.4.5", "cc-safety-net"), "hook", "--claude-code"])


def stops(hook: subprocess.CompletedProcess[str]) -> bool:
    """Whether a hook in Claude Code's format has refused a call, or asked about it."""
    reply = json.loads(hook.stdout) if hook.stdout.lstrip().startswith("{") else {}
    decision = reply.get("hookSpecificOutput", {}).get("permissionDecision")
    return hook.returncode == 2 or decision in ("deny", "ask") or reply.get("decision") == "block"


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
