import pytest

from mcp_augment.shell.steps import find_steps

PAST_A_LIMIT = {
    "it is longer than 1,000,000 characters": "a" * 1_000_001,
    "it holds a NUL character": "a\0",
    "it has more than 100,000 words, lines and expansions": "\n" * 100_001,
    "it nests more than 40 levels deep": "{ " * 20_000,
    "it nests more than 60 levels deep": "nice " * 70 + "a",
    "it unfolds to more than 10,000 steps": "a;" * 10_001,
    "its loops, calls and variables unfold to too much text": "a=b;" + "a=$a$a;" * 40,
    "it sets more than 1,000 variables": " ".join(f"a{n}=1" for n in range(1001)),
    "braces expand to more than 1,024 words": "a " + "{b,c}" * 11,
    "a word with braces has more than 1,024 pieces": "a " + "{" * 1025,
    "it has more than 32,752 values that cannot be known": "a " + "$1" * 33_000,
    "too many of its values are made from one another": "a=$((a + $a + $(b)));" * 1500,
    "an inline program has more than 100,000 words": "python -c 'open" + ";" * 100_000 + "'",
    "an inline program nests more than 60 levels deep": "python -c 'open" + "(" * 61 + "'",
    "an inline program builds too much text": f'python -c \'open; a = "{"b" * 50_000}";' + "c = a + a;" * 100 + "'",
}
LONG_BUT_ORDINARY = {
    "optional flags": "f=\n" + "".join(f'if [ -n "$O{n}" ]; then f="$f --o{n}"; fi\n' for n in range(40)) + "make $f",
    "optional items": "".join(f"[[ $O{n} ]] && f+=(--o{n})\n" for n in range(40)) + 'make "${f[@]}"',
    "unchecked cd": "".join(f"cd p{n}\nmake\ncd ..\n" for n in range(30)),
    "many exports": "".join(f"export V{n}=$(b {n})\n" for n in range(150)) + "make\n" * 300,
    "early exits": "for v in a b c; do\n" + "b || continue\nc || exit 1\n" * 300 + "done",
    "nested loops": "".join(f"while read v{n}; do n=$((n + 1)); s=$s.; " for n in range(4)) + "b; " + "done; " * 4,
    "large file": "cat >f <<'E'\n" + "It's (a line of `text` with $signs\n" * 20_000 + "E",
    "large program": "python - <<'E'\n" + "with open(p) as f:  # it's\n    s = re.sub(r'[(]', '', s)\n" * 2000 + "E",
}
# Digits that `int` refuses, and lists with no first item.
ODD = ["export ²; a", "a ${00} ${²}", "python -c 'subprocess.run([]); spawn([])'", "node -e 'spawn([])'"]


@pytest.mark.parametrize("problem", PAST_A_LIMIT)
def test_past_a_limit_the_problem_gives_the_cause(problem):
    assert find_steps(PAST_A_LIMIT[problem], "/nowhere", {"HOME": "/nowhere"}).problem == problem


@pytest.mark.parametrize("name", LONG_BUT_ORDINARY)
def test_an_ordinary_long_script_is_read_to_its_end(reader, name):
    assert reader.runs(LONG_BUT_ORDINARY[name] + "\nX end", "x") == {"end"}


@pytest.mark.parametrize("command", ODD)
def test_odd_input_is_read_to_its_end(reader, command):
    assert reader.runs(command + "\nX end", "x") == {"end"}


def test_past_the_limit_of_possibilities_an_unknown_stands_for_the_rest(reader):
    runs = reader.runs("v=p;" + "".join(f"b && v=$v.{n};" for n in range(8)) + "X $v", "x")
    assert len(runs) <= 16
    assert {"p.0.1.2.3.4.5.6.7", "?"} <= runs
