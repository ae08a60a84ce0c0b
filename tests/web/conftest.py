import os
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from tests.scratch import PROGRAM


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
