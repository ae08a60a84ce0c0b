"""Seeing what agents did, and taking it back, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.agent import Agent
from tests.undo.playing import Session

MARKUP = "<img src=x onerror=\"document.title='run'\">"


@pytest.fixture
def worked(scratch, other):
    """Two prompts in one project. In another, a client that reports no prompts."""
    scratch.commit({"app.py": "one\n", "notes.md": f"{MARKUP}\n", "tidy.sh": "find . -name 'n*.md' | xargs rm\n"})
    Agent(other, client="cursor").write("invoice.py", "total = 2\n")
    session = Session(scratch)
    session.prompt("Improve the app")
    for text in ("two\n", "three\n"):
        session.write("app.py", text)
    session.prompt(f"Tidy up {MARKUP}")
    session.send("PreToolUse", tool_name="Write", tool_input={"file_path": str(scratch / ".env"), "content": ""})
    session.bash("bash tidy.sh")
    session.script("echo four > app.py")
    return scratch


def turn(page, words):
    return page.locator(".turn").filter(has=page.locator(".prompt", has_text=words))


def confirm(page, button, label="Make these changes"):
    button.click()
    page.get_by_role("button", name=label).click()


def test_the_first_view_shows_prompts_with_what_was_stopped_and_what_changed(worked, page):
    expect(page.locator(".session h2")).to_have_text(["project", "billing"])
    expect(page.locator(".prompt")).to_have_text([f"Tidy up {MARKUP}", "Improve the app", "Calls with no known prompt"])
    tidy = turn(page, "Tidy up")
    expect(tidy.locator(".facts")).to_have_text("3 calls1 stopped1 deleted, 1 changed")
    expect(tidy.locator(".stopped")).to_contain_text("Protected file: .env")
    expect(tidy.locator(".file .open")).to_have_text(["deletednotes.md", "changedapp.py"])
    for row in tidy.locator(".file .open").all():
        row.click()
    expect(tidy.locator(".removed")).to_have_text([f"-{MARKUP}", "-three"])
    expect(tidy.locator(".added")).to_have_text("+four")
    improve = turn(page, "Improve")
    improve.locator(".open").click()
    improve.locator(".file .open").click()
    expect(improve.locator(".removed, .added")).to_have_text(["-one", "+three"])
    assert (page.locator("img").count(), page.title()) == (0, "mcp-augment")


def test_one_file_is_restored_and_then_a_prompt_is_rewound_each_after_a_preview(worked, page):
    page.locator(".file", has_text="notes.md").get_by_role("button", name="Restore").click()
    expect(page.locator(".preview .added")).to_have_text(f"+{MARKUP}")
    assert not (worked / "notes.md").exists()
    page.get_by_role("button", name="Make these changes").click()
    expect(page.locator(".file .result")).to_contain_text("Restored notes.md")
    assert [(worked / name).read_text() for name in ("notes.md", "app.py")] == [f"{MARKUP}\n", "four\n"]
    turn(page, "Improve").get_by_role("button", name="Rewind").click()
    expect(page.locator(".preview")).to_contain_text('also takes back what followed, in this session: "Tidy up')
    page.get_by_role("button", name="Make these changes").click()
    expect(turn(page, "Improve").locator(".facts")).to_contain_text("taken back")
    assert (worked / "app.py").read_text() == "one\n"
    expect(turn(page, "Your own actions").locator(".facts")).to_have_text("2 actions")
    confirm(page, turn(page, "Improve").get_by_role("button", name="Redo"))
    expect(turn(page, "Improve").locator(".result")).to_contain_text("Redone")
    assert (worked / "app.py").read_text() == "four\n"


def test_a_search_finds_every_call_that_touched_a_file_and_finds_commands_and_prompts(worked, page):
    for text, prompts in [("NOTES.md", ["Tidy"]), (f"{worked.root}/app.py", ["Tidy", "Improve"]), ("improve", ["Imp"])]:
        page.get_by_label("Search").fill(text)
        expect(page.locator(".prompt")).to_have_count(len(prompts))
        expect(page.locator(".prompt")).to_contain_text(prompts)
    page.get_by_label("Search").fill("tidy.sh")
    expect(page.locator(".calls .subject")).to_have_text(["bash tidy.sh"])
    page.get_by_role("button", name="Activity").click()
    for text, subjects in [("notes.md", ["bash tidy.sh"]), ("app.py", ["./tidy", "app.py", "app.py"])]:
        page.get_by_label("Text").fill(text)
        expect(page.locator("#rows .subject")).to_have_text(subjects)


def test_undo_and_redo_in_another_project_say_what_happens_and_are_logged(worked, other, page):
    page.get_by_role("button", name="Activity").click()
    page.get_by_label("Projects").select_option("all")
    rows, path = page.locator("#rows .row", has_text="billing"), other / "invoice.py"
    expect(rows.locator("time")).to_contain_text(":")
    for button, title, text in [("Undo", "Undid", "1"), ("Redo", "Redid", "2"), ("Undo", "Undid", "1")]:
        count = rows.count()
        confirm(page, rows.first.locator(".beside").get_by_role("button", name=button))
        expect(rows).to_have_count(count + 1)
        expect(rows.first.locator(".subject")).to_have_text(f"{title} invoice.py")
        expect(rows.nth(1).locator(".result")).to_contain_text(f"{button}ne")
        assert path.read_text() == f"total = {text}\n"


def test_a_refusal_appears_beside_its_button_far_down_a_list_that_has_pages(scratch, page):
    agent = Agent(scratch)
    agent.write("first.txt", "by the agent")
    for number in range(300):
        agent.read(f"missing{number}")
    page.get_by_role("button", name="Activity").click()
    expect(page.locator("#total")).to_have_text("301 calls")
    page.get_by_role("button", name="Older").click()
    expect(page.locator("#activity-pages")).to_contain_text("201 to 301 of 301")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".preview")).to_be_visible()
    path = scratch.write("first.txt", "by hand")
    page.get_by_role("button", name="Make these changes").click()
    expect(page.locator(".failure")).to_contain_text("Nothing was changed")
    expect(page.locator(".failure")).to_be_in_viewport()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".conflict")).to_have_text("first.txt was changed since.")
    expect(page.locator(".conflict")).to_be_in_viewport()
    assert path.read_text() == "by hand"
    page.get_by_role("button", name="Undo anyway").click()
    expect(page.locator(".result")).to_contain_text("Undone")
    assert not path.exists()


def test_a_rewind_by_keyboard_alone_in_a_narrow_window(worked, page):
    page.set_viewport_size({"width": 360, "height": 640})
    expect(page.locator(".file")).to_have_count(2)
    for key in ("j", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".preview")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".result")).to_contain_text("Rewound")
    assert ((worked / "notes.md").exists(), (worked / "app.py").read_text()) == (True, "three\n")
    for key in "23456":
        page.keyboard.press(key)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
