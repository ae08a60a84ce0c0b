import json
import os
import shutil
import subprocess

import pytest

from mcp_augment.shell.steps import find_steps


class Reader:
    """Reads commands in a scratch project. Nothing is run."""

    def __init__(self, scratch):
        self.root, self.env = str(scratch.root), scratch.env

    def steps(self, command):
        steps = find_steps(command, self.root, self.env)
        assert steps.problem == ""
        return steps

    def show(self, steps, text):
        """The text with `?` for each unknown, `.` for the project, `~` for home and `TMP` for the temp folder."""
        text = "".join("?" if steps.unknowns.origins(character) else character for character in text)
        return text.replace(self.root, ".").replace(self.env["HOME"], "~").replace(self.env["TMPDIR"], "TMP")

    def runs(self, command, program):
        """The distinct arguments that a program gets."""
        steps = self.steps(command)
        return {self.show(steps, " ".join(step.arguments)) for step in steps.all if step.program == program}

    def folders(self, command, program):
        steps = self.steps(command)
        return {self.show(steps, step.cwd) for step in steps.all if step.program == program}


@pytest.fixture
def reader(scratch):
    for folder in ("a/b/d", "c"):
        (scratch / folder).mkdir(parents=True)
    return Reader(scratch)


@pytest.fixture(scope="session")
def bash():
    """Bash 5.2 or later, whose grammar the parser follows. macOS ships 3.2."""
    version = subprocess.run(["bash", "-c", "echo $BASH_VERSION"], capture_output=True, text=True, check=True).stdout
    if tuple(map(int, version.split(".")[:2])) < (5, 2):
        pytest.skip("needs bash 5.2 or later to compare with")
    return shutil.which("bash")


@pytest.fixture(scope="session")
def bash_accepts(bash):
    """`bash -n` only parses."""

    def accepts(script):
        command = [bash, "--norc", "-O", "extglob", "-n"]
        return subprocess.run(command, input=script.encode(), env={}, capture_output=True, check=False).returncode == 0

    return accepts


@pytest.fixture(scope="session")
def shfmt_tree():
    """The tree that shfmt builds for a script, or None if it refuses it."""
    if not shutil.which("shfmt"):
        if os.environ.get("CI") == "true":
            pytest.fail("shfmt must be installed in CI")
        pytest.skip("shfmt, the parser to compare with, is not installed")

    def tree(script):
        command = ["shfmt", "-ln", "bash", "--to-json"]
        done = subprocess.run(command, input=script.encode(), capture_output=True, check=False)
        return json.loads(done.stdout) if done.returncode == 0 else None

    return tree
