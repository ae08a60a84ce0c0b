"""Compares arguments with those that bash gives. These scripts do run: they only set variables and call `printf`."""

import subprocess

import pytest

SHOW = """show() { printf '<%s>' "$#" "$@"; }\n"""
SCRIPTS = r"""
a='x  y'; show $a "$a" p${a}q '' ""
a=; show $a "$a" x$a
a=' x '; show p${a}q
a=(x 'y z'); show "${a[@]}" ${a[@]} "${a[*]}" "${a[1]}" $a "p${a[@]}q" "${a[5]}"
a=(); show "${a[@]}" x
a=(x y); show ${a[@]+"${a[@]}"} "${a[@]:-z}"
a=(x y); a[0]=z; a[2]=w; a[1]+=v; a+=(u); show "${a[@]}"
a=(x y); a=z; show "${a[@]}"
a=x; a+=y; show $a
set --; show "$@" "$*" "$1"
set -- 'a b' c; show "$@" "$*" $* $2 "${2}x"
set -eu -o pipefail a b c d e; shift 4; show "$@"
set -- a; shift 2; show "$@"
IFS=:; a=x::y:; show $a
IFS=', '; a=' x , y,,z'; show $a
IFS=; a='x y'; show $a
IFS=,; a=(x y); show "${a[*]}"
IFS=:; unset IFS; a='x:y z'; show $a
show ${u:-a b} ${u:-"a b"} "${u:-a b}" ${u:-} "${u:-}" ${u:-~/x}
a=; show ${a-x} ${a:-y} ${a+z} ${a:+w} "${a:+w}"
: ${u:=x}; show $u
a=x; : ${a:-${b:=y}}; b=${b:-z}; show $b
case ${u:=x} in *) ;; esac; show $u
a=p/q.tar.gz; show ${a#*/} ${a##*.} ${a%.*} "${a%%.*}" "${a/q/r}" ${a//./-} ${a^^} "${a/p/x/y}" "${a%'.gz'}"
show a{b,c}d {a,b{c,d}} {,x}y {a} {} '{a,b}' {a,"b c"} {a,b
show {1..3} {3..1} {a..c} {08..10} {1..10..4} {-1..1} {"1"..3}
show ~ ~/a "~" \~ a~ ~+ of=~/a --b=~/a
HOME=/x; a=~/y; show ~ $a
show $'a\tb\x41\101\u0041\'' "a\b\$\"" a\ b
a=old; export "a=new"; show $a
a=old; export a=new b=$a; show $a $b
a=old; a=new :; show $a
a=old; a=new export b=1; show $a
a=1 b=$a; show $b
a=x; unset a; show "$a" $a
a=x; unset -f a; show $a
a=x; (a=y); a=z | :; b=$(a=w); show $a
a=x; eval 'a=y'; show $a
a=x; a=y eval :; show $a
a=x; f() { local a=y; }; f; show $a
a=x; f() { declare a=y; }; f; show $a
a=x; f() { declare -g a=y; }; f; show $a
a=x; f() { local a; show "$a"; }; f
a=x; g() { local a=z; }; f() { a=y; g; }; f; show $a
export a=old; f() { show $a; }; a=new f
f() { set -- x; }; set -- y; f; show $1
read -r a <<< ' x y '; show "$a"
IFS= read -r a <<< ' x '; show "$a"
mapfile -t a <<< $'x\n y\nx'; show "${a[@]}"
printf -v a '%s-%s' x y; show $a
show "$(printf '%s,' a b)" "$(printf '%d%%\n' 5)" "$(printf %b 'a\tb')" "$(printf '%s %s\n' a b c)"
show "$(echo -n a; echo b)" "$(echo -e 'a\0101')" "$(echo -eE 'a\t')" `echo a b`
show $(dirname a/b/) $(basename a/b/) $(dirname a) $(basename /) $(dirname /a)
eval "show $(printf %q "it's a b")"
for a in x y; do :; done; show $a
""".strip().splitlines()


@pytest.mark.parametrize("script", SCRIPTS)
def test_arguments_are_those_that_bash_gives(script, reader, bash):
    command = [bash, "--norc", "-c", SHOW + script]
    real = subprocess.run(command, cwd=reader.root, env=reader.env, capture_output=True, text=True, check=True).stdout
    (words,) = {step.arguments for step in reader.steps(script).all if step.program == "show"}
    assert "".join(f"<{word}>" for word in (len(words), *words)) == real
