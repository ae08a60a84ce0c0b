"""Nothing here is run. In what is expected, `?` is an unknown, `.` the project and `~` the home folder."""

import pytest


@pytest.mark.parametrize(
    ("command", "folders"),
    [
        ("cd a; cd b; X", "./a/b"),
        ("cd; X", "~"),
        ("cd a; cd -; X", "."),
        ("cd gone; X", ". ./gone"),
        ("cd gone && X", "./gone"),
        ("cd gone || exit; X", "./gone"),
        ("cd gone || X", "."),
        ("mkdir new; cd new; X", "./new"),
        ("mkdir new; rmdir new; cd new; X", ". ./new"),
        ("cd $(b) && X", "?"),
        ("cd $(mktemp -d); X", "TMP/tmp.XXXXXXXXXX"),
        ("CDPATH=/srv; cd a; X", "./a ?"),
        ("(cd a); cd a | b; cd a & b $(cd a); sh -c 'cd a'; env cd a; /bin/cd a; X", "."),
        ("{ cd a; }; X", "./a"),
        ("builtin cd a; eval cd b; X", "./a/b"),
        ("pushd a; pushd b; popd; X", "./a"),
        ("pushd a; pushd; X", "."),
        ("pushd a; pushd gone; popd; X", ". ./a"),
        ("pushd a; pushd +1 && X", "?"),
        ("if b; then cd a; else cd c; fi; X", "./a ./c"),
        ("if cd a; then b; fi; X", "./a"),
        ("case $v in 1) cd a ;& 2) X ;; esac", ". ./a"),
        ("set -e; cd gone; X", "./gone"),
        ("set -e; set -x +e; cd gone; X", ". ./gone"),
        ("set -e; f() { cd gone; X; }; f || b", ". ./gone"),
        ("set -e; v=$(cd gone; X)", ". ./gone"),
        ("set -e; trap X EXIT; cd gone", ". ./gone"),
        ("for v in 1; do (cd a; exit); done; X", "."),
        ("for v in 1; do cd gone || exit; done; X", "./gone"),
        ("f() { (cd a; return); }; f; X", "."),
        ("f() { cd a; return; }; f; X", "./a"),
        ("f() { cd gone; }; f && X", "./gone"),
        ("cd a/b/d; while b; do cd ..; done; X", "./a/b/d ./a/b ./a . ?"),
        ("env -C a X", "./a"),
        ('python -c \'import os; os.chdir("a"); os.system("X")\'', "./a"),
        ('python -c \'subprocess.run(["X"], cwd="a"); os.system("b")\'', "./a"),
        ('node -e \'execSync("X", {cwd: "a"})\'', "./a"),
    ],
)
def test_the_folder_is_followed(reader, command, folders):
    assert reader.folders(command, "x") == set(folders.split())


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        ("for v in p q; do X $v; done", "p|q"),
        ("v=p; b && v=q; X $v", "p|q"),
        ("v=p; b && v=q; w=1; b && w=2; X $v$w", "p1|p2|q1|q2"),
        ("for v in p q; do b && break; done; X $v", "p|q"),
        ("v=p; for w in $(b); do v=q; done; X $v", "p|q"),
        ("printf 'p\\nq\\n' | while read v; do X $v; done", "p|q"),
        ("f() { X $1; }; f p; f q", "p|q"),
        ("f() { X $1; f q; }; f p", "p|q"),
        ("f() { X $1; }", "?"),
        ("trap 'X $v' EXIT; v=p", "p"),
        ("export v=p; v=q sh -c 'X $v'", "q"),
        ("v=p; sh -c 'X $v'", "?"),
        ("export v; sh -c 'X $v/'", "?/"),
        ("HOME=/srv; sh -c 'X ~'", "/srv"),
        ("sh -c 'X $0 $1' p q", "p q"),
        ("v=$(b); X ${v:-p}", "?|p"),
        ("v=$(mktemp); w=$(mktemp -d); X $v $w", "TMP/tmp.XXXXXXXXXX TMP/tmp.XXXXXXXXXX2"),
        ("X $(TMPDIR=/srv mktemp)", "/srv/tmp.XXXXXXXXXX"),
        ("X {1..100}", "1 ? 100"),
        ("X *.o", "*.o"),
        ("v=p; source settings.sh; X $v", "p|?"),
        ("v=p; eval $(b); X $v", "p|?"),
        ("v=p; source .venv/bin/activate; X $v", "p"),
        ("v=$(mktemp -d); source settings.sh; X $v", "TMP/tmp.XXXXXXXXXX"),
        ("echo 'v=$1; return; ' >s; source s p; X $v", "p"),
        ("v=p; b && v=q; echo X $v | cat | sh", "p|q"),
        ("if b; then echo X p; else echo X q; fi | sh", "p|q"),
        ("b && echo X p >s || echo X q >s; sh s", "p|q"),
    ],
)
def test_each_possible_value_is_followed(reader, command, runs):
    assert reader.runs(command, "x") == set(runs.split("|"))


@pytest.mark.parametrize(
    "setup",
    [
        *("v=$(b)", "v=$OUTSIDE", "read v", "read v <f", "read w v <<< 'a b'", "read -n1 v <<< ab", "getopts a v"),
        *("((v = 2))", "((v++))", ": $((v += 2))", "let v=2", "for ((v = 0; ; )); do b; done; v=$((v))"),
        *("declare -n v=w", "declare -n r=v; r=2", "declare -u v=a", "declare -A m; m[k]=a; v=${m[0]}"),
        *("a=($(b)); v=${a[1]}", "a=(*); v=${a[1]}", "set -- $(b); shift; v=$1", "a=([3]=p); v=${a[0]}"),
        *("a=(p q); a[$i]=r; v=${a[0]}", "v=${!w}", "v=${LANG:-p}", "w='a*'; v=${w%'*'}", "v=${v:1}"),
        *("v=$(printf %.1s ab)", "v=$(readlink a)", "v=$(echo a | cat -n)", "echo a >f; cp g f; v=$(cat f)"),
    ],
)
def test_a_value_that_cannot_be_told_is_unknown_and_never_stale(reader, setup):
    assert reader.runs(f'v=1; {setup}; X "$v"', "x") == {"?"}


def test_appending_to_a_file_on_disk_keeps_its_start_unknown(reader, scratch):
    scratch.write("list", "old\n")
    assert reader.runs("echo p >>list; echo q >>new; X $(cat list) $(cat new)", "x") == {"? p q"}


def test_appending_to_a_variable_from_outside_keeps_its_start_unknown(reader):
    assert reader.runs('v+=/p; X "$v"', "x") == {"?/p"}


@pytest.mark.parametrize(
    "command",
    [
        *("env -i A=1 X p", "timeout -s KILL 5 X p", "nice -n 5 nohup X p", "sudo -u u X p", "command X p", "exec X p"),
        *("uv run --with b X p", "npx -y X p", "docker exec -it c X p", "ssh host X p", "echo p | xargs X"),
        *("echo p | xargs -I{} X {}", "parallel X ::: p", "$SUDO X p", 's=(); "${s[@]}" X p', "v='X p'; $v", "{X,p}"),
        *("bash -lc 'X p'", "bash <<E\nX p\nE", "echo X p | sh", "echo WCBw | base64 -d | sh", "sh <(echo X p)"),
        *("echo X p >/dev/stdout | sh", "sh <<E 3<<F\nX p\nE\nb\nF", "sh /dev/fd/3 3<<< 'X p'", "sh 3<<< 'X p' <&3"),
        *("cat >s <<'E'\nX p\nE\nsh s", "echo X p >test; ./test", "echo X p >s; cp s t; sh t", "echo X p >$F; sh $F"),
        *("v=$(mktemp); w=$(mktemp); echo X p >$v; echo b >$w; sh $v", "if echo X p; then :; fi | sh"),
        *("f() { trap 'X p' EXIT; }", "trap \"trap 'X p' EXIT\" INT", "trap 'echo X p' EXIT | sh", "exit; X p"),
        *("X() { :; }; unset -f X; X p", "b && X() { :; }; X p", "X() { :; }; command X p"),
    ],
)
def test_a_command_is_seen_through_whatever_starts_it(reader, command):
    assert "p" in reader.runs(command, "x")


@pytest.mark.parametrize(
    "command",
    [
        *("echo X p", "git commit -m 'X p; $(X)'", "grep -r 'X p' .", "cat >s <<'E'\n$(X p)\nE", "b # ; X p"),
        *("command -v X", "X() { :; }; X p", "echo '`X`' \"\\$(X)\"", "echo X p >s; cat s"),
    ],
)
def test_a_mention_is_not_a_step(reader, command):
    assert reader.runs(command, "x") == set()


def test_a_step_has_its_environment_redirections_and_source(reader):
    step = reader.steps("export A=1; B=2; C=3 cmd p 2>>log <<<in").all[-1]
    assert step.env == {"A": "1", "C": "3"}
    assert [(each.descriptor, each.operator, each.target) for each in step.redirects] == [
        ("2", ">>", "log"),
        ("", "<<<", "in"),
    ]
    assert (step.stdin, step.source) == ("in\n", "C=3 cmd p 2>>log <<<in")


@pytest.mark.parametrize(
    "command", ["get | b | put", "v=$(get); put $v", "get >f; put <f", "get | { read v w; put $w; }"]
)
def test_output_is_traced_to_the_steps_that_it_reaches(reader, command):
    steps = reader.steps(command + "; other")
    reached = {step.program for step in steps.fed_by(step for step in steps.all if step.program == "get")}
    assert "put" in reached
    assert "other" not in reached


def test_a_function_that_forks_itself_is_marked(reader):
    assert any(step.forks_itself for step in reader.steps(":(){ :|:& };:").all)
    assert not any(step.forks_itself for step in reader.steps("f() { f; }; f").all)


def test_a_failed_file_test_shows_that_the_file_is_absent(reader):
    steps = reader.steps("[ -f n ] || cp m n; cp m n").all
    assert [set(step.absent) for step in steps if step.program == "cp"] == [{f"{reader.root}/n"}, set()]
