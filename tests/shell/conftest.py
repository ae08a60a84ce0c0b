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


class RealZsh:
    """Runs harmless scripts in the scratch project. The only program on PATH is `show`, which records its arguments."""

    def __init__(self, scratch):
        self._scratch, self._log = scratch, scratch.base / "shown"
        self.programs = scratch.base / "stand-ins"
        self.programs.mkdir()
        (self.programs / "show").write_text(f"#!/bin/sh\nprintf '%s\\0' \"$PWD\" \"$@\" --end-- >>'{self._log}'\n")
        (self.programs / "show").chmod(0o755)

    def shown(self, script):
        """The folder and the arguments of each run of `show`."""
        self._log.write_text("")
        env = {"PATH": str(self.programs), "HOME": str(self._scratch.home), "TMPPREFIX": f"{self._scratch.temp}/zsh"}
        done = subprocess.run(
            [shutil.which("zsh"), "-f", "-c", script + "\nwait"],
            cwd=self._scratch.root,
            env=env,
            input="",
            capture_output=True,
            text=True,
            timeout=30,
            check=False,
        )
        assert done.stderr == ""
        return {tuple(run.split("\0")[:-1]) for run in self._log.read_text().split("--end--\0")[:-1]}


@pytest.fixture
def zsh(scratch):
    if not shutil.which("zsh"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("zsh is not installed")
    return RealZsh(scratch)
