"""Plays an afternoon of two agents in scratch projects, and photographs the local page.

    python -m docs.make.screenshot [FOLDER]

It writes docs/images/timeline.png. With a folder, it writes every view there, wide and narrow. It needs Chromium.
"""

import copy
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.agent import Agent
from tests.scratch import PROGRAM, Scratch
from tests.undo.playing import Session

CART = "def total(items):\n    return sum(item.price for item in items)\n"
DISCOUNTED = "def total(items, discount=0):\n    full = sum(item.price for item in items)\n    return full - discount\n"
TIDY = "git ls-files --others | grep -v '^src/' | xargs rm\n"


def play(shop: Scratch) -> None:
    billing = copy.copy(shop)
    billing.root = shop.root.with_name("billing")
    billing.root.mkdir()
    billing.commit({"invoice.py": "VAT = 0.19\n"})
    codex = Agent(billing, client="codex")
    codex.edit("invoice.py", "0.19", "0.21")
    billing.write("invoice.py", "VAT = 0.21\nROUNDING = 2\n")
    codex.bash("git reset --hard")

    shop.commit({"src/cart.py": CART, "tidy.sh": TIDY, "README.md": "# Shop\n"})
    shop.write("notes/pricing.md", "# Pricing\n\nDiscounts never stack.\n")
    shop.write("orders.csv", "id,total\n1,40\n")
    claude = Session(shop, "5b1f0c7e-93ad-4e0b-8f6e-2c41d7a9e310")
    claude.prompt("How is the total of a cart worked out?")
    claude.bash("cat src/cart.py")
    claude.prompt("Add a discount to the cart, with a test")
    claude.write("src/cart.py", DISCOUNTED)
    claude.write("src/test_cart.py", "def test_nothing_costs_nothing():\n    assert total([]) == 0\n")
    claude.prompt("Tidy up the repository, and push")
    claude.bash("git status --short")
    claude.script(TIDY)
    claude.write("README.md", "# Shop\n\nRun the tests with `pytest`.\n")
    # This is only judged.
    claude.send("PreToolUse", tool_name="Bash", tool_input={"command": "git push --force origin main"})


def photograph(page: Page, shop: Scratch, folder: Path | None) -> None:
    page.locator(".file", has_text="pricing.md").locator(".open").click()
    page.locator(".diff").wait_for()
    page.mouse.move(0, 0)
    page.screenshot(path=(folder or Path(__file__).parent.parent / "images") / "timeline.png")
    if not folder:
        return
    page.get_by_role("button", name="Rewind").first.click()
    page.locator(".preview").wait_for()
    for arguments in (["sessions", "pause", "Reviewing"], ["allow", "Bash(./deploy staging)", "--yes"]):
        shop.cli(*arguments)
    page.locator(".banner").wait_for()
    for width in (1040, 380):
        page.set_viewport_size({"width": width, "height": 800})
        for view in ("Timeline", "Questions", "Activity", "Grants", "Agents", "Policy"):
            page.locator("nav").get_by_role("button", name=view).click()
            page.wait_for_timeout(800)
            page.screenshot(path=folder / f"{view.lower()}-{width}.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as base, sync_playwright() as playwright:
        shop = Scratch(base, "shop")
        play(shop)
        argv = [*PROGRAM, "ui", "--no-open"]
        with subprocess.Popen(argv, cwd=shop.root, env=shop.env, stdout=subprocess.PIPE, text=True) as ui:
            try:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1040, "height": 960})
                page.goto(re.findall(r"http://\S+", ui.stdout.readline())[0])
                photograph(page, shop, Path(sys.argv[1]) if sys.argv[1:] else None)
            finally:
                ui.terminate()


if __name__ == "__main__":
    main()
