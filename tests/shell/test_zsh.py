"""Compares our reading with what real zsh does. These scripts do run: they name only `show` and the scratch project."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_augment.shell.dialect import BASH_OR_ZSH, ZSH
from mcp_augment.shell.readings import possible_steps, readings
from mcp_augment.shell.steps import find_steps
from mcp_augment.shell.unknowns import could_be_anywhere, is_known
from mcp_augment.system import globs


def lines(text):
    return [line.replace("⏎", "\n") for line in text.strip().splitlines()]


SYNTAX = lines(r"""
for f (x y) show $f
for f (x y) { show $f; show z }
for f in x y; show $f && show z
for f (x⏎y); do show $f; done
for k v (p 1 q 2 r) show $k "$v"
set -- x y; for f do show $f; done
foreach f (x y); do show $f; done
foreach f (x y)⏎show $f⏎end
for ((i = 0; i < 1; i++)) show x
repeat 2 show x
repeat 1; do show x; done
repeat 1 { show x }
while [[ -z $d ]] { show x; d=1 }
until (( n++ )) show x
if [[ -n x ]] show x
if [[ -n x ]] { show x } elif (( 1 )) { show x } else { show x }
if true; then if [[ -n x ]] { show x }; else show x; fi
if (true) show x; show y
if true; then; else; fi; show x
case x { x) show x ;| (x|y) show y ;; }
case xz in (x|y)z) show x ;& (a|b)) show y ;; <1-5>) ;; esac
[[ ab == (a|c)b && 3 = <-> && ( -n x ) ]] && show x
{ show x }
{show x}
{ show {a,b} ${u:-c}}
{ show x } always { show y }
{ } always { }; show x
() { show $1 $2 } x y
function { show "$@" } x y
() show x
f g () { show $1 }; f x; g y
function f g { show $1 }; f x; g y
f() show $1; f x
function f() { show $1 }; f x
show x &| show y &! show z; repeat 50000 :
coproc show x
nocorrect show x
nocorrect v=1 show x
noglob show x* (y) ; - show z
noglob cd a; show x
builtin chdir a; show x
exec show x
! show x |& show y
>out { show x }
>out 2>&1 show x
show $(for f (x y) print $f) `repeat 1 print z`
=show x
""")
VALUES = lines(r"""
v='x  y'; show $v "$v" p${v}q $=v ${=v} "${=v}"
v=; show $v "$v" x$v
v=(x 'y z' ''); show $v "$v" "${v[@]}" "${(@)v}" "$v[@]" "${v[*]}" $v[1] ${v[2]} $v[-2] "$v[0]" "$v[9]"
v=(p q r s); show $v[2,3] "$v[2,-1]" ${v[-2,-1]} ${v:1:2} ${v: -1} x${v}y x${^v}y
v=(src); s=src; show $v[1] $s[1] $s[2,-1] ${s:1} ${s:0:2} ${s: -2:1} ${s:0:-1}
v=(p q); i=2; show $v[i] $v[$i]
v=(p q); v[1]=x; v[3]=y; v+=z; v+=(w); show $v
v=(p q r); v[2]=(); show $v
v=(p q); v=x; v+=y; show $v
typeset -a v; v+=x; v+=y; show $v
set -A v p q; show $v[2]
set -- 'p q' r; show $* "$*" "$@" $1 $argv[2] $@[1] ${@:2} ${@[2,-1]}
argv=(p q); show $2
set -- 1 2 3 4 5 6 7 8 9 x; show $10
f=p/q/r.tar.gz; show $f:h $f:t $f:r $f:e $f:h:h $f:t:r:r ${f:h1} ${f:t2} $f:u "$f:h/x" $f:h2
f=r; show $f:h $f:r "$f:e" $f:a ${f:A:h} ${f:P} ${${:-/}:h} ${${:-/x}:h} ${${:-x/y/}:t}
f=a/a.c; show $f:s/a/b/ ${f:gs/a/b} $f:main $f:/x $f:8080 "$f:latest"
v=(p/a.c q/b.c); show $v:h ${v:t:r} ${v%.c} ${v/p/z} ${v:#p*} ${(M)v:#p*} "${v:t}"
v=p:q::r; show ${(s.:.)v} "${(s.:.)v}" "${(@s.:.)v}" ${${(s.:.)v}[2]}
v=$'p q\nr'; show ${(f)v} "${(@f)v}" ${(ps:\n:)v} ${(f)"$(print -l x 'y z')"}
v=(q p q); show ${(j:-:)v} ${(u)v} ${(o)v} ${(O)v} ${(U)v} "${(F)v}"
v='p q'; show ${(z)v} ${${=v}[2]} ${$(print x y)[2]}
v=w; w=x; show ${(P)v}
v='$(print x)'; show ${(e)v}
v=p/q.c; show ${${v#*/}%.c} ${${v:t}:r}
show ${u:-p q} ${u:-"p q"} "${u:-}" ${u:-~/x} ${=u:-p q} ${u:-{p,q}}
v=(p q); show ${u:-$v} ${v:+x} "${u:-$v}"
v=x; : ${v::=y} ${u:=z}; show $v $u
v='~/x'; show $v ${~v}
n=3; show {1..$n} x{p,q}
v=$PWD/a; show ~v/b
hash -d n=$PWD/c; show ~n
show $(print 'p q') "$(print 'p q')" $"x"
show "$(echo 'p\tq')" "$(echo -E 'p\tq')" "$(echo - -n)" "$(print -r 'p\tq')" "$(print -n p; print -f '%s,' q r)"
print -v v p q; show $v
v=x; print y | read v; show $v
v=x; print y | read -r 'v?Name: '; show $v
v=x; v=y | :; show $v
: | cd a; show x
cd a | :; show x
chdir a/b; show x
cd a/b; cd a/b c; show x
f() { cd a }; : | f; show x
setopt sh_word_split; v='p q'; show $v; w=$v; unsetopt SH_WORD_SPLIT; show $w
set -o shwordsplit; v='p q'; show $v
setopt ksharrays; v=(p q); show $v ${v[1]} "${v[@]}"
setopt rcexpandparam; v=(p q); show x$v
setopt autopushd; pushd -q a; cd b; popd -q; show x
setopt kshzerosubscript; v=(p q); show $v[0]
setopt globsubst; v='~/x'; show $v
v='p q'; show "$v:s/ /_/" "$v:s|p|z|"
setopt noequals; show =x
v='p q'; f() { emulate -L sh; show $v }; f; show $v
v='p q'; f() { setopt localoptions shwordsplit }; f; show $v
v='p q'; emulate sh -c 'show $v'; show $v
eval 'for f (x y) show $f'
trap 'repeat 1 show x' EXIT
print 'f=p/q; show $f:h' >! s; source ./s
print 'show x' >>! s; print 'show y' >>| s; . ./s
print 'show x' &>! s; . ./s
print 'show x' >&| s; . ./s
print 'show x' >{s,t}; . ./t
v=(s t); print 'show x' >$v; . ./t
print x >/dev/null | read v; show $v
print x >s; print y >t; show "$(<s)"
source =(print 'show x')
autoload zargs; zargs -- x y -- show z
""")
PATTERNS = lines(r"""
show *(N)
show a/*(/)
show **/*.py(.N)
show ***/x.py
show *(D)
show a/**/*(D.)
show *.env(D)
show a/*.py(:h) a/*.py(:r) a/x.py(:h)
show *(om[1]) *(m-7) *(L+0) *(^/) *(u:root:,U)
show *(e:'[[ -d $REPLY ]]':)
show (a|c) a/(x|y).py a/(x|(b|q))*
show (.env|c)
show n<1-20>
v='.e*'; show ${~v}
setopt globdots; show *
setopt globstarshort; show **.py
setopt nocaseglob; show A*
setopt extendedglob; show ^c a/^b *~c a/x#.py
setopt extendedglob; show (#i)A/X.PY a/*(#q.)
setopt extendedglob; show a/(*/)#*.py
setopt kshglob; show !(c|n*) a/@(x|y).py
""")
BEYOND_US = lines(r"""
v=(p q); show ${v[(r)p]}
v=(p q); show ${v[$((1 + 1))]}
v=p; show ${(l:3::x:)v}
v=pp; show ${v:fs/p/q/}
v=(p q); w=(q); show ${v:|w}
typeset -A v; v=(k p); show $v[k]
v=pq; v[1]=x; show $v
v=(p q); shift v; show $v
print p q | read -A v; show $v[1]
v=p; set -- -x q; zparseopts x:=v; show $v
show c(e:'REPLY=a':)
show c(P:a:)
pushd -q a; show ~1
""")


def runs_of_show(steps):
    assert steps.problem == ""
    return {(step.cwd, *step.arguments) for step in steps.all if step.program == "show"}


@pytest.mark.parametrize("script", SYNTAX + VALUES)
def test_folder_and_arguments_are_those_that_zsh_gives(script, reader, zsh):
    ours = runs_of_show(find_steps(script, reader.root, reader.env, dialect=ZSH))
    assert ours == zsh.shown(script) != set()
    # When the shell is not known, the second reading is not skipped.
    assert ours <= runs_of_show(possible_steps(script, reader.root, reader.env))


@pytest.mark.parametrize("script", PATTERNS)
def test_our_wildcards_match_every_file_that_zsh_does(script, scratch, reader, zsh):
    for name in (".env", "a/x.py", "a/y.py", "a/b/.hidden", "a/b/z.py", "n7"):
        scratch.write(name, "text")
    ((_, *real),) = zsh.shown(script)
    for steps in (
        find_steps(script, reader.root, reader.env, dialect=ZSH),
        possible_steps(script, reader.root, reader.env),
    ):
        patterns = [word for _, *words in runs_of_show(steps) for word in words]
        assert is_known("".join(patterns))
        matched = {
            os.path.relpath(path, reader.root) for each in patterns for path in globs.expand(f"{reader.root}/{each}")
        }
        assert {name for name in real if (scratch / name).exists()} <= matched


@pytest.mark.parametrize("script", BEYOND_US)
def test_a_value_that_we_cannot_follow_is_unknown(script, reader, zsh):
    assert zsh.shown(script)
    ((_, *words),) = runs_of_show(find_steps(script, reader.root, reader.env, dialect=ZSH))
    assert could_be_anywhere(words[-1])


@pytest.mark.parametrize("script", ["show c(e:'show x':)", "f() { show x }; show c(+f)", "alias r=show; eval 'r x'"])
def test_code_in_a_qualifier_or_an_alias_is_walked(script, reader, zsh):
    assert (reader.root, "x") in zsh.shown(script) & runs_of_show(
        find_steps(script, reader.root, reader.env, dialect=ZSH)
    )


@pytest.mark.parametrize(
    "script", ["setopt rc_quotes", "setopt $X", "setopt -m 'k*'", "functions[ls]=x", "hash ls=/bin/x", "READNULLCMD=x"]
)
def test_a_change_to_zsh_itself_that_we_cannot_follow_is_a_problem(script, reader):
    assert possible_steps(script, reader.root, reader.env).problem.startswith("it ")


@pytest.mark.parametrize(
    "command", ["git status && npm test 2>&1 | tail -5", "cd a && ls $HOME *.py > out", "python -c 'print(f(1))'"]
)
def test_an_ordinary_command_is_read_once(command, reader, monkeypatch):
    dialects = []
    monkeypatch.setattr(
        "mcp_augment.shell.readings.find_steps",
        lambda *given, dialect: dialects.append(dialect) or find_steps(*given, dialect=dialect),
    )
    assert len(readings(command, reader.root, reader.env, BASH_OR_ZSH)) == len(dialects) == 1


PIECES = [
    *"(){}[]<>|&;!=~^#$:'\"`\\*-,/ \n",
    *"for if else repeat function always case in do end print read zmv".split(),
]
PIECES += ["${(", "$v", "v=(a b);", ":h", "s:", "e:", "setopt extendedglob;", " x ", "${v[", "1", "()", "cd ", "<<E\n"]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_text_raises(text):
    assert isinstance(find_steps(text, "/nowhere", {"HOME": "/nowhere"}, dialect=ZSH).problem, str)
