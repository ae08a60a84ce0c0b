"""One table of scenarios, through both doors. Each must leave the same files, undo step and audit record.

Every command here can harm only the scratch project.
"""

import json
import os
import shlex
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

from mcp_augment.review.inbox import Inbox
from mcp_augment.undo import history
from mcp_augment.undo.store import UndoStore
from tests.agent import Agent
from tests.in_process import run_verb
from tests.pipeline.doors import NativeDoor, ServerDoor
from tests.scratch import PROGRAM, prints, specific, wait_until
from tests.wire import read_pid

OLD_KEY, NEW_KEY = "q8Zr41LmXw7Tb2Kd", "Hv63NpYs90CfJu5e"
FILES = {
    "notes.txt": "work\n",
    ".env": f"API_KEY={OLD_KEY}\n",
    "rotate.sh": f"cat .env; echo API_KEY={NEW_KEY[:8]}''{NEW_KEY[8:]} > .env; cat .env\n",
}
ASKS_ABOUT_RM = {"rules": [{"ask": "Bash(rm *)"}]}


def hook(event, command):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


class Scenario(NamedTuple):
    tool: str
    given: dict
    record: dict
    """What the call's one audit record holds."""
    files: dict = {}  # noqa: RUF012
    """The files that differ afterwards. None for one that is gone."""
    is_undoable: bool = False
    config: dict = {}  # noqa: RUF012
    agrees: bool | None = None
    """The person's answer. None if they must not be asked."""
    shown: str = ""
    hidden: tuple = (OLD_KEY, NEW_KEY)


def bash(command, record, **rest):
    return Scenario("Bash", {"command": command}, record, **rest)


DONE = {"verdict": "allow", "outcome": "done"}
APPROVED = {
    "verdict": "ask",
    "outcome": "done",
    "answers": [{"phase": "input", "action": "accept", "by": "elicitation"}],
}
SCENARIOS = {
    "a command that only reads": bash("cat notes.txt", DONE | {"exit_code": 0}, shown="work"),
    "a command that fails": bash("exit 3", DONE | {"exit_code": 3}),
    "a read": Scenario("Read", {"file_path": "notes.txt"}, DONE, shown="work"),
    "a write": Scenario("Write", {"file_path": "new.txt", "content": "hi"}, DONE, {"new.txt": "hi"}, True),
    "an edit": Scenario(
        "Edit",
        {"file_path": "notes.txt", "old_string": "work", "new_string": "play"},
        DONE,
        {"notes.txt": "play\n"},
        True,
    ),
    "a delete": bash("rm notes.txt", DONE, files={"notes.txt": None}, is_undoable=True, shown="deleted 1 file"),
    "a refused write": Scenario(
        "Write",
        {"file_path": ".env", "content": ""},
        {"verdict": "deny", "outcome": "refused", "guard": "files.protected"},
        shown="BLOCKED",
    ),
    "a warning": bash(
        "echo hi", {"verdict": "warn", "outcome": "done"}, config={"rules": [{"warn": "Bash(echo *)"}]}, shown="Warning"
    ),
    "an approved question": bash(
        "rm notes.txt", APPROVED, files={"notes.txt": None}, is_undoable=True, config=ASKS_ABOUT_RM, agrees=True
    ),
    "a declined question": bash("rm notes.txt", {"verdict": "ask"}, config=ASKS_ABOUT_RM, agrees=False),
    "a secret that a person lets be read": Scenario(
        "Read",
        {"file_path": ".env"},
        APPROVED,
        config={"guards": {"shell.secret_exfiltration": "ask"}},
        agrees=True,
        shown=OLD_KEY,
        hidden=(),
    ),
    "a script that prints a secret file and rewrites it": bash(
        'bash -c "$(cat rotate.sh)"',
        DONE,
        files={".env": f"API_KEY={NEW_KEY}\n"},
        is_undoable=True,
        shown="[masked: API_KEY]",
    ),
    "a hook that corrects the call": bash(
        "echo wrong",
        DONE | {"input": {"command": "echo right"}},
        config=hook("PreToolUse", prints(specific("PreToolUse", updatedInput={"command": "echo right"}))),
        shown="right",
    ),
    "a hook that blocks": bash(
        "rm notes.txt", {"verdict": "deny", "outcome": "refused"}, config=hook("PreToolUse", "echo no >&2; exit 2")
    ),
    "a hook that cleans the output": bash(
        "cat notes.txt",
        DONE,
        config=hook(
            "PostToolUse", prints(specific("PostToolUse", updatedToolOutput={"stdout": "clean", "stderr": ""}))
        ),
        shown="clean",
        hidden=("work\\n",),
    ),
    "a formatter, whose change is part of the step": Scenario(
        "Write",
        {"file_path": "notes.txt", "content": "raw"},
        DONE,
        {"notes.txt": "neat\n"},
        True,
        hook("PostToolUse", "echo neat > notes.txt"),
    ),
}


@pytest.fixture(params=["server", "native", "native through the resident"])
def open_door(request, scratch):
    doors = []

    def open_door(config=None):
        for name, text in FILES.items():
            scratch.write(name, text)
        scratch.configure(config or {})
        doors.append(ServerDoor(scratch) if request.param == "server" else NativeDoor(scratch))
        if "resident" in request.param:
            request.getfixturevalue("with_resident")
            doors[-1].hooked.start_resident()
        return doors[-1]

    yield open_door
    for door in doors:
        door.close()


def logged(scratch):
    return [json.loads(line) for line in run_verb(scratch, "log", "--json").stdout.splitlines()]


def contents(scratch, names):
    return {name: (scratch / name).read_text() if (scratch / name).exists() else None for name in names}


def questions(scratch):
    return Inbox(scratch.project()).entries()


@pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)
def test_scenario(scratch, open_door, scenario):
    door, inbox_when_asked = open_door(scenario.config), []

    def person():
        inbox_when_asked.append(questions(scratch))
        return scenario.agrees

    shown = door.call(scenario.tool, scenario.given, person)

    assert inbox_when_asked == [[]] * (scenario.agrees is not None) and questions(scratch) == []
    assert scenario.shown in shown and not any(text in shown for text in scenario.hidden)
    assert contents(scratch, FILES | scenario.files) == FILES | scenario.files
    (record,) = logged(scratch)
    assert {key: record.get(key) for key in scenario.record} == scenario.record
    assert [run["event"] for run in record.get("hooks", [])] == list(scenario.config.get("hooks", ()))
    expected_steps = [(record["id"][:8], sorted(scenario.files))] * scenario.is_undoable
    assert [
        (step.id, sorted(step.changes)) for step in history.read(UndoStore(scratch.project(), scratch.policy())).steps
    ] == expected_steps
    if scenario.is_undoable:
        assert run_verb(scratch, "undo", "--yes").returncode == 0
        assert contents(scratch, FILES | scenario.files) == dict.fromkeys(scenario.files) | FILES


SCARCE = {
    "lease": {"sessions": {"leases": {"cleaning": ["rm", "echo"]}}},
    "rate token": {"limits": [{"matcher": "Bash", "per_minute": 0.01, "burst": 1}]},
}


@pytest.mark.parametrize("config", SCARCE.values(), ids=SCARCE)
def test_a_declined_call_holds_nothing(scratch, open_door, config):
    open_door(ASKS_ABOUT_RM | config).call("Bash", {"command": "rm notes.txt"}, lambda: False)
    assert Agent(scratch).bash("echo free").data.get("stdout") == "free\n"


def test_an_approved_call_spends_its_rate_token(scratch, open_door):
    open_door(ASKS_ABOUT_RM | SCARCE["rate token"]).call("Bash", {"command": "rm notes.txt"}, lambda: True)
    assert Agent(scratch).bash("echo late").data["guard"] == "limits"


def test_a_call_that_is_over_the_limit_does_not_run_on_a_yes(scratch, open_door):
    door = open_door(ASKS_ABOUT_RM | SCARCE["rate token"])
    Agent(scratch).bash("echo first")
    assert "limit" in door.call("Bash", {"command": "rm notes.txt"}, lambda: True)
    assert (scratch / "notes.txt").exists()


def test_the_person_is_told_once_a_session_that_the_off_switch_is_set(scratch, open_door):
    door = open_door()
    (scratch.state / "off").touch()
    first, second = (door.call("Bash", {"command": "true"}, None) for _ in range(2))
    assert "systemMessage" in first and "GUARDS ARE OFF" in first
    assert "systemMessage" not in second and "OFF" not in second


def test_a_call_whose_server_is_killed_is_logged_as_unfinished(scratch):
    scratch.write("notes.txt", "work")
    door = ServerDoor(scratch)
    door.wire.begin_call("safe_bash", command="rm notes.txt; echo $$ > pid; exec sleep 60")
    command = read_pid(scratch / "pid")
    door.wire.process.kill()
    door.close()
    os.kill(command, signal.SIGKILL)

    assert "unfinished" in run_verb(scratch, "log").stdout
    # The next server moves the record into the log's own file, once.
    wait_until(lambda: Agent(scratch) and scratch.audit())
    assert [(each["tool"], each["outcome"]) for each in logged(scratch)] == [("safe_bash", "unfinished")]


@pytest.mark.parametrize("ending", ["SessionEnd", "a day later"])
def test_a_call_whose_end_the_client_never_reports_is_logged_as_unfinished(scratch, ending):
    scratch.write(".env", FILES[".env"])
    door = NativeDoor(scratch)
    door.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"}, tool_use_id="lost")
    assert "unfinished" in run_verb(scratch, "log").stdout
    stored = [path for path in scratch.state.rglob("*") if path.is_file()]
    assert not any(OLD_KEY.encode() in path.read_bytes() for path in stored)

    if ending == "SessionEnd":
        door.send("SessionEnd")
    else:
        for path in (scratch.state / "open-calls").iterdir():
            os.utime(path, (time.time() - 90_000,) * 2)
        door.send("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}, tool_use_id="next")
    assert [(each["input"], each["unfinished"]) for each in scratch.audit()] == [({"command": "make"}, True)]
    assert [each["input"] for each in logged(scratch)].count({"command": "make"}) == 1


def test_a_lease_is_held_until_the_hooks_after_the_call_are_done(scratch, open_door):
    door = open_door(SCARCE["lease"] | hook("PostToolUse", shlex.join(PROGRAM) + " sessions status --json > status"))
    door.call("Bash", {"command": "echo hi"}, None)
    assert "cleaning" in (scratch / "status").read_text()
    assert "cleaning" not in run_verb(scratch, "sessions", "status", "--json").stdout


def test_an_approved_call_holds_its_lease_while_it_runs(scratch, open_door):
    scratch.script("migrate", "[ -e started ] || { touch started; until [ -e go ]; do sleep 0.05; done; }")
    door = open_door({"rules": [{"ask": "Bash(./migrate first)"}], "sessions": {"leases": {"db": ["./migrate"]}}})
    with ThreadPoolExecutor(1) as pool:
        pool.submit(door.call, "Bash", {"command": "./migrate first && true"}, lambda: True)
        try:
            wait_until((scratch / "started").exists)
            assert "needs lease 'db'" in Agent(scratch).bash("./migrate second").text
        finally:
            scratch.write("go")
    assert Agent(scratch).bash("./migrate second").data["exit_code"] == 0


def test_secrets_that_cannot_be_kept_for_the_event_after_are_warned_of(scratch):
    scratch.write(".env", FILES[".env"])
    door = NativeDoor(scratch)
    (scratch.state / "open-calls").write_text("")
    reply = door.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"})
    assert "old values will not be masked" in reply["systemMessage"] and len(scratch.audit()) == 1
