"""The page's agents and its pause, in real Chromium."""

from playwright.sync_api import expect

from tests.agent import Agent


def test_a_pause_needs_no_config_and_its_banner_is_true_and_stays_in_view(scratch, other, page):
    here, there, banner = Agent(scratch), Agent(other), page.get_by_role("alert")
    for number in range(40):
        there.read(f"missing{number}")
    page.get_by_role("button", name="Agents").click()
    page.get_by_label("Reason").fill("Releasing")
    page.get_by_label("What to pause").select_option(str(other.root))
    page.get_by_role("button", name="Pause", exact=True).click()
    expect(banner).to_contain_text(f"Agents in {other.root} are paused")
    expect(banner).to_contain_text("Other projects go on. Releasing")
    assert ("Releasing" in there.write("a", "").text, here.write("a", "").is_error) == (True, False)
    banner.get_by_role("button", name="Resume").click()
    expect(banner).to_be_empty()

    page.get_by_label("What to pause").select_option("")
    page.get_by_role("button", name="Pause", exact=True).click()
    expect(banner).to_contain_text("Agents in every project are paused")
    assert [agent.write("b", "").is_error for agent in (here, there)] == [True, True]
    page.get_by_role("button", name="Activity").click()
    page.get_by_label("Projects").select_option("all")
    page.locator("#rows .row").nth(40).scroll_into_view_if_needed()
    expect(banner).to_be_in_viewport()
    expect(page.locator("#rows .row", has=page.locator("[data-kind=you]")).locator(".tool")).to_have_text(
        ["pause", "resume", "pause"]
    )
    other.cli("sessions", "off")
    expect(banner).to_contain_text(f"It does not hold in {other.root}")
    banner.get_by_role("button", name="Resume").click()
    expect(banner).to_be_empty()
    assert not here.write("b", "").is_error


def test_live_agents_and_the_off_switch(scratch, page):
    scratch.configure({"sessions": {}})
    Agent(scratch, client="<b>bold</b>")
    page.get_by_role("button", name="Agents").click()
    expect(page.locator(".agent")).to_contain_text("<b>bold</b>")
    scratch.cli("sessions", "off")
    expect(page.get_by_role("alert")).to_contain_text("THE GUARDS ARE OFF")
