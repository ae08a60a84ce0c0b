"""The shell in which each real client runs a command is one that we read it in. The commands only echo and touch."""

import shutil

import pytest

from mcp_augment.clients.shells import shells_of
from tests.hooked import RECORDED

ZSH = shutil.which("zsh")
pytestmark = pytest.mark.skipif(not ZSH, reason="needs zsh")


@pytest.mark.parametrize("client", RECORDED)
def test_we_know_the_shell_of_a_user_whose_shell_is_zsh(scratch, drive, client):
    scratch.commit({"notes.txt": ""})
    drive(client, scratch, [{"shell": 'echo "$ZSH_VERSION" > version'}], "--env", f"SHELL={ZSH}")
    ran_zsh = bool((scratch / "version").read_text().strip())
    assert ran_zsh in [shell.is_zsh for shell in shells_of(client, scratch.project(SHELL=ZSH))]


@pytest.mark.parametrize("shell", ["zsh", "bash"])
def test_claude_code_applies_aliases_and_functions_and_so_do_we(scratch, drive, shell):
    scratch.commit({"notes.txt": ""})
    for name in (".zshrc", ".bashrc", ".bash_profile"):
        scratch.write(scratch.home / name, "alias mk='touch'\nmade() { touch \"$1\"; }\n")
    scratch.configure({"rules": [{"deny": "Bash(touch forbidden)", "reason": "Not that file."}]})
    assert scratch.cli("init", "--yes", "--client", "claude").returncode == 0
    options = ("--env", f"SHELL={shutil.which(shell)}")
    commands = ("mk one; made two", "mk forbidden", "made forbidden")
    seen = drive("claude", scratch, [{"shell": each} for each in commands], *options)
    seen += drive("claude", scratch, [{"shell": "mk forbidden"}], *options)
    assert ["Not that file." in each for each in seen] == [False, True, True, True]
    assert [(scratch / name).exists() for name in ("one", "two", "forbidden")] == [True, True, False]
