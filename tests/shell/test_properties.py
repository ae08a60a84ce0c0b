"""Seeded properties over generated scripts. None is executed."""

import shlex

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mcp_augment.core import ShellError
from mcp_augment.shell.parser import parse
from mcp_augment.shell.steps import find_steps
from tests.shell.trees import our_commands, shfmt_commands

ENV = {"HOME": "/nowhere/home"}


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )


WORDS = ["a", "-b", "c.d/e", "'f g;'", '"h $i"', "$j", "${k:-l}", "\\;", "m#n", "$'o\\n'", "$((1 + 2))", "*.p", "if"]
# Each `@` is a place where bash runs a list of commands.
PLACES = [
    *("@; @", "@\n@", "{ @; } && { @; }", "{ @; } || { @; }", "{ @; } | { @; }", "{ @; } & @", "! { @; }"),
    *("( @ )", "{ @; } >f 2>&1", "b; time { @; }", "f() { @; }", "g() { @; }; g", "@ # it's a note\nb"),
    *("if @; then @; else @; fi", "while @; do @; done", "until b; do @; done", "for v in a $b; do @; done"),
    *("for ((i = 0; i < 2; i++)); do @; done", "case $v in a | b) @ ;; *) @ ;; esac", "b <<'E'\n$( ' \"\nE\n@"),
    *("b $( @ )", 'b "c $( @ )"', "b <( @ )", "b >( @ )", "v=$( @ )", "v=(a $( @ ))", "v=$( @ ) b", "export v=$( @ )"),
    *("b ${v:-$( @ )}", 'b "${v/a/$( @ )}"', "b $(( $( @ ) + 1 ))", "[[ -n $( @ ) ]]", "b >$( @ )", "b <<<$( @ )"),
    *("for v in $( @ ); do b; done", "case $( @ ) in a) ;; esac", "cd d || exit; @", "set -e; @"),
]
# Each `@` is a place for a script as one quoted word.
QUOTED_PLACES = [
    *(
        "bash -c @",
        "eval @",
        "trap @ EXIT",
        "echo @ | sh",
        "sh <<< @",
        "printf %s @ >s.sh; bash s.sh",
        "source <(echo @)",
    ),
    *("sudo -u u env A=1 timeout 5 sh -ec @", 's=@; eval "$s"', "find . -exec sh -c @ \\;", 'h() { eval "$1"; }; h @'),
]


@st.composite
def scripts(draw, depth=3):
    if depth == 0 or draw(st.integers(0, 4)) == 0:
        return " ".join(["cmd", *draw(st.lists(st.sampled_from(WORDS), max_size=3))])
    first, *rest = draw(st.sampled_from(PLACES)).split("@")
    return first + "".join(draw(scripts(depth - 1)) + text for text in rest)


@st.composite
def scripts_with_a_marker(draw):
    script = "marker 'x y'"
    for place in draw(st.lists(st.sampled_from(PLACES + QUOTED_PLACES), min_size=1, max_size=4, unique=True)):
        texts = place.split("@")
        cut = draw(st.integers(1, len(texts) - 1))
        script = "b".join(texts[:cut]) + (script if place in PLACES else shlex.quote(script)) + "b".join(texts[cut:])
    return script


FRAGMENTS = [
    *" \t\n;&|()<>{}[]'\"`\\$#!=~*,-/@:%0²\0\U00100000\ud800",
    *"$( ${ $(( )) << <<- <<< ;; [[ ]] =~ .. E a a= a[ $a $@ $1 IFS= f() \\\n".split(" "),
    *(f" {word} " for word in "if then fi for in do done while case esac function coproc time -c -e -n -v".split()),
    *(f";{word} " for word in "cd pushd popd export local unset set shift read eval trap printf echo let f".split()),
    *(f";{word} " for word in "sh xargs mktemp basename return break mapfile python perl node awk".split()),
]


@seeded(150)
@given(script=scripts())
def test_generated_scripts_are_read_as_bash_and_shfmt_read_them(script, bash_accepts, shfmt_tree):
    assert bash_accepts(script)
    assert our_commands(script) == shfmt_commands(shfmt_tree(script))


@seeded(400)
@given(scripts_with_a_marker())
def test_a_command_is_found_wherever_bash_would_run_it(script):
    steps = find_steps(script, "/nowhere", ENV)
    assert steps.problem == ""
    assert ("marker", "x y") in [step.argv for step in steps.all]


@seeded(600)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_any_text_gives_steps_and_text_that_cannot_be_parsed_gives_a_problem(text):
    steps = find_steps(text, "/nowhere", ENV)
    try:
        parse(text)
    except ShellError:
        assert steps.problem


@seeded(200)
@given(st.lists(st.text(st.characters(min_codepoint=1, max_codepoint=0xFFFF), max_size=8), max_size=4))
def test_quoted_words_come_back_unchanged(words):
    (step,) = find_steps(shlex.join(["cmd", *words]), "/nowhere", ENV).all
    assert step.arguments == tuple(words)
