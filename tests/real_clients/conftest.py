import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def drive():
    """Runs a real client in a scratch project, against the scripted model and with no network."""

    def drive(client, scratch, calls, *options):
        if not Path(os.environ.get("CLIENTS_NPM_PREFIX", "/nowhere"), "node_modules/.bin", client).exists():
            report = pytest.fail if os.environ.get("CI") else pytest.skip
            report(f"{client} is not installed under CLIENTS_NPM_PREFIX; .ci/run shows how")
        driver = [sys.executable, Path(__file__).with_name("drive.py"), client, scratch.root, json.dumps(calls)]
        done = subprocess.run(
            [*driver, "--home", scratch.home, *options], capture_output=True, text=True, timeout=300, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return [json.dumps(result) for result in json.loads(done.stdout)["results"]]

    return drive
