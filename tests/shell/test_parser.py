"""Each script here runs `X`, once or more. None is executed."""

import pytest

from mcp_augment.core import ShellError
from mcp_augment.shell.parser import parse
from tests.shell.trees import our_commands, shfmt_commands

FAMILIES = {
    "lists": ["a; X", "a & X", "a &&\n\nX", "a || # note\nX", "a\n\n X;", "a && b || X &", "a#b; X", "a \\\n b; X"],
    "pipelines": ["a | X", "a |& X", "a |\n X", "! X", "time X", "time -p X | b", "time { X; }", "coproc X y"],
    "groups": ["(X)", "( (X) )", "{ X; }", "{ X\n} >f 2>&1", "{ (X) }", "a { }; X", "coproc n { X; }"],
    "branches": [
        "if X; then a; fi",
        "if a; then b; elif c; then d; else X; fi",
        "case $(X) in a) ;; esac",
        "case a in (a|b) c;& d) e;;& *) X; esac",
        "case a in\n# note\nif) X\n;;\nesac",
        "[[ -n $(X) && ( a < b ) ]]",
        "[[ a =~ ^(b|c d)$ ]] && X",
        "[ a -o \\( b \\) ] && X",
        "a then fi done; X",
    ],
    "loops": [
        "while X; do a; done",
        "until a; do X; done <f",
        "for x in a b; do X; done",
        "for x in $(X)\ndo a; done",
        "for x do X; done",
        "for x in; do X; done",
        "for ((i = 0; i < 3; i++)); do X; done",
        "for ((;;)) { X; }",
        "select x in a; do X; done",
    ],
    "functions": ["f() { X; }", "f ( ) (X)", "function f { X; }", "function f()\n{ X; } >g", "a-b.c() { X; }"],
    "assignments": ["a=1 X", "a=$(X)", "a+=(b\n# note\n$(X))", "a[$(X)]=1", "export a=$(X) b", "local -a a=($(X))"],
    "redirections": [
        ">f X",
        "X 2>&1 >>f <g 3<&- &>h &>>i >|j",
        "X <>f",
        "X {fd}>f",
        "X > f <<< x",
        "a >$(X)",
        "a <<<$(X)",
        "find . 2>/dev/null -exec b \\; ; X",
        "ls | sort | uniq\nX > log",
        "ls | sort | uniq\n\\X",
    ],
    "heredocs": [
        "a <<E\nb\nE\nX",
        "a <<E\n  $(X)\nE",
        "a <<E\n`X`\nE",
        "a <<E\n'$(X)' \"\nE",
        "a <<'E'\n$(b) `\nE\nX",
        "a <<\\E\n$(\nE\nX",
        "a <<-E\n\tb\n\tE\nX",
        "a <<E\n  E\nb\nE\nX",
        "a <<E 2>&1 | X\nb\nE",
        "a <<E; X\nb\nE",
        "a <<E & X\nb\nE",
        "a <<E <<F\nb\nE\n$(X)\nF",
        "a <<E &&\nb\nE\nX",
        "if a <<E; then\nb\nE\nX; fi",
        "a \"$(cat <<'E'\n1) it's (\nE\n)\"; X",
    ],
    "quoting": [
        "'X'",
        '"X"',
        "\\X",
        "$'\\x58'",
        '$"X"',
        "''X\"\"",
        "a 'b\"' \"c'\" \\' ; X",
        "a $'b\\'c'; X",
        'a "$" $ "\\$(b)"; X',
        "a $a/$b/c.$d-e $DBA/$ORACLE_SID/bdump/*.trc; X",
    ],
    "substitutions": [
        "a $(X)",
        'a "$(b "$(X)")"',
        "`a` `X`",
        "a `b \\`X\\``",
        "a <(X) >(b)",
        "a $(case b in b) X;; esac)",
        "a $(b # )\nX)",
        "a ${b:-$(X)}",
        'a "${b:-"$(X)"}"',
        "a ${b[$(X)]} ${#b} ${!b} ${b/c/d} ${b:1:2}",
        "a $((10#$n + $(X)))",
        "(( a = (1 << 2) + $(X) ))",
        "a $(( $(b # it's (\n) << 2 ))\nX",
        "a $[1 + $(X)]",
    ],
}
# shfmt refuses or misreads these.
BEYOND_SHFMT = [
    "ls # note \\\nX",
    "a \"${x:-'$(X)'}\"",
    "a ${x:-<(X)}",
    "a \\\r\nX",
    "X <<E\nnever closed",
    "a $(cat <<E\nb\nE); X",
    "((cd a; X) && b)",
    "a $((cd x; X) | wc)",
    "declare -A m=([b c]=1); X",
    "a ${m[a:b]}; X",
    "a=(1) X",
    "a ${{ x }}; X",
    "a @(b|$(X))",
    "! ! X",
    "!\\\n X",
    "if a; then\\\n X; fi",
    "a\\\nb=1 X",
    "2\\\n>f X",
    "a[b c]=1 X",
    "a[" + "1+" * 200 + "1]=1 X",
    "export a[ ; X ; ]=1",
    "a <<E\nb\\\nE\nE\nX",
    "a \"${b:-$'\\''}\"; X",
    'a "${b#\'"\'}"; X',
]
INVALID = [
    *"( ) { } ; & | ;; ' \" ` $( ${ $(( fi done then esac in".split(),
    *("a &&", "a |", "a; ;", "a >", "a <<", "a (b)", "()", "{ a }", "{ }", "f() a", "a=(b", "a | ! b", "(a) b"),
    *("if a; then fi", "if a; b; fi", "while a; done", "for x in a; b; done", "case a in b) c", "a $(if)"),
]
BY_FAMILY = [pytest.param(script, id=f"{name}-{n}") for name, each in FAMILIES.items() for n, script in enumerate(each)]


@pytest.mark.parametrize("script", [*BY_FAMILY, *BEYOND_SHFMT])
def test_the_command_is_found(script):
    assert "X" in [words[0] for words in our_commands(script)]


@pytest.mark.parametrize("script", [*BY_FAMILY, *BEYOND_SHFMT])
def test_bash_accepts_it_too(script, bash_accepts):
    assert bash_accepts(script)


@pytest.mark.parametrize("script", BY_FAMILY)
def test_shfmt_finds_the_same_commands_and_words(script, shfmt_tree):
    assert our_commands(script) == shfmt_commands(shfmt_tree(script))


@pytest.mark.parametrize("script", INVALID)
def test_what_bash_refuses_is_refused(script, bash_accepts):
    assert not bash_accepts(script)
    with pytest.raises(ShellError, match="on line 1"):
        parse(script)


def test_an_error_names_what_was_wanted_and_where():
    with pytest.raises(ShellError, match="unexpected 'done' where 'fi' belongs on line 3"):
        parse("if a\nthen b\ndone")


def test_a_long_chain_needs_no_deep_recursion():
    assert len(our_commands(" && ".join(["a"] * 3000))) == 3000
