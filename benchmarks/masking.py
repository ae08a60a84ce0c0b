"""Masking an output of 0.5, 5 and 50 MB: `python -m benchmarks.masking [SHAPE...]`. Every value is made up.

Each row sets a size beside a tenth of it, in processor time. The project is a git repository, since masking asks git
about what it finds.
"""

import base64
import hashlib
import itertools
import json
import sys
import tempfile
import time

from benchmarks.harness import report
from mcp_augment.secrets.redaction import MASK_START, Redactor
from tests.scratch import Scratch

SIZES = (500_000, 5_000_000, 50_000_000)
VALUE_COUNTS = (10, 5000)
# Ten times is linear. The rest allows for noise, and for texts that outgrow the processor's cache.
TARGET = 15
# For each shape, the line that is repeated to fill the size, and whether it holds a secret.
SHAPES = {
    "ordinary": ("2025-01-01 12:00:00 INFO shop.orders.views request {n} took 12 ms, and found its page\n", False),
    "secrets": ("request {n} sent {value} with ghp_{n:036} and got an answer from the server\n", True),
    "one-line": ("function(a,b){{return(a.length+{n})*b}};", False),
    "escapes": (json.dumps(json.dumps('<a href="/ü?q=a%20b">&amp; {n}</a>')) + "\n", False),
    "pem-headers": ('if text.startswith("-----BEGIN PRIVATE KEY-----"): load_key_number({n})\n', False),
}


def value(number: int) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(str(number).encode()).digest()).decode()[:32]


def measure(redactor: Redactor, shape: str, size: int, values: list[str]) -> float:
    """Milliseconds: the least of a few runs for a small text, and one run for a large one."""
    line, has_secret = SHAPES[shape]
    count = size // len(line.format(n=size // 100, value=values[0]))
    text = "".join(line.format(n=n, value=values[n % len(values)]) for n in range(count))
    times = []
    for _ in range(3 if size < 1_000_000 else 1):
        started = time.process_time()
        hidden = redactor.hide(text)
        times.append((time.process_time() - started) * 1000)
    assert hidden.count(MASK_START) == 2 * count if has_secret else hidden == text
    return min(times)


def main() -> int:
    are_met = []
    for count in VALUE_COUNTS:
        with tempfile.TemporaryDirectory() as base:
            scratch, values = Scratch(base), [value(n) for n in range(count)]
            scratch.commit({".gitignore": ".env\n"})
            scratch.write(".env", "".join(f"N{n}_SECRET={each}\n" for n, each in enumerate(values)))
            redactor = Redactor(scratch.project(), (), ())
            redactor.refresh()
            for shape in sys.argv[1:] or SHAPES:
                times = {size: measure(redactor, shape, size, values) for size in SIZES}
                for small, large in itertools.pairwise(SIZES):
                    label = f"{shape}, {count:,} values: {large / 1e6:g} MB beside {small / 1e6:g}"
                    are_met.append(report(label, times[large], times[small], TARGET))
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    sys.exit(main())
