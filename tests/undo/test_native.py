"""A client's own tools. The test plays the client, and makes each change itself between the two events."""

import json

import pytest

from mcp_augment.shell.steps import find_steps
from mcp_augment.undo import commands
from tests.agent import Agent
from tests.hooked import RECORDED, Hooked
from tests.undo.trees import steps, store_of, tree, undo


def send(hooked, name, command="touch marker", **replacements):
    event = {"before": "PreToolUse", "after": "PostToolUse"}[name.partition("_")[0]]
    done = hooked.send(hooked.recorded(name, **{"touch marker": command}, **replacements), event)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", RECORDED)
def test_a_delete_is_reported_and_undone(scratch, name):
    path, hooked = scratch.write("a.txt", "work"), Hooked(scratch, name)
    scratch.configure({"guards": {"shell.destructive_delete": "off"}})
    send(hooked, "before_shell", "rm a.txt")
    path.unlink()
    assert "deleted 1 file: a.txt" in send(hooked, "after_shell", "rm a.txt")
    undo(Agent(scratch, client=f"{name}-mcp-client"))
    assert path.read_text() == "work"


@pytest.mark.parametrize("name", sorted(set(RECORDED) - {"codex"}))
def test_a_write_is_undone(scratch, name):
    path, hooked = scratch.write("b.txt", "old"), Hooked(scratch, name)
    send(hooked, "before_write")
    path.write_text("hi")
    send(hooked, "after_write")
    undo(Agent(scratch, client=name))
    assert path.read_text() == "old"


@pytest.mark.parametrize("name", RECORDED)
def test_another_servers_tool_is_undone(scratch, name):
    path, hooked = scratch.write("a.txt", "work"), Hooked(scratch, name)
    # Some were recorded from a toy server that had our name.
    renamed = dict.fromkeys(("mcp-augment__both", "mcp_augment__both"), "toy__both")
    send(hooked, "before_mcp", **renamed)
    path.unlink()
    assert "deleted 1 file: a.txt" in send(hooked, "after_mcp", **renamed)
    undo(Agent(scratch, client=name))
    assert path.read_text() == "work"


@pytest.mark.parametrize("name", RECORDED)
def test_a_prompt_is_a_point_to_rewind_to(scratch, name):
    path, hooked = scratch.write("a.txt", "work"), Hooked(scratch, name)
    for event, payload in (("SessionStart", "session_start"), ("UserPromptSubmit", "prompt")):
        assert hooked.send(hooked.recorded(payload), event).returncode == 0
    send(hooked, "before_shell", "bash tidy.sh")
    path.unlink()
    send(hooked, "after_shell", "bash tidy.sh")
    (point,) = [json.loads(line) for line in scratch.cli("rewind", "--list", "--json").stdout.splitlines()]
    # Cline's recorded prompt is a reminder of its own, so its point is a burst of calls.
    assert point["prompt"].strip('"') == ("" if name == "cline" else "run the scripted step")
    assert (point["client"], point["summary"]) == (name, "1 deleted")
    assert scratch.cli("rewind", "--yes").returncode == 0 and path.read_text() == "work"


def test_a_patch_is_one_step(scratch):
    hooked, gone = Hooked(scratch, "codex"), scratch.write("gone.txt", "g")
    before, patch = tree(scratch.root), {"*** Add File: b.txt": "*** Delete File: gone.txt\n*** Add File: d/b.txt"}
    send(hooked, "before_apply_patch", **patch)
    gone.unlink(), scratch.write("d/b.txt", "hi")
    send(hooked, "after_apply_patch", **patch)
    undo(Agent(scratch, client="codex"))
    assert tree(scratch.root) == before


def test_a_command_that_was_asked_about_and_then_failed_is_covered(repo):
    hooked, before = Hooked(repo, "claude"), tree(repo.root)
    assert '"ask"' in send(hooked, "before_shell", "git reset --hard; false")
    repo.git("reset", "--hard")
    failure = hooked.recorded("after_shell") | {"hook_event_name": "PostToolUseFailure", "error": "Exit code 1"}
    hooked.send(failure, "PostToolUseFailure")
    undo(Agent(repo, client="claude-code"))
    assert tree(repo.root) == before


def test_other_commands_are_covered_unless_native_is_destructive(scratch):
    hooked = Hooked(scratch, "claude")
    scratch.configure({"undo": {"native": "destructive"}})
    send(hooked, "before_shell", "make clean")
    send(hooked, "before_mcp")
    scratch.configure({})
    send(hooked, "before_shell", "ls")
    assert not store_of(scratch).exists()
    path = scratch.write("a.txt")
    send(hooked, "before_shell", "make clean")
    path.unlink()
    assert "deleted 1 file" in send(hooked, "after_shell", "make clean")


def test_a_declined_call_is_not_blamed_for_what_follows_the_turn(scratch, agent):
    path, hooked = scratch.write("b.txt", "old"), Hooked(scratch, "claude")
    send(hooked, "before_write")
    hooked.send(hooked.recorded("stop"), "Stop")
    path.write_text("by hand")
    assert steps(agent) == []


def test_a_call_whose_end_never_comes_is_marked_and_ends_at_the_next(scratch, agent):
    path, hooked = scratch.write("a.txt", "work"), Hooked(scratch, "opencode")
    scratch.configure({"guards": {"shell.destructive_delete": "off"}})
    send(hooked, "before_shell", "rm a.txt")
    path.unlink()
    send(hooked, "before_read")
    later = scratch.write("later.txt")
    assert [(step["state"], step["summary"]) for step in steps(agent)] == [("unfinished", "1 deleted")]
    assert "was not seen" in scratch.cli("undo", "--yes").stdout
    assert path.read_text() == "work" and later.exists()


def test_an_end_that_comes_late_replaces_the_guess(scratch, agent):
    hooked, first, second = Hooked(scratch, "claude"), scratch.write("a"), scratch.write("b")
    scratch.configure({"guards": {"shell.destructive_delete": "off"}})
    send(hooked, "before_shell", "rm a b")
    first.unlink()
    agent.write("beside", "x")
    second.unlink()
    send(hooked, "after_shell", "rm a b")
    assert [(step["state"], step["summary"]) for step in steps(agent)] == [("", "2 deleted"), ("", "1 created")]


def test_later_commands_that_left_no_step_are_named_before_an_undo(scratch):
    hooked, gone = Hooked(scratch, "claude"), scratch.write("gone")
    scratch.configure({"guards": {"shell.destructive_delete": "off"}, "undo": {"native": "destructive"}})
    send(hooked, "before_shell", "bash earlier.sh")
    assert "`bash earlier.sh`" in scratch.cli("undo").stderr
    send(hooked, "before_shell", "echo x > gone")
    gone.write_text("x")
    send(hooked, "after_shell", "echo x > gone")
    for command in ("ls", "rm -f missing", "git push --force origin main"):
        send(hooked, "before_shell", command)
    send(hooked, "after_shell", "rm -f missing")
    assert "undo.native" not in scratch.cli("undo").stdout
    send(hooked, "before_shell", "bash tidy.sh")
    for said in (scratch.cli("undo").stdout, undo(Agent(scratch, client="claude")).text):
        assert "no checkpoint: `bash tidy.sh`. " in said and "`undo.native: all`" in said


DESTROYING = """rm x; mv a b; echo > a; cp b a; sed -i s/a/b/ a; find . -delete; git reset --hard; git clean -fd
git checkout -- .; git restore a; git stash; git switch -f main; git merge --abort; tar xf t.tar; echo 'open"""
SPARING = """ls; npm test; echo > new; git commit -m x; git checkout -b topic; git clean -n; git stash list
git reset HEAD~; git merge topic; tar czf t.tgz src; mkdir d"""


def test_which_commands_delete_or_overwrite(scratch):
    scratch.write("a")
    project = scratch.project()
    for text, expected in ((DESTROYING, True), (SPARING, False)):
        for command in text.replace("\n", "; ").split("; "):
            assert commands.destroys(find_steps(command, project.root, project.env)) == expected, command
