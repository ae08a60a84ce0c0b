"""The page's agents, in real Chromium."""

from playwright.sync_api import expect

from tests.agent import Agent


def test_pause_resume_and_the_off_switch(scratch, browser, address):
    scratch.configure({"sessions": {"pause": {}}})
    agent = Agent(scratch, client="<b>bold</b>")
    with browser.new_context() as context:
        context.set_default_timeout(20_000)
        page = context.new_page()
        page.goto(address)
        page.get_by_role("button", name="Agents").click()
        expect(page.locator(".agent")).to_contain_text("<b>bold</b>")
        page.get_by_label("Reason").fill("Releasing")
        page.get_by_role("button", name="Pause all").click()
        expect(page.get_by_role("alert")).to_contain_text("Releasing")
        assert "Releasing" in agent.write("a", "").text
        page.get_by_role("button", name="Resume").click()
        expect(page.get_by_role("alert")).to_be_empty()
        assert not agent.write("a", "").is_error
        scratch.cli("sessions", "off")
        expect(page.get_by_role("alert")).to_contain_text("THE GUARDS ARE OFF")
