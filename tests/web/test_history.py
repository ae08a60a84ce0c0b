"""The page's undo history, in real Chromium."""

from playwright.sync_api import expect

from tests.undo.trees import run

MARKUP = "<img src=x onerror=\"document.title='run'\">"


def test_undo_redo_and_a_change_behind_the_diff(scratch, agent, browser, address):
    path = scratch.write("notes.md", f"{MARKUP}\n")
    with browser.new_context() as context:
        context.set_default_timeout(20_000)
        page = context.new_page()
        page.goto(address)
        page.get_by_role("button", name="History").click()
        run(agent, scratch, "rm notes.md")
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#steps .added")).to_contain_text(MARKUP)
        assert not path.exists()
        page.get_by_role("button", name="Make these changes").click()
        page.get_by_role("button", name="Redo").click()
        assert path.read_text() == f"{MARKUP}\n"
        expect(page.locator("#steps .removed")).to_be_visible()
        path.write_text("by hand")
        page.get_by_role("button", name="Make these changes").click()
        expect(page.locator("#message")).to_contain_text("Nothing was changed")
        page.get_by_role("button", name="Redo").click()
        expect(page.locator("#steps .notice")).to_have_text("notes.md was changed since.")
        assert path.read_text() == "by hand"
        page.get_by_role("button", name="Undo anyway").click()
        expect(page.locator("#steps .row")).to_have_count(3)
        assert not path.exists() and page.title() == "mcp-augment"
