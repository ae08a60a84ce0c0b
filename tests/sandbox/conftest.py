import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.agent import Agent
from tests.conftest import outside_temp
from tests.scratch import Scratch


class Box(Scratch):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        # A Python in the sandbox could not write its coverage data, and would say so.
        self.env.pop("COVERAGE_PROCESS_CONFIG", None)

    def run(self, body, **arguments):
        """Run a script, into which no guard can see."""
        self.script("job.sh", body)
        return Agent(self).bash('bash -c "$(cat job.sh)"', **arguments)

    def put(self, name, content="original\n"):
        """A file under the scratch folder, and not in the project."""
        path = self.base / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def stand_in(self, name, body):
        path = self.put(f"bin/{name}", f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        self.env["PATH"] = f"{path.parent}:{self.env['PATH']}"
        return path

    def without(self, program):
        """Leave on PATH only the shell, and stand-ins."""
        (self.base / "few").mkdir()
        for name in {"bash", "env", "touch"} - {program}:
            (self.base / "few" / name).symlink_to(shutil.which(name))
        self.env["PATH"] = str(self.base / "few")


@pytest.fixture(scope="session")
def bwrap():
    path = shutil.which("bwrap")
    probe = [path, "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    if not path or subprocess.run(probe, capture_output=True, check=False).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("bubblewrap is not installed, or may not run here")
    return Path(path)


@pytest.fixture
def plain():
    """In no temp folder, where the sandbox would allow any write."""
    with outside_temp() as base:
        # Or the repository around the scratch folder would count as the project's, and be writable.
        Path(base, ".git").mkdir()
        yield Box(base)


@pytest.fixture
def box(plain, bwrap):
    plain.configure("sandbox:")
    return plain


@pytest.fixture
def box_in_temp(tmp_path, bwrap):
    box = Box(tmp_path)
    box.configure_user("sandbox:")
    return box
