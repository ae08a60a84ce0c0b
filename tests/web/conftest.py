import copy
import os
import re
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.scratch import PROGRAM

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def address(scratch):
    """The address that a running `mcp-augment ui` printed. Its browser is a script that records how it was opened."""
    for name in ("xdg-open", "open"):
        scratch.script(
            f"bin/{name}", f'{{ echo "$1"; env; }} > "{scratch.temp}/o"; mv "{scratch.temp}/o" "{scratch.temp}/opened"'
        )
    env = scratch.env | {"DISPLAY": ":9", "PATH": f"{scratch / 'bin'}:{scratch.env['PATH']}"}
    with subprocess.Popen([*PROGRAM, "ui"], cwd=scratch.root, env=env, stdout=subprocess.PIPE, text=True) as ui:
        try:
            yield re.search(r"http://\S+", ui.stdout.readline()).group()
        finally:
            ui.terminate()
            ui.communicate(timeout=20)


@pytest.fixture
def page(browser, address):
    """The page, open on its first view. It must log no error, and ask no other host for anything."""
    context = browser.new_context()
    context.set_default_timeout(20_000)
    page, complaints, requested = context.new_page(), [], []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: complaints.extend([message.text] * ("503" not in message.text)))
    page.on("request", lambda request: requested.append(urlsplit(request.url).netloc))
    page.goto(address)
    expect(page.locator("#connection")).to_have_text("Watching")
    yield page
    context.close()
    assert complaints == []
    assert set(requested) == {urlsplit(address).netloc}


@pytest.fixture
def other(scratch):
    """A second project of the same user."""
    project = copy.copy(scratch)
    project.root = scratch.root.parent / "billing"
    project.root.mkdir()
    project.commit({"invoice.py": "total = 1\n"})
    return project
