"""The local page, in real Chromium."""

import http.client
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from mcp_augment.review.inbox import Inbox
from tests.agent import Agent
from tests.scratch import prints, wait_until

MARKUP = "<img src=x onerror=\"document.title='run'\">\u202e\x1b"


@pytest.fixture
def write(scratch, page):
    """Begins a write that needs a person."""
    scratch.configure({"settings": {"mode": "manual"}})
    page.get_by_role("button", name="Questions").click()
    with ThreadPoolExecutor() as pool:

        def begin(content, timeout="30"):
            agent = Agent(scratch, MCP_AUGMENT_REVIEW_TIMEOUT=timeout)
            return pool.submit(agent.call, "safe_write", file_path="a.txt", content=content)

        yield begin


def test_accept_edit_decline_and_timeout(scratch, page, write):
    path, card = scratch.write("a.txt", "old\n"), page.locator("article")
    call = write("accepted\n")
    expect(card.locator(".removed")).to_have_text("-old")
    expect(card.locator(".added")).to_have_text("+accepted")
    card.get_by_role("button", name="Accept").click()
    call.result(20)
    assert path.read_text() == "accepted\n"
    expect(card).to_have_count(0)

    call = write("one\r\ntwo\r\n")
    card.get_by_text("Edit content").click()
    card.get_by_label("content").fill("one\nedited\n")
    card.get_by_role("button", name="Accept with changes").click()
    call.result(20)
    expect(card).to_have_count(0)

    call = write("declined")
    card.get_by_label("Note").fill("Not now.")
    card.get_by_role("button", name="Decline").click()
    assert call.result(20).data["reason"].endswith("A person declined it. Not now.")
    expect(card).to_have_count(0)

    assert write("late", timeout="0.5").result(20).data["blocked"]
    expect(card).to_contain_text("a yes lets one retry through")
    assert path.read_bytes() == b"one\r\nedited\r\n"


def test_the_keyboard_answers_only_the_card_that_has_the_focus(scratch, page, write):
    call = write(MARKUP)
    expect(page.locator("article .added")).to_have_text("+<img src=x onerror=\"document.title='run'\">U+202EU+001B")
    page.keyboard.press("d")
    for key in ("j", "e", "Escape", "a"):
        page.keyboard.press(key)
    assert not call.result(20).data["blocked"]
    assert (scratch / "a.txt").read_text() == MARKUP
    assert (page.locator("img").count(), "run" in page.title()) == (0, False)


def test_activity_is_live_filters_and_opens_to_the_details(scratch, page):
    scratch.hook(
        "PreToolUse", prints({"modifiedInput": {"command": "cd . && timeout 5 echo rewritten"}}), matcher="Bash"
    )
    agent, rows = Agent(scratch), page.locator("#rows .row")
    page.keyboard.press("3")
    agent.bash(f"echo '{MARKUP}'")
    for name in (".env", "id_rsa"):
        agent.call("safe_write", file_path=name, content="")
    expect(rows).to_have_count(3)
    expect(page.locator("#chart")).to_contain_text("files.protected2 deny")
    rows.last.locator(".open").click()
    for words in ("echo rewritten (via timeout)", "changed it from echo '<img", "PreToolUse", "ms in all"):
        expect(rows.last).to_contain_text(words)
    page.get_by_label("Verdict").select_option("deny")
    expect(rows).to_have_count(2)
    page.get_by_label("Text").fill("id_rsa")
    expect(rows).to_have_count(1)
    page.get_by_role("button", name="Policy").click()
    expect(page.locator("#policy")).to_contain_text("trusted and in force")
    expect(page.locator("#policy")).to_contain_text("modifiedInput")


def test_calls_wait_only_while_a_page_is_open_and_the_browsers_address_works_once(scratch, browser, address):
    inbox, secret = Inbox(scratch.project()), urlsplit(address).fragment
    wait_until((scratch.temp / "opened").exists)
    opened = (scratch.temp / "opened").read_text()
    assert not inbox.is_watched()
    for status in ("Watching", "Open the full address"):
        with browser.new_context(color_scheme="dark") as context:
            page = context.new_page()
            page.goto(opened.splitlines()[0])
            expect(page.locator("#connection")).to_contain_text(status)
            assert inbox.is_watched() is (status == "Watching")
            assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 21, 26)"
        wait_until(lambda: not inbox.is_watched())
    assert secret not in opened
    assert not any(secret.encode() in path.read_bytes() for path in scratch.home.rglob("*") if path.is_file())


def test_only_the_page_itself_can_answer(scratch, address):
    url, inbox = urlsplit(address), Inbox(scratch.project())
    Agent(scratch).call("safe_read", file_path=".env")
    right = {"Authorization": f"Bearer {url.fragment}"}

    def post(headers, body=json.dumps({"id": inbox.entries()[0].id, "action": "accept"})):  # noqa: B008
        with closing(http.client.HTTPConnection(url.hostname, url.port, timeout=20)) as connection:
            connection.request("POST", "/api/answer", body, headers)
            with connection.getresponse() as response:
                return response.status

    others = [
        {},
        {"Cookie": f"secret={url.fragment}"},
        right | {"Origin": "http://127.0.0.1:1"},
        right | {"Host": "example.com"},
    ]
    assert [*map(post, others), post(right, "[]")] == [401, 401, 403, 421, 400]
    assert len(inbox.entries()) == 1
    assert (post(right), inbox.entries()) == (200, [])


def waiting_resets(pool, *projects):
    """Each project gets unsaved work, and an agent that waits to throw it away."""
    calls = []
    for project in projects:
        project.commit({"work.txt": "saved\n"})
        project.write("work.txt", "unsaved\n")
        calls.append(pool.submit(Agent(project, MCP_AUGMENT_REVIEW_TIMEOUT="30").bash, "git reset --hard"))
        wait_until(lambda: len(Inbox(projects[0].project()).entries()) == len(calls))
    return calls


@pytest.mark.parametrize("gap_ms", [0, 300, 1400])
def test_a_second_click_does_not_answer_the_next_card(scratch, other, page, gap_ms):
    with ThreadPoolExecutor() as pool:
        first, second = waiting_resets(pool, scratch, other)
        page.get_by_role("button", name="Answer").click()
        expect(page.locator("article")).to_have_count(2)
        expect(page.locator("article").first).to_contain_text("the user's work, or another agent's. It can be undone")
        accept = page.get_by_role("button", name="Accept once").first
        accept.hover()
        expect(accept).to_be_enabled()
        page.clock.install()
        page.clock.pause_at(time.time() + 1)
        for _ in range(2):
            page.mouse.down()
            page.mouse.up()
            expect(page.locator(".answered")).to_contain_text("Accepted.")
            page.clock.run_for(gap_ms)
            if gap_ms > 1200:
                # The answered card has shrunk. Wherever the next one's button is now, it is switched off.
                page.get_by_role("button", name="Accept once").hover(force=True)
        first.result(20)
        assert [(each / "work.txt").read_text() for each in (scratch, other)] == ["saved\n", "unsaved\n"]
        page.clock.resume()
        page.get_by_role("button", name="Decline").click()
        assert second.result(20).data["blocked"]


def test_always_makes_a_grant_which_is_listed_logged_and_withdrawn(scratch, page):
    scratch.configure({"rules": [{"ask": "Bash(touch *)"}]})
    agent = Agent(scratch, MCP_AUGMENT_REVIEW_TIMEOUT="0.1")
    agent.bash("touch made")
    page.keyboard.press("2")
    expect(page.locator("article")).to_contain_text("coversBash(touch made)")
    expect(page.locator("article")).to_contain_text("Undo covers what it does to the project's files")
    page.get_by_role("button", name="Always").click()
    expect(page.locator(".answered")).to_contain_text("Allowed always, in this project.")
    assert not agent.bash("touch made").data["blocked"]
    page.get_by_role("button", name="Grants").click()
    expect(page.locator("#grant-rows")).to_contain_text("Bash(touch made)")
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator("#grant-rows")).to_contain_text("Withdrawn")
    assert agent.bash("touch made").data["blocked"]
    page.get_by_role("button", name="Activity").click()
    page.get_by_label("Client").select_option("person")
    expect(page.locator("#rows .tool")).to_have_text(["withdraw", "allow"])


def test_a_yes_during_a_pause_says_that_the_pause_holds_it(scratch, page):
    with ThreadPoolExecutor() as pool:
        (call,) = waiting_resets(pool, scratch)
        scratch.cli("sessions", "pause")
        page.keyboard.press("2")
        page.get_by_role("button", name="Accept once").click()
        expect(page.locator(".answered")).to_contain_text("the pause holds it")
        assert (call.result(20).data["guard"], (scratch / "work.txt").read_text()) == ("sessions.pause", "unsaved\n")
