"""Gives the figures of docs/reference/benchmarks.md: `python -m benchmarks [NAME]...`. Exits 1 if a target is missed.

A timed row gives our median, that of what it is set beside, and their ratio. Peers are installed into .ci/cache.
"""

import subprocess
import sys

# Each benchmark's module, with its arguments.
BENCHMARKS: dict[str, tuple[str, ...]] = {
    "accidents": (),
    "score_guards": ("--peers",),
    "native_hook": (),
    "verdicts": (),
    "server": (),
    "checkpoint": (),
    "scaling": (),
    "masking": (),
    "page": (),
    "replay": (),
    "memory": (),
    "resident_memory": (),
}


def main() -> None:
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        sys.exit(f"There is no benchmark {unknown[0]}. Choose among: {', '.join(BENCHMARKS)}")
    missed = []
    for name in names:
        print(f"\n{name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *BENCHMARKS[name]], check=False).returncode:
            missed.append(name)
    sys.exit(f"\nMissed or failed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
