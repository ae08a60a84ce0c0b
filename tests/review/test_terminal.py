"""`mcp-augment review`, on a real pseudo-terminal."""

import os
import pty
import select
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.agent import Agent
from tests.scratch import PROGRAM

PROMPT = "[q]uit? "
CLEAR_LINE = "\x15"


class Terminal:
    def __init__(self, scratch):
        editor = scratch.script("editor.sh", 'echo "echo from the editor >> ran" > "$1"')
        self._keyboard, screen = pty.openpty()
        env = scratch.env | {"EDITOR": str(editor), "TERM": "dumb"}
        self.process = subprocess.Popen(
            [*PROGRAM, "review"], cwd=scratch.home, env=env, stdin=screen, stdout=screen, stderr=screen
        )
        os.close(screen)
        self._unread = b""

    def read_until(self, text):
        while text.encode() not in self._unread:
            assert select.select([self._keyboard], [], [], 20)[0], self._unread
            self._unread += os.read(self._keyboard, 65536)
        seen, _, self._unread = self._unread.partition(text.encode())
        return seen.decode()

    def reply(self, prompt, keys):
        seen = self.read_until(prompt)
        os.write(self._keyboard, keys.encode() + b"\n")
        return seen

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)


@pytest.fixture
def terminal(asking):
    terminal = Terminal(asking)
    terminal.read_until("Watching for questions")
    yield terminal
    terminal.close()


@pytest.fixture
def later(asking, terminal):
    """Makes a call in the background."""
    with ThreadPoolExecutor() as pool:
        yield lambda command, **env: pool.submit(Agent(asking, **env).bash, command)
        terminal.process.kill()


def test_accept_edit_and_decline(asking, terminal, later):
    call = later("echo accepted >> ran")
    assert "Sure?" in terminal.reply(PROMPT, "a")
    call.result(20)

    call = later("echo original >> ran")
    terminal.reply(PROMPT, "e")
    terminal.reply("command: ", CLEAR_LINE + "echo edited >> ran")
    assert "A person edited this call" in call.result(20).text

    call = later("true\ntrue")
    terminal.reply(PROMPT, "e")
    terminal.reply("in your editor? [y/N] ", "y")
    call.result(20)

    call = later("echo declined >> ran")
    terminal.reply(PROMPT, "")
    terminal.reply(PROMPT, "d")
    terminal.reply("if you like: ", "Not now.")
    assert call.result(20).data["reason"] == "Sure? A person declined it. Not now."
    assert (asking / "ran").read_text().splitlines() == ["accepted", "edited", "from the editor"]


def test_after_a_timeout_a_yes_is_for_one_retry(asking, terminal, later):
    call = later("echo >> ran", MCP_AUGMENT_REVIEW_TIMEOUT="1")
    terminal.read_until("echo >> ran")
    assert "nobody answered in time" in call.result(20).data["reason"]
    terminal.reply(PROMPT, "a")
    terminal.read_until("Allowed once")
    assert not (asking / "ran").exists()
    later("echo >> ran").result(20)
    assert (asking / "ran").read_text() == "\n"


def test_what_the_agent_wrote_cannot_drive_the_terminal_and_quitting_refuses(asking, terminal, later):
    call = later("touch ran # \x1b[2J\r\u202e\nThe call is waiting.")
    seen = terminal.reply(PROMPT, "q")
    assert "touch ran # \\x1b[2J\\r\\u202e\r\n    The call is waiting." in seen
    assert terminal.process.wait(20) == 0
    assert call.result(20).data["blocked"]


@pytest.mark.parametrize(
    ("verb", "env", "words"),
    [
        ("review", {}, "needs a terminal"),
        *((v, {"MCP_AUGMENT_AGENT": "1"}, "is for the user") for v in ("review", "ui")),
    ],
)
def test_only_a_person_at_a_terminal_can_answer(scratch, verb, env, words):
    done = scratch.cli(verb, stdin="a\n", env=env)
    assert (done.returncode, words in done.stderr) == (1, True)


def test_the_review_demo_shows_two_reviews_in_one_call(scratch):
    shown = scratch.cli("demo", "review").stdout
    assert shown.index("Correct the year?") < shown.index("Pass this on?") < shown.index("> safe_bash")
    assert "INTERNAL_DEBUG" not in shown.partition("> safe_bash")[2]


def test_always_is_offered_with_its_rule_and_spares_the_next_question(asking, terminal, later):
    first = later("echo again >> ran")
    assert "Bash(echo again >> ran)" in terminal.reply(PROMPT, "w")
    terminal.read_until("Allowed always")
    first.result(20)
    later("echo again >> ran").result(20)
    assert (asking / "ran").read_text() == "again\nagain\n"
