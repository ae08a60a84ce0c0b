"""The decisive rows of the table that questions.py measures in full. Each question is about a harmless `touch`."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_augment.core import Answer
from mcp_augment.review.inbox import Inbox
from tests.real_clients.conftest import require
from tests.real_clients.questions import ASKS, INBOX, measure, prepare
from tests.scratch import wait_until

CHOOSES_ALWAYS = {
    "claude": ("requests your input", ["Down", "Right", "Down", "Down", "Enter", "Down", "Enter"]),
    "codex": ("Field 1/3", ["Down", "Down", "Enter"]),
}


@pytest.mark.parametrize(("client", "mode"), [("claude", "dontAsk"), ("codex", "full-access")])
def test_a_person_at_the_inbox_gets_the_questions_that_a_headless_client_would_refuse(scratch, client, mode):
    require(client)
    prepare(scratch, client)
    inbox = Inbox(scratch.project())
    with ThreadPoolExecutor() as pool, inbox.watching():
        run = pool.submit(measure, scratch, client, mode, in_terminal=False)
        for name in ("by-hook", "by-server"):
            (entry,) = wait_until(inbox.entries, seconds=120)
            assert (entry.card["subject"], entry.is_waiting) == (f"touch {name}", True)
            assert not (scratch / name).exists()
            inbox.answer(entry.id, Answer("accept"))
        run.result()
    assert (scratch / "by-hook").exists() and (scratch / "by-server").exists()


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
@pytest.mark.parametrize(("client", "mode", "hook"), [("claude", "auto", ASKS), ("codex", "on-request", INBOX)])
def test_the_form_on_the_screen_can_allow_a_call_for_always(scratch, client, mode, hook):
    require(client)
    prepare(scratch, client)
    run = measure(scratch, client, mode, in_terminal=True, person=[CHOOSES_ALWAYS[client]])
    assert (run.hook, run.server) == (hook, ASKS), run.printed
    assert any("Session and always cover: Bash(touch by-server)" in each["screen"] for each in run.screens)
    (grant,) = json.loads((scratch.state / "grants.json").read_text())["grants"]
    assert grant["scope"] == "project"
