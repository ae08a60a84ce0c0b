from contextlib import closing

from mcp_augment.review.inbox import Inbox
from tests.agent import Agent
from tests.review.test_terminal import PROMPT, Terminal


def test_waiting_calls_come_first_then_the_newest_with_a_count(scratch):
    scratch.configure({"settings": {"mode": "manual"}, "review": {"channels": ["inbox"]}})
    for word in ("first", "second", "third"):
        assert Agent(scratch).bash(f"echo {word}").data["blocked"]
    inbox = Inbox(scratch.project())
    oldest = inbox.entries()[0]
    with closing(Terminal(scratch)) as terminal:
        seen = [terminal.read_until("[a]ccept")]
        inbox.post(oldest.card, None, 0, waits=True)
        terminal.reply(PROMPT, "s")
        seen += [terminal.reply(PROMPT, "s") for _ in range(3)]
    expected = [("1 of 3", "echo third"), ("2 of 4", "is waiting"), ("3 of 4", "echo second"), ("4 of 4", "echo first")]
    for text, (place, words) in zip(seen, expected, strict=True):
        assert (place in text, words in text) == (True, True), text
