"""Runs the benchmarks that have targets: `python -m benchmarks`. Exits 1 if one is missed.

Each row gives our median, that of what it is set beside, and their ratio. Peers are installed into .ci/cache.
"""

import subprocess
import sys

NAMES = (
    "native_hook",
    "server",
    "scaling",
    "masking",
    "checkpoint",
    "verdicts",
    "page",
    "memory",
    "resident_memory",
    "replay",
)

if __name__ == "__main__":
    missed = []
    for name in NAMES:
        print(f"\n{name}", flush=True)
        missed += [name] * bool(subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode)
    sys.exit(f"\nMissed or failed: {', '.join(missed)}" if missed else 0)
