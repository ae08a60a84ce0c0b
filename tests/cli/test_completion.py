"""Types into real shells, on a terminal, and presses Tab."""

import os
import pty
import select
import shutil
import subprocess
import time

import pytest

from mcp_augment.cli import VERBS
from tests.in_process import run_verb

COMPLETED = {
    "unins": "uninstall",
    "check --exa": "check --examples",
    "rewind --li": "rewind --list",
    "demo corr": "demo correction",
    "sessions broad": "sessions broadcast",
    "service sto": "service stop",
    "hooks add --type ht": "hooks add --type http",
    "check --read not": "check --read notes.txt",
    "log --project nes": "log --project nested",
}
SHELLS = {
    "bash": (["bash", "--norc", "-i"], ". ./completion"),
    "zsh": (["zsh", "-f", "-i"], "autoload -Uz compinit; compinit -u -D; . ./completion"),
    "zsh by fpath": (
        ["zsh", "-f", "-i"],
        "cp completion _mcp-augment; fpath+=($PWD); autoload compinit; compinit -u -D",
    ),
}


def prepare(scratch, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    scratch.write("notes.txt")
    scratch.write("nested/file")
    scratch.write("nest.txt")
    script = run_verb(scratch, "completion", shell).stdout
    assert all(verb in script for verb in VERBS)
    scratch.write("completion", script)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_verbs_options_choices_and_paths(scratch, shell):
    argv, load = SHELLS[shell]
    prepare(scratch, argv[0])
    # The function stands in for the program, so that a completed line is written down and not carried out.
    lines = [load, 'mcp-augment() { echo "$*" >> typed; }', *(f"mcp-augment {start}\t" for start in COMPLETED)]
    keyboard, terminal = pty.openpty()
    env = scratch.env | {"TERM": "xterm", "PS1": "ready> "}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(argv, cwd=scratch.root, env=env, start_new_session=True, **streams) as process:
        try:
            for number, line in enumerate(lines):
                os.write(keyboard, f"{line}\necho done-$(({number}))\n".encode())
                seen, deadline = b"", time.monotonic() + 30
                while f"done-{number}".encode() not in seen:
                    assert select.select([keyboard], [], [], max(deadline - time.monotonic(), 0))[0], seen
                    seen += os.read(keyboard, 4096)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    assert [line.rstrip("/") for line in (scratch / "typed").read_text().splitlines()] == list(COMPLETED.values())


def test_fish_offers_the_same(scratch):
    prepare(scratch, "fish")
    for start, whole in COMPLETED.items():
        argv = ["fish", "--no-config", "-c", "source completion; complete -C $argv[1]", f"mcp-augment {start}"]
        offered = subprocess.run(argv, cwd=scratch.root, env=scratch.env, capture_output=True, text=True, check=True)
        assert offered.stdout.split()[0].rstrip("/") == whole.split()[-1]


def test_it_needs_no_project(scratch):
    done = scratch.cli("completion", "bash", cwd=scratch.home)
    assert (done.returncode, done.stderr) == (0, "") and not any(scratch.home.iterdir())
