"""What a step covers, what it leaves out, and how copies are removed."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from mcp_augment.core import Answer
from mcp_augment.undo import coverage
from tests.agent import Agent
from tests.in_process import run_verb
from tests.undo.playing import rewind, shell, undo_last
from tests.undo.trees import kept, opaque, run, steps, store_of, tree, undo

SECRET = "hunter2-Zq81xLp0vv73"


def uncovered(scratch):
    return run_verb(scratch, "undo", "--uncovered").stdout.splitlines()


def test_ignored_work_is_covered_and_what_a_build_makes_again_is_not(scratch, agent):
    rules = "data/\n*.db\n*.local\nnode_modules/\ndist/\n*.o\nbuild/\n"
    scratch.commit({".gitignore": rules, "out/source.py": "1"})
    own = ["data/rows.csv", "dev.db", "settings.local", "build/tracked", "target/notes"]
    rebuilt = ["node_modules/a/i.js", "dist/x", "a.o", "build/junk", "env/pyvenv.cfg", "tmp/CACHEDIR.TAG", "a.pyc"]
    for name in own + rebuilt:
        scratch.write(name, f"text of {name}")
    scratch.git("add", "-f", "build/tracked")
    left_out = ["a.o", "a.pyc", "build/junk", "dist", "env", "node_modules", "tmp"]
    assert uncovered(scratch) == [f"{name} (dependencies, a cache or build output)" for name in left_out]
    assert run(agent, scratch, "rm -r *").data["deleted_files"] == sorted([*own, "out/source.py"])
    undo(agent)
    assert [name for name in own + rebuilt if (scratch / name).exists()] == own


def test_dependencies_are_never_walked(scratch):
    for name in ("node_modules/a/b", ".venv/lib/c", "target/debug/d", "Cargo.toml", "src/e"):
        scratch.write(name)
    listed = []
    sys.addaudithook(
        lambda event, given: listed is not None and event in ("os.scandir", "os.listdir") and listed.append(given[0])
    )
    Agent(scratch).bash("sync Cargo.toml")
    inside, listed = (
        {str(path).removeprefix(str(scratch.root)) for path in listed if str(scratch.root) in str(path)},
        None,
    )
    # The search for secret files has a walk of its own.
    assert "/src" in inside and not inside & {"/node_modules/a", "/.venv/lib"}
    assert [line.split()[0] for line in uncovered(scratch)] == [".venv", "node_modules", "target"]


def test_every_kind_of_ignore_rule_counts_and_a_changed_one_is_taken_up(repo):
    (repo / ".git/info/exclude").write_text("obj/\n")
    (repo.home / "ignores").write_text("out/\n")
    (repo.home / ".gitconfig").write_text("[core]\nexcludesFile = ~/ignores\n")
    repo.write("obj/a"), repo.write("out/b")
    assert [line.split()[0] for line in uncovered(repo)] == ["build", "node_modules", "obj", "out"]
    (repo / ".git/info/exclude").write_text("")
    agent = Agent(repo)
    run(agent, repo, "true")
    assert run(agent, repo, "rm -r obj out").data["deleted_files"] == ["obj/a"]


def test_what_is_not_covered_is_known_before_the_call_and_said_after_it(scratch, agent, monkeypatch):
    monkeypatch.setattr(coverage, "MAX_IGNORED_FILES", 5)
    scratch.commit({".gitignore": "images/\n"})
    scratch.configure({"undo": {"max_file_mb": 0.01, "exclude": ["*.iso", "/raw/"]}})
    for name in (*(f"images/{number}" for number in range(6)), "d/a.iso", "raw/a", "d/raw/a"):
        scratch.write(name, "x")
    scratch.write("big", b"x" * 20_000), os.mkfifo(scratch / "pipe")
    reasons = uncovered(scratch)
    assert [line.split()[0] for line in reasons] == ["big", "d/a.iso", "images", "pipe", "raw"]
    assert run(agent, scratch, "rm -r *").data["not_undoable"] == ", ".join(reasons)


def test_a_large_file_is_kept_when_a_call_names_it_or_it_is_a_database(scratch, session):
    data = random.Random(0).randbytes(11_000_000)
    scratch.write("model.bin", data)
    with closing(sqlite3.connect(scratch / "dev.db")) as database, database:
        database.execute("CREATE TABLE t AS SELECT ?", (data,))
    before = tree(scratch.root)
    session.bash("rm model.bin"), session.script("rm dev.db")
    rewind(scratch)
    assert tree(scratch.root) == before


@pytest.mark.parametrize("how", ["rm dev.db dev.db-wal dev.db-shm", "rm dev.db", "script", "sql"])
def test_a_database_in_use_comes_back_with_all_that_was_committed(scratch, session, how):
    with closing(sqlite3.connect(scratch / "dev.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        session.script("true")
        database.executescript("INSERT INTO t VALUES (2); BEGIN; INSERT INTO t VALUES (3)")
        if how == "sql":
            with session.calling("Bash", command="./migrate"):
                database.executescript("DROP TABLE t")
        else:
            session.script("rm dev.db*") if how == "script" else session.bash(how)
        assert "does not cover" not in session.heard
        shell(scratch, "mcp-augment rewind --yes")
        query = "import sqlite3; print(*sqlite3.connect('dev.db').execute('SELECT n FROM t, pragma_integrity_check'))"
        assert shell(scratch, f'python -c "{query}"') == "(1,) (2,)\n"


def test_a_databases_unfinished_transaction_is_left_out(scratch, session):
    with closing(sqlite3.connect(scratch / "dev.db", isolation_level=None)) as database:
        database.executescript("PRAGMA cache_size = 1; CREATE TABLE t AS SELECT 1 AS n; BEGIN; DELETE FROM t")
        database.executemany("INSERT INTO t VALUES (?)", [("x" * 4000,)] * 100)
        session.script("rm dev.db*")
    rewind(scratch)
    with closing(sqlite3.connect(scratch / "dev.db")) as database:
        assert database.execute("SELECT n FROM t").fetchall() == [(1,)]


def test_secret_files_come_back_and_are_never_shown(scratch, agent):
    scratch.configure({"guards": {"shell.secret_exfiltration": {"extra_secret_paths": [r"\.tfvars$"]}}})
    for name in (".env", "prod.tfvars", "keys/id_rsa"):
        scratch.write(name, f"{name} {SECRET}\n").chmod(0o600)
    before = tree(scratch.root)
    said = str(run(agent, scratch, "mv .env renamed; echo x >> prod.tfvars; rm -r keys"))
    said += scratch.cli("undo").stdout + scratch.cli("diff").stdout + str(refused := agent.call("safe_undo"))
    assert refused.data["blocked"] and "a secret file" in refused.text
    asked = Agent(scratch, person=lambda _: Answer("accept"))
    said += str(undo(asked)) + str(asked.questions) + (scratch.state / "audit.jsonl").read_text()
    assert tree(scratch.root) == before and SECRET not in said and SECRET.encode() not in kept(scratch)
    copy = next(store_of(scratch).glob("secret-copies/*"))
    assert (copy.stat().st_mode & 0o777, copy.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    for call in (f"--read {copy}", f"cat {copy}", f"cp -r {copy.parent} here"):
        assert scratch.verdict(call) != "allow", call


def test_with_secrets_off_they_are_never_copied_removed_or_overwritten(scratch):
    scratch.configure({"undo": {"secrets": "off"}})
    for name in (".env", "prod.env", "keys/id_rsa", "plain"):
        scratch.write(name, f"KEY={SECRET}" if name != "plain" else "text")
    agent = Agent(scratch)
    response = run(agent, scratch, "mv .env renamed; echo x >> prod.env; mkdir d; cp keys/id_rsa d/; rm plain")
    assert ".env (a secret file" in response.text and "prod.env (a secret file" in response.data["not_undoable"]
    assert "d/id_rsa" in undo(agent).text
    run(agent, scratch, "chmod 600 renamed; echo x > .gitignore"), run(agent, scratch, "true")
    assert (scratch / "plain").exists() and (scratch / "renamed").exists() and (scratch / "d/id_rsa").exists()
    assert (scratch / "prod.env").read_text().endswith("x\n")
    assert SECRET.encode() not in kept(scratch) and not (store_of(scratch) / "secret-copies").exists()


@pytest.mark.parametrize("count", [3, 250])
def test_paths_outside_the_project_that_a_call_names_are_kept_first(scratch, session, count):
    shell(
        scratch,
        f"mkdir notes; for n in $(seq {count}); do echo $n > notes/$n; done; echo old > a; echo old > b",
        scratch.home,
    )
    before = tree(scratch.home, skip=(".local",))
    session.prompt("work")
    with session.calling("Write", file_path=str(scratch.home / "a"), content="new"):
        (scratch.home / "a").write_text("new")
    session.bash(f"rm -r {scratch.home}/notes; sed -i s/old/new/ {scratch.home}/b; mkdir -p {scratch.home}/made/in")
    rewind(scratch)
    assert tree(scratch.home, skip=(".local",)) == before


@pytest.mark.parametrize(
    "command",
    ['python -c \'open("a", "w").close()\'', "python - <<E\nimport os\nos.remove('a')\nE", "cat > a <<E\nnew\nE"],
)
def test_inline_programs_here_documents_and_subagents_are_covered(scratch, session, command):
    path, call = (
        scratch.write("a", "work"),
        {"tool_name": "Bash", "tool_input": {"command": command}, "agent_id": "sub"},
    )
    session.prompt("work"), session.send("PreToolUse", **call)
    shell(scratch, command)
    session.send("PostToolUse", **call, tool_response={"stdout": "", "stderr": ""})
    rewind(scratch)
    assert path.read_text() == "work"


def test_the_home_folder_is_never_scanned(scratch):
    (scratch.home / "private").write_text("not to be copied")
    done = run_verb(scratch, "check", "true")
    scratch.root = scratch.home
    assert "was not started in a project" in Agent(scratch).bash(opaque(scratch, "true")).text
    assert done.returncode == 0 and b"not to be copied" not in kept(scratch)


def test_forget_removes_a_paths_copies_and_leaves_the_rest(scratch, agent):
    scratch.write("private/a", "first version"), scratch.write("b", "other")
    run(agent, scratch, "echo second version > private/a; rm b")
    done = scratch.cli("undo", "--forget", "private")
    assert done.returncode == 0 and "undo.exclude" in done.stdout
    assert b"first version" not in kept(scratch) and b"second version" not in kept(scratch)
    assert "private (forgotten on request)" in undo_last(scratch)
    assert (scratch / "b").exists() and (scratch / "private/a").read_text() == "second version\n"
    assert run(agent, scratch, "rm -r private").data["deleted_files"] == ["private/a"]


def test_forget_alone_removes_the_whole_store_after_asking(scratch, agent):
    agent.write("a", "1")
    assert run_verb(scratch, "undo", "--forget", answer="n\n").returncode == 1 and steps(agent)
    assert run_verb(scratch, "undo", "--forget", answer="y\n").returncode == 0 and not store_of(scratch).exists()
    assert scratch.guards("mcp-augment undo --forget") == ["self.protect"]


def test_a_file_system_that_clones_keeps_large_files_at_no_cost(scratch):
    image, make = scratch.temp / "disk", shutil.which("mkfs.xfs") or shutil.which("mkfs.btrfs")
    if not make or os.geteuid():
        pytest.skip("this needs root, and mkfs.xfs or mkfs.btrfs")
    image.touch(), os.truncate(image, 400_000_000)
    subprocess.run([make, "-q", image], check=True, capture_output=True)
    script = f"""mount -o loop {image} {scratch.root} || exit 77; cd {scratch.root}; exec python -c '
import os, shutil
from tests.agent import Agent
from tests.scratch import Scratch
from tests.undo.trees import run, undo
scratch = Scratch(".")
data = scratch.write("big", os.urandom(40_000_000)).read_bytes()
os.sync()
free, agent = shutil.disk_usage(".").free, Agent(scratch)
run(agent, scratch, "true")
assert free - shutil.disk_usage(".").free < 5_000_000
run(agent, scratch, "rm big"), undo(agent)
assert (scratch / "big").read_bytes() == data'"""
    env = scratch.env | {"PYTHONPATH": os.getcwd()}
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script], env=env, capture_output=True, text=True, check=False
    )
    if done.returncode == 77 or "unshare failed" in done.stderr:
        pytest.skip("a disk image cannot be mounted here")
    assert done.returncode == 0, done.stderr
