"""What a step says is true: in a cold project, after a power cut, beside other calls, and under a wrong clock."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_augment.undo import git_watch, recorder, trees
from mcp_augment.undo.recorder import UndoRecorder
from tests.agent import Agent
from tests.in_process import run_verb
from tests.scratch import Scratch, wait_until
from tests.undo.playing import Session, points, refused_rewind, rewind, shell, undo_last
from tests.undo.trees import disk_bytes, git_state, opaque, run, steps, store_of, tree, undo


@pytest.fixture
def cold(scratch):
    """A project whose checkpoint has no time for more than a few files."""
    scratch.commit({f"pkg{number % 3}/{number}.py": f"{number}\n" for number in range(300)})
    scratch.configure_user({"undo": {"budget_seconds": 0.001}, "preset": "none"})
    return scratch


@pytest.mark.parametrize("command", ["rm pkg2/notes.md", "rm pkg2/notes.md && sync"])
def test_in_a_cold_project_a_named_file_is_kept_first(cold, command):
    path, agent = cold.write("pkg2/notes.md", "work"), Agent(cold)
    assert "brings it back" in agent.bash(command).text
    assert (store_of(cold) / "checkpoints").exists() == command.endswith("sync")
    undo(agent)
    assert path.read_text() == "work"


def test_in_a_cold_project_unsaved_work_comes_before_what_git_has(scratch, agent):
    chance = random.Random(0)
    scratch.commit({f"a/{number}": chance.randbytes(5000) for number in range(100)})
    scratch.configure_user({"undo": {"max_store_mb": 0.2}})
    scratch.write("z/notes", "work")
    before = tree(scratch.root)
    assert run(agent, scratch, "rm -r a z").data["deleted_count"] == 101
    undo(agent)
    assert tree(scratch.root) == before


@pytest.mark.parametrize("damage", ["emptied", "zeroed, and restarted"])
@pytest.mark.parametrize("command", ["rm file7", "script"])
def test_after_a_power_cut_an_intact_file_is_copied_again(scratch, agent, monkeypatch, damage, command):
    for number in range(40):
        scratch.write(f"file{number}", f"text {number}")
    time.sleep(0.03), run(agent, scratch, "true")
    for path in store_of(scratch).glob("git/objects/*/*"):
        path.write_bytes(b"" if damage == "emptied" else bytes(path.stat().st_size))
    if damage != "emptied":
        monkeypatch.setattr(trees, "boot_id", lambda: "another")
    assert "brings it back" in agent.bash(opaque(scratch, "rm file7") if command == "script" else command).text
    undo(agent)
    assert (scratch / "file7").read_text() == "text 7"


def test_no_way_back_is_offered_for_a_copy_that_is_damaged(scratch, agent):
    scratch.write("a", "precious"), time.sleep(0.03), run(agent, scratch, "true")
    for path in store_of(scratch).glob("git/objects/*/*"):
        path.write_bytes(b"rubbish")
    response = run(agent, scratch, "rm a")
    assert "a (its kept copy is damaged)" in response.text and "brings" not in response.text


@pytest.mark.parametrize("files_in_each", [2, 210])
def test_sixteen_deletes_at_once_are_sixteen_steps(scratch, files_in_each):
    scratch.configure_user("preset: none")
    shell(scratch, f"for d in $(seq 0 15); do mkdir d$d; (cd d$d; touch $(seq {files_in_each})); done")
    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(lambda n: Agent(scratch, client=f"agent{n}").bash(f"rm -rf d{n}"), range(16)))
    assert [result.data["deleted_count"] for result in results] == [files_in_each] * 16
    undo(Agent(scratch), id=results[5].data["undo_id"])
    assert os.listdir(scratch.root) == ["d5"]


@pytest.mark.parametrize("ends_first", ["the long call", "the other"])
@pytest.mark.parametrize("tool", ["Write", "echo x > d/new", "./generate"])
def test_a_file_that_another_session_writes_meanwhile_is_not_the_long_calls(scratch, session, ends_first, tool):
    old, other = scratch.write("old.txt", "old"), Session(scratch, "two")
    point = session.prompt("work")
    end_long = session.begin("Bash", command="rm old.txt && npm test")
    old.unlink()
    given = {"file_path": str(scratch / "d/new"), "content": "x"} if tool == "Write" else {"command": tool}
    end_other = other.begin("Write" if tool == "Write" else "Bash", **given)
    new = scratch.write("d/new", "x")
    for end in (end_long, end_other) if ends_first == "the long call" else (end_other, end_long):
        end()
    rewind(scratch, point)
    assert old.exists() and new.exists()
    is_unsure = (ends_first, tool) == ("the long call", "./generate")
    assert ("Someone else may have changed d, d/new" in rewind(scratch)) == is_unsure == new.exists()


@pytest.mark.parametrize("declined", ["rm -rf wip", "git reset --hard", "./tidy"])
@pytest.mark.parametrize("then", ["nothing", "Stop", "another call"])
def test_a_declined_call_does_not_take_the_persons_files(scratch, session, declined, then):
    scratch.commit({"a": "1"}), scratch.write("wip/draft", "d"), scratch.write("a", "2")
    session.write("earlier", "e")
    session.begin("Bash", command=declined)
    scratch.write("mine", "m"), scratch.write("wip/more", "m"), scratch.write("a", "3")
    by_hand = tree(scratch.root)
    session.send("Stop") if then == "Stop" else then == "another call" and session.bash("ls")
    assert "Write: earlier" in undo_last(scratch)
    assert "nothing to undo" in run_verb(scratch, "undo", "--yes").stderr
    assert tree(scratch.root) == {name: state for name, state in by_hand.items() if name != "earlier"}


def test_an_interrupted_script_is_taken_back_but_for_new_files(scratch, session):
    scratch.write("gone", "g"), scratch.write("edited", "e")
    before = tree(scratch.root)
    session.prompt("work"), session.begin("Bash", command="./tidy")
    shell(scratch, "rm gone; echo x > edited; touch new")
    session.prompt("stop that")
    assert "Someone else may have changed new" in rewind(scratch)
    assert tree(scratch.root).keys() - before.keys() == {"new"} and (scratch / "edited").read_text() == "e"


def test_what_the_person_wrote_while_the_client_was_asking_stays(scratch, session, monkeypatch):
    gone = scratch.write("gone", "g")
    end = session.begin("Bash", command="./tidy")
    mine, real_time = scratch.write("mine", "m"), time.time
    gone.unlink()
    monkeypatch.setattr(time, "time", lambda: real_time() + 60)
    end(duration_ms=20)
    rewind(scratch)
    assert mine.exists() and gone.exists()


def test_a_step_under_a_wrong_clock_costs_no_history(scratch, session, monkeypatch):
    session.prompt("first"), session.write("a", "1")
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda real_time=time.time: real_time() - 30 * 86400)
        session.prompt("second"), session.write("b", "2")
    assert run_verb(scratch, "undo", "--list").stdout.count("1 created") == 2
    assert '"second"' in rewind(scratch) and (scratch / "a").exists() and not (scratch / "b").exists()
    rewind(scratch)
    assert "nothing to rewind" in refused_rewind(scratch)


def fill(scratch, count):
    agent, chance = Agent(scratch), random.Random(scratch.root.name)
    for _ in range(count):
        agent.write("a", chance.randbytes(20_000).hex())
    return agent


def test_one_limit_holds_over_all_projects_and_the_least_used_gives_way(tmp_path):
    projects = [Scratch(tmp_path, f"project{number}") for number in range(5)]
    projects[0].configure_user({"undo": {"max_store_mb": 1}})
    agents = [fill(each, 15) for each in projects]
    assert disk_bytes(projects[0].state / "projects") < 1_000_000
    assert not steps(agents[0]) and len(steps(agents[-1])) == 15


def test_a_projects_own_low_limit_empties_no_other_store(tmp_path):
    large, small = Scratch(tmp_path, "large"), Scratch(tmp_path, "small")
    small.configure({"undo": {"max_store_mb": 0.1}})
    agent = fill(large, 15)
    fill(small, 15)
    assert len(steps(agent)) == 15 and disk_bytes(store_of(small)) < 150_000


def test_the_store_of_a_project_that_is_no_longer_used_is_removed(tmp_path, monkeypatch):
    dead, live = Scratch(tmp_path, "dead"), Scratch(tmp_path, "live")
    fill(dead, 1)
    monkeypatch.setattr(time, "time", lambda real_time=time.time: real_time() + 8 * 86400)
    fill(live, 1)
    assert not store_of(dead).exists() and store_of(live).exists()


def test_nothing_is_copied_below_the_floor_of_free_disk(scratch, agent):
    path = scratch.write("a", "old")
    agent.write("a", "new")
    scratch.configure({"undo": {"min_free_mb": 10**9}})
    scratch.write("b", "not kept")
    assert "b (the disk is below undo.min_free_mb)" in agent.call("safe_delete", file_path="b").text
    scratch.write("a", "by hand")
    undo_last(scratch, "--force")
    assert path.read_text() == "old"


@pytest.fixture
def large(scratch, monkeypatch):
    """A session in a project that counts as large, so that a step may be closed after the hook's reply."""
    monkeypatch.setattr(trees, "NOTICEABLE_FILES", 100)
    monkeypatch.setattr(git_watch, "STILL_NANOSECONDS", 0)
    scratch.commit({f"pkg/{number}.py": f"{number}\n" for number in range(300)})
    session = Session(scratch)
    # A file that changed within the clock's last tick is not handed to git.
    wait_until(lambda: (session.script("true"), list(store_of(scratch).glob("checkpoints/*.index")))[1])
    return session


def test_in_a_large_project_a_deletion_is_told_at_once_and_an_emptied_file_at_the_next_event(scratch, large):
    before = tree(scratch.root)
    assert "deleted 1 file: pkg/1.py" in large.script("rm pkg/1.py")
    assert large.script(": > pkg/2.py") == ""
    assert "emptied 1 file: pkg/2.py" in large.send("UserPromptSubmit", prompt="go on")
    rewind(scratch)
    assert tree(scratch.root) == before


def test_what_the_person_changes_just_after_the_reply_is_not_taken_back(scratch, large, monkeypatch):
    def edit_then_finish(recorder, finish_later=UndoRecorder.finish_later):
        # File times move in ticks.
        replied = time.time()
        wait_until(lambda: scratch.write("pkg/3.py", "mine").stat().st_ctime > replied)
        finish_later(recorder)

    monkeypatch.setattr(UndoRecorder, "finish_later", edit_then_finish)
    large.script("echo agent > pkg/2.py")
    rewind(scratch)
    assert [(scratch / f"pkg/{number}.py").read_text() for number in (2, 3)] == ["2\n", "mine"]


@pytest.mark.parametrize("end", ["never", "the next prompt", "long after"])
def test_a_commit_by_the_person_while_a_call_waits_or_after_it_was_declined_stays(scratch, session, monkeypatch, end):
    monkeypatch.setattr(recorder, "_REPORTING_DELAY_SECONDS", 0)
    scratch.commit({"a": "1", "b": "1"})
    session.prompt("work"), session.write("made", "x")
    finish = session.begin("Bash", command="make all")
    wait_until(lambda started=time.time(): scratch.write("a", "2").stat().st_mtime > started)  # noqa: B008
    shell(scratch, "git commit -qam mine; echo 2 > b")
    by_hand = git_state(scratch)
    session.prompt("more") if end == "the next prompt" else end == "long after" and finish(duration_ms=0)
    assert "branch main" in rewind(scratch)
    assert git_state(scratch) == by_hand and not (scratch / "made").exists()
    assert [(scratch / name).read_text() for name in "ab"] == ["2", "2\n"]


def test_the_list_tells_an_uncovered_loss_and_a_rewound_prompt_from_one_that_did_nothing(scratch, session):
    os.truncate(scratch.write("big.bin"), 300_000_000)
    session.prompt("write"), session.write("a", "x"), rewind(scratch)
    session.prompt("tidy"), session.script("rm big.bin"), session.prompt("idle")
    assert [point["summary"] for point in points(scratch)] == ["nothing changed", "1 not covered", "taken back"]
