"""Points, what a rewind takes back and what it leaves, and `diff`."""

import json
import time

import pytest

from mcp_augment.core import Answer
from tests.agent import Agent
from tests.in_process import run_verb
from tests.undo.playing import Session, points, refused_rewind, rewind, shell, undo_last
from tests.undo.trees import kept, run, store_of, tree, undo

LINES = "".join(f"line {number}\n" for number in range(20))
SECRET = "hunter2-Zq81xLp0vv73"


def test_the_default_is_the_latest_prompt_that_changed_something_and_each_rewind_goes_further(scratch, session):
    trees = [tree(scratch.root)]
    for name in ("first", "second"):
        session.prompt(f"make {name}")
        session.write(name, "1"), session.script(f"echo 2 >> {name}")
        trees.append(tree(scratch.root))
    session.prompt("only look"), session.bash("ls")
    assert [(point["prompt"], point["summary"]) for point in points(scratch)] == [
        ("only look", "nothing changed"),
        ("make second", "1 created"),
        ("make first", "1 created"),
    ]
    assert '"make second"' in rewind(scratch) and tree(scratch.root) == trees[1]
    assert '"make first"' in rewind(scratch) and tree(scratch.root) == trees[0]
    assert "nothing to rewind" in refused_rewind(scratch)
    undo_last(scratch), undo_last(scratch)
    assert tree(scratch.root) == trees[2]


def test_the_command_line(scratch, session):
    assert "nothing to rewind" in refused_rewind(scratch) and points(scratch) == []
    point = session.prompt("\x1b[2Jwrite\nit")
    session.write("a", "text\n")
    assert set(points(scratch)[0]) >= {"id", "time", "client", "session", "prompt"}
    assert "\\x1b[2Jwrite it  [1 created]" in scratch.cli("rewind", "--list").stdout
    done = scratch.cli("rewind")
    assert done.returncode == 1 and "remove a" in done.stdout and "--yes" in done.stderr
    assert run_verb(scratch, "rewind", answer="n\n").returncode == 1
    assert "for the user" in scratch.cli("rewind", "--yes", env={"MCP_AUGMENT_AGENT": "1"}).stderr
    assert scratch.guards("mcp-augment rewind --yes") == ["self.protect"]
    assert "no point 'nope'" in refused_rewind(scratch, "nope")
    assert "--json goes with --list" in refused_rewind(scratch, "--json")
    assert "nothing to rewind" in refused_rewind(scratch, point, "--", str(scratch / "b"))
    assert (scratch / "a").exists()
    assert run_verb(scratch, "rewind", point[:4].upper(), answer="y\n").returncode == 0 and not (scratch / "a").exists()


def test_a_prompt_is_stored_masked_and_cut_short(scratch, session):
    scratch.write(".env", f"API_KEY={SECRET}\n")
    session.prompt(f"use {SECRET} and password=swordfish99 " + "word " * 5000)
    (point,) = points(scratch)
    assert point["prompt"].startswith("use ") and len(point["prompt"]) < 250
    assert SECRET.encode() not in kept(scratch) and b"swordfish99" not in kept(scratch)


def test_the_persons_and_other_agents_work_stays_and_clean_edits_merge(scratch, session):
    path, other = scratch.write("shared", LINES), Session(scratch, "two")
    point = session.prompt("work")
    session.script("sed -i 's/line 2$/agent/' shared; chmod +x shared; echo 1 > made")
    other.prompt("other work"), other.write("theirs", "2"), other.script("sed -i 's/line 10/other/' shared")
    session.prompt("more"), session.script("sed -i 's/line 6/agent/' shared")
    shell(scratch, "sed -i 's/line 18/person/' shared; echo 3 > mine")
    assert "by merging, in shared" in rewind(scratch, point)
    assert path.read_text() == LINES.replace("line 10", "other").replace("line 18", "person")
    assert not path.stat().st_mode & 0o100 and not (scratch / "made").exists()
    assert (scratch / "theirs").exists() and (scratch / "mine").exists()


@pytest.mark.parametrize("edit", ["sed -i s/agent/person/ shared", "rm shared", "printf '\\0' >> shared"])
def test_a_conflict_is_named_and_nothing_changes_unless_forced(scratch, session, edit):
    scratch.write("shared", LINES), scratch.write("gone", "x")
    before = tree(scratch.root)
    session.prompt("work"), session.script("sed -i 's/line 2$/agent/' shared; rm gone")
    shell(scratch, edit)
    edited = tree(scratch.root)
    assert "shared was changed since" in refused_rewind(scratch) and tree(scratch.root) == edited
    rewind(scratch, "--force")
    assert tree(scratch.root) == before
    undo_last(scratch)
    assert tree(scratch.root) == edited


def test_named_paths_go_back_alone_and_the_rest_can_follow(scratch, session):
    scratch.write("src/a", "a"), scratch.write("src/b", "b"), scratch.write("-c", "c")
    before = tree(scratch.root)
    point = session.prompt("work")
    session.script("rm src/* ./-c")
    assert scratch.cli("rewind", "--yes", "--", "a", "../-c", cwd=scratch / "src").returncode == 0
    assert [(scratch / name).exists() for name in ("src/a", "src/b", "-c")] == [True, False, True]
    scratch.write("src/a", "edited since")
    rewind(scratch, point)
    assert tree(scratch.root) == before | {"src/a": (before["src/a"][0], b"edited since")}


def test_the_agent_is_told_once_at_its_next_event(scratch, session):
    scratch.write("notes", "n")
    other = Session(scratch, "two")
    session.prompt("work"), session.script("rm notes; touch made")
    rewind(scratch)
    assert other.send("UserPromptSubmit", prompt="hello") == "" == session.send("Stop")
    said = session.send("UserPromptSubmit", prompt="go on")
    assert "The user rewound your work" in said and "Put back: notes. Removed: made." in said
    assert session.send("UserPromptSubmit", prompt="again") == ""
    undo_last(scratch)
    assert "Put back: made. Removed: notes." in session.send("UserPromptSubmit", prompt="and again")


def test_the_servers_steps_belong_to_the_prompt_of_the_same_client(scratch, session):
    agent = Agent(scratch, client="claude-code")
    session.prompt("first"), agent.write("stays", "1")
    session.prompt("second"), agent.write("a", "1"), session.write("b", "2")
    rewind(scratch)
    assert [(scratch / name).exists() for name in ("stays", "a", "b")] == [True, False, False]
    assert "Removed: a, b." in agent.read("stays").text


def test_without_prompts_a_point_is_a_sessions_start_or_a_burst(scratch, agent, monkeypatch):
    agent.write("early", "1"), Agent(scratch).write("others", "2")
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 600)
    agent.write("late", "3"), run(agent, scratch, "touch later")
    assert [point["summary"] for point in points(scratch)] == ["2 created", "1 created", "1 created"]
    rewind(scratch)
    assert set(tree(scratch.root)) == {"early", "others"}
    assert "Removed: late, later." in agent.read("early").text


def test_what_the_agent_undid_itself_is_not_taken_back_twice(scratch, session):
    agent, path = Agent(scratch, client="claude-code"), scratch.write("a", "0")
    session.prompt("first"), agent.write("a", "1")
    session.prompt("second"), agent.write("a", "2"), undo(agent), undo(agent), agent.write("b", "x")
    assert path.read_text() == "0"
    rewind(scratch)
    assert path.read_text() == "1" and not (scratch / "b").exists()
    rewind(scratch)
    assert path.read_text() == "0"


def test_an_agent_needs_a_person_to_undo_a_rewind(scratch, session):
    session.prompt("work"), session.write("a", "1")
    step_id = rewind(scratch).split()[-1]
    assert Agent(scratch).call("safe_undo", id=step_id).data["blocked"] and not (scratch / "a").exists()
    undo(Agent(scratch, person=lambda _: Answer("accept")), id=step_id)
    assert (scratch / "a").exists()


def test_it_warns_while_that_agent_is_in_a_call(scratch, session):
    session.prompt("work"), session.write("a", "1")
    end = session.begin("Bash", command="npm test")
    assert "in the middle of a call (Bash: npm test)" in rewind(scratch)
    end()
    assert not (scratch / "a").exists() and "nothing to rewind" in refused_rewind(scratch)


def test_what_an_ignore_rule_hid_survives_the_rewind_of_that_rule(scratch, session):
    scratch.commit({".gitignore": "out/\n", "out/result": "hours of work"})
    before = tree(scratch.root)
    session.prompt("work"), session.write(".gitignore", ""), session.script("true"), session.script("touch made")
    rewind(scratch)
    assert tree(scratch.root) == before


def test_a_rewind_across_pruned_steps_says_so_and_deletes_nothing_on_a_guess(scratch, session):
    scratch.configure_user({"undo": {"max_store_mb": 0.1}})
    session.prompt("work")
    for number in range(30):
        session.write("a", f"{number}\n" * 1000)
    assert "have been pruned" in rewind(scratch)
    assert 0 < int((scratch / "a").read_text().split()[0]) < 29


def test_a_rewind_across_a_failed_step_says_so(scratch, session):
    path = scratch.write("a", "old")
    session.prompt("work"), session.write("b", "1")
    with session.calling("Bash", command="./tidy"):
        path.write_text("new")
        for checkpoint in store_of(scratch).glob("checkpoints/*"):
            checkpoint.unlink()
    assert "Not all that this command changed was recorded" in session.heard
    assert "Not all that these calls changed was recorded" in rewind(scratch)
    assert path.read_text() == "new" and not (scratch / "b").exists()


def test_a_log_that_has_grown_since_is_no_conflict(scratch, session):
    session.prompt("work"), session.script("echo 1 > server.log; touch made")
    shell(scratch, "echo 2 >> server.log")
    assert "server.log stays" in rewind(scratch) and not (scratch / "made").exists()


def test_diff_is_a_patch_that_git_applies_both_ways(scratch, session):
    scratch.commit({"text": LINES, "crlf": "a\r\nb", "binary": b"\0\1", "gone": "g\n", "sp ace/é": "1\n", "tool": ""})
    scratch.write(".env", f"KEY={SECRET}\n"), scratch.write("becomes", "file")
    before = tree(scratch.root)
    point = session.prompt("work")
    session.script("""sed -i 's/line 2$/agent/' text; printf 'c\\r\\n' >> crlf; printf '\\2' >> binary; rm gone becomes
        mkdir becomes; echo 1 > becomes/in; echo 2 > 'sp ace/é'; chmod +x tool; ln -s text link; touch empty""")
    (
        session.prompt("more"),
        session.script("echo X=1 >> .env"),
        session.write("text", (scratch / "text").read_text() + "z"),
    )
    scratch.write("mine", "the person's")
    after, patch = tree(scratch.root), scratch.temp / "patch"
    shell(scratch, f"mcp-augment diff {point} > {patch} 2> {patch}.notes")
    assert (
        SECRET.encode() not in patch.read_bytes()
        and ".env (a secret file)" in (scratch.temp / "patch.notes").read_text()
    )
    scratch.git("apply", "-R", patch)
    assert tree(scratch.root) == before | {name: after[name] for name in (".env", "mine")}
    scratch.git("apply", patch)
    assert tree(scratch.root) == after
    assert scratch.cli("diff", point, "--", "gone").stdout.count("diff --git") == 1
    assert "+z" in (latest := scratch.cli("diff").stdout) and "agent" not in latest


def test_diff_with_nothing_to_show_prints_nothing(scratch):
    done = scratch.cli("diff")
    assert (done.returncode, done.stdout) == (0, "") and "no prompt has changed anything" in done.stderr


def test_init_registers_the_prompt_and_the_start_of_a_session(scratch, session):
    assert {"UserPromptSubmit", "SessionStart"} <= json.loads((scratch / ".claude/settings.json").read_text())[
        "hooks"
    ].keys()
    scratch.write("a", "kept early")
    session.send("SessionStart", source="startup")
    assert b"kept early" in kept(scratch)
