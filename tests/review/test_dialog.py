"""The macOS dialog, through a stand-in for osascript that plays a list of replies."""

import json
import sys

import pytest

from mcp_augment.review.dialog import DONE, MORE
from tests.agent import Agent
from tests.scratch import is_alive, prints
from tests.wire import read_pid

OSASCRIPT = """
import json, os, sys, time
with open("dialogs", "a+") as log:
    print(json.dumps(sys.argv[1:]), file=log)
    log.seek(0)
    reply = json.load(open("replies"))[len(log.readlines()) - 1]
if reply == "WAIT":
    print(os.getpid(), file=open("dialog.pid", "w"), flush=True)
    time.sleep(60)
if reply in ("CANCEL", "FAIL"):
    sys.exit("execution error: User canceled. (-128)" if reply == "CANCEL" else "no user interaction allowed (-1713)")
print(reply)
"""
COMMAND = 'echo original >> ran # " & (do shell script "touch made") & "'


def on_a_mac(scratch, *replies, **env):
    scratch.script("bin/osascript", OSASCRIPT, sys.executable)
    scratch.script("bin/open", 'for last; do :; done; echo "echo from TextEdit >> ran" > "$last"')
    scratch.write("replies", json.dumps(replies))
    return Agent(scratch, PATH=f"{scratch / 'bin'}:{scratch.env['PATH']}", **env)


def ran(scratch):
    return (scratch / "ran").read_text().strip() if (scratch / "ran").exists() else None


@pytest.mark.parametrize(
    ("replies", "effect"),
    [
        (["Accept"], "original"),
        (["Edit", "command", "echo edited >> ran", DONE], "edited"),
        (["Edit", "command", "FAIL", DONE], "from TextEdit"),
        (["Edit", "command", "echo edited >> ran", "CANCEL"], None),
        (["Decline", ""], None),
        (["Decline", "CANCEL"], None),
        (["Something else", ""], None),
        (["CANCEL"], None),
        (["FAIL"], None),
    ],
)
def test_each_way_through_the_dialog(asking, replies, effect):
    result = on_a_mac(asking, *replies).bash(COMMAND)
    assert (ran(asking), result.data["blocked"]) == (effect, effect is None)
    dialogs = [json.loads(line) for line in (asking / "dialogs").read_text().splitlines()]
    assert len(dialogs) == len(replies)
    assert COMMAND in dialogs[0][3]
    for flag, script, separator, *_ in dialogs:
        assert (flag, separator, "activate" in script, "touch" in script) == ("-e", "--", True, False)


def test_a_note_reaches_the_agent(asking):
    assert (
        on_a_mac(asking, "Decline", "Use the staging one.").bash("true").data["reason"].endswith("Use the staging one.")
    )


def test_text_of_several_lines_goes_to_the_users_editor(asking):
    editor = asking.script("bin/my-editor", 'echo "echo from my editor >> ran" > "$1"')
    on_a_mac(asking, "Edit", "command", DONE, VISUAL=str(editor)).bash("true\ntrue")
    assert ran(asking) == "from my editor"
    assert list(asking.temp.iterdir()) == []


def test_a_timeout_closes_the_dialog_and_refuses(asking):
    result = on_a_mac(asking, "WAIT", MCP_AUGMENT_REVIEW_TIMEOUT="2").bash(COMMAND)
    assert ("nobody answered in time" in result.data["reason"], ran(asking)) == (True, None)
    assert not is_alive(read_pid(asking / "dialog.pid"))


def test_an_abandoned_edit_of_a_proposal_falls_back_to_it(scratch):
    scratch.hook("PreToolUse", prints({"reviewInput": {"command": "echo proposed >> ran"}}))
    on_a_mac(scratch, "Edit", "CANCEL").bash(COMMAND)
    assert ran(scratch) == "proposed"


@pytest.mark.parametrize("replies", [[MORE, "Accept always"], [MORE, "CANCEL", MORE, "Accept for this session"]])
def test_a_lasting_yes_is_behind_the_middle_button(asking, replies):
    agent = on_a_mac(asking, *replies)
    for _ in range(2):
        agent.bash("echo again >> ran")
    assert (ran(asking), len((asking / "dialogs").read_text().splitlines())) == ("again\nagain", len(replies))
