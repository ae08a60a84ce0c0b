import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.real_clients.mock_model import tool_names
from tests.resident.residents import residents_of


class Seen(list):
    """The tool results that the model was shown, as text."""

    tools = ()
    everything = ""
    """All of the last request to the model."""
    printed = ""
    """What the client itself wrote to the terminal."""


def require(client):
    package = "@cursor/sdk" if client == "cursor" else f".bin/{client}"
    if not Path(os.environ.get("CLIENTS_NPM_PREFIX", "/nowhere"), "node_modules", package).exists():
        report = pytest.fail if os.environ.get("CI") else pytest.skip
        report(f"{client} is not installed under CLIENTS_NPM_PREFIX; .ci/run shows how")


@pytest.fixture
def drive():
    """Runs a real client in a scratch project, against the scripted model and with no network."""

    def drive(client, scratch, calls, *options, folder=""):
        require(client)
        driver = [sys.executable, Path(__file__).with_name("drive.py"), client, scratch / folder, json.dumps(calls)]
        requests = scratch.base / "requests.json"
        options = ("--home", scratch.home, "--requests", requests, "--timeout", "240", *options)
        done = subprocess.run([*driver, *options], capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        assert residents_of(scratch) == [], "a resident outlived the driver's process namespace"
        report = json.loads(done.stdout)
        seen = Seen(json.dumps(result) for result in report["results"])
        seen.tools, seen.printed = report["tools"], report["stdout"] + report["stderr"]
        seen.everything = json.dumps(
            [each for each in json.loads(requests.read_text()) if tool_names(each["body"])][-1:]
        )
        return seen

    return drive
