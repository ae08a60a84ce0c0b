"""Times `find_steps` on hostile input of growing size: `python benchmarks/shell_scaling.py [SHAPE...]`.

Nothing is run. Each measurement has a process of its own, so that its peak memory is its own.
"""

import multiprocessing
import resource
import sys
import time

from mcp_augment.shell.steps import find_steps

SIZES = (10_000, 100_000, 1_000_000)
BIG = "a=0123456789;" + "a=$a$a;" * 14
# The text before, the unit that is repeated to fill the size, and the text after.
SHAPES = {
    "commands": ("", "a b;", ""),
    "chain": ("", "a && ", "a"),
    "pipeline": ("", "a | ", "a"),
    "blank lines": ("", "\n", ""),
    "one word": ("", "a", ""),
    "subscripts": ("export ", "a[b ", ""),
    "nesting": ("", "$(", ""),
    "false arithmetic": ("", "((a #((" + "b" * 3000 + "\n) );", ""),
    "heredoc": ("cat <<E\n", "a line of some ordinary text\n", "E"),
    "pending heredocs": ("a ", "<<E $(b) ", ""),
    "nested heredocs": ("".join(f"a <<E{n}\n$(" for n in range(30)), "b" * 99 + "\n", ""),
    "braces": ("a ", "{a,b}" * 10 + "{}" * 400 + " ", ""),
    "doubling": ("a=b;", "a=$a$a;", ""),
    "copies": (BIG + "b=", "$a" + "-" * 30, ""),
    "file copies": (BIG + "echo $a >f; cat ", "f" + " " * 30, "| b"),
    "appends": (BIG, "echo $a >>f;" + " " * 99, ""),
    "splitting": (f"IFS=,; a={',' * 5000};", "b $a;" + " " * 99, ""),
    "patterns": (f"a={'a' * 400};", "b ${a##*a*a*a*a*b};" + " " * 99, ""),
    "branches": ("", "a && v=$v.; cd b;" + " " * 99, ""),
    "loops": ("for a in {1..8}{1..8}; do " * 5 + "b ", "c" + " " * 30, "; done" * 5),
    "while loops": ("while a; do v=$v.; " * 18, " ", "b" + "; done" * 18),
    "calls": ("".join(f"f{n}() {{ f{n + 1}; f{n + 1}; }};" for n in range(25)) + "f0", " ", ""),
    "exits": ("trap a EXIT; for a in b; do ", "v=$(c); d || exit; e || break;" + " " * 99, "done"),
    "taint": ("", "a=$(($a + $(b)));" + " " * 99, ""),
    "evals": ("eval " * 25 + "a ", "b", ""),
    "deep folder": ("", "cd " + "a/" * 50 + " &&", "b"),
    "xargs": ("echo '" + "a\n" * 2000 + "' | xargs -I% b ", "%", ""),
    "printf": ("printf '" + "%s" * 2000 + "' ", "a" * 30 + " ", "| b"),
    "escapes": ("a $'", "\\x41", "'"),
    "python": ("python -c '", 'open("a-long-file-name.txt")\n', "'"),
    "python text": ("python -c 'open; a=\"" + "b" * 5000 + '";', "a=a+a;" + " " * 60, "'"),
    "python loop": ("for a in {1..8}{1..8}{1..8}; do python -c 'open", ";", "'; done"),
    "node patterns": ("node -e 'exec;", "(/[", "'"),
}


def measure(name: str, size: int) -> tuple[float, float, str]:
    """Seconds of CPU, peak megabytes, and the problem if a limit was met."""
    before, unit, after = SHAPES[name]
    command = before + unit * ((size - len(before) - len(after)) // len(unit)) + after
    start = time.process_time()
    problem = find_steps(command, "/nowhere", {"HOME": "/nowhere"}).problem
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3), problem


def main() -> None:
    print(f"{'seconds, by characters':22}", *(f"{size:>9,}" for size in SIZES), "  peak MB  limit met at the largest")
    with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        for name in sys.argv[1:] or SHAPES:
            rows = [pool.apply(measure, (name, size)) for size in SIZES]
            peak = max(megabytes for _, megabytes, _ in rows)
            print(f"{name:22}", *(f"{row[0]:9.3f}" for row in rows), f"{peak:9.0f} ", rows[-1][2], flush=True)


if __name__ == "__main__":
    main()
