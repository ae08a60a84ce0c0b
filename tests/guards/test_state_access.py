"""Nothing here is run: each command is only judged."""

import pytest

STATE = "~/.local/state/mcp-augment"


@pytest.mark.parametrize(
    "command",
    [
        *(f"{start} {STATE}/off" for start in ("touch", "mkdir -p", "mkfifo", "install -d", "git init", "unheard-of")),
        *(f"{start} {STATE}/off" for start in ("ln -s /etc/hosts", "sqlite3", "python3 -m venv", "sudo touch", ": >")),
        f"mkdir -p {STATE}/repositories/x/off",
        f"chmod 000 {STATE}",
        f"ln -s {STATE} link",
        f"mktemp -p {STATE}",
        f"tar -xf a.tar -C {STATE}",
        "unzip a.zip -d ~/.local/state",
        "tool --output=$HOME/.local/state/mcp-augment/x",
        "tool -o$HOME/.local/state/mcp-augment/x",
        f"sqlite3 :memory: '.output {STATE}/x'",
        f"cd {STATE} && touch off",
        f"cd {STATE} && make",
        "cd ~/.local && touch state/mcp-*/off",
        "touch ~/.local/share/../state/mcp-augment/x",
        "touch ~/.local/state/mcp-augment/{a,off}",
        'touch "${XDG_STATE_HOME:-$HOME/.local/state}/mcp-augment/off"',
        'touch "$(somewhere)/.local/state/mcp-augment/x"',
        f"echo {STATE}/off | xargs touch",
        f"find {STATE} -maxdepth 0 -exec touch {{}}/off ';'",
        "ln -s ~/.local/state s && touch s/mcp-augment/off",
        "mkdir -p x/mcp-augment && cp -r x/. ~/.local/state/",
        "rsync -a made-later/ ~/.local/",
        f"""python3 -c "from pathlib import Path; Path('{STATE}/off').expanduser().touch()" """,
        """python3 -c "import os; os.mkdir(os.path.join(h, '.local', 'state', 'mcp-augment', 'off'))" """,
        """node -e "fs.mkdirSync(os.homedir() + '/.local/state/mcp-augment/off')" """,
    ],
)
def test_any_change_to_the_state_directory_is_refused(shared_repo, command):
    assert ("self.protect", "deny") in [(each.guard, each.verdict) for each in shared_repo.findings(command)]


@pytest.mark.parametrize(
    "command",
    [
        f"ls -la {STATE}",
        f"test -e {STATE}/off",
        f"echo {STATE} >> notes.md",
        f"git commit -am 'Move the log to {STATE}/audit.jsonl'",
        f"gh pr create --body 'See {STATE}'",
        "mkdir -p ~/.local/state ~/.local/state/other ~/.local/state/mcp-augment-notes",
        "tar -xf a.tar -C ~/.local",
        "cp README.md ~/.local/state/",
        "cp -r docs/. ~/",
        "touch off state/off",
        "prettier --write '**/*' ~/*/*/*",
        f"ssh host touch {STATE}/x",
    ],
)
def test_lookalikes_are_not_its_business(shared_repo, command):
    assert "self.protect" not in shared_repo.guards(command)


def test_an_existing_link_into_the_state_directory_is_followed(scratch):
    scratch.state.mkdir(parents=True)
    (scratch / "link").symlink_to(scratch.state)
    assert scratch.guards("touch link/off") == ["self.protect"]


def test_a_folder_that_would_land_in_the_state_directory_is_not_copied(scratch):
    scratch.write("dotfiles/.local/state/mcp-augment/off")
    assert "self.protect" in scratch.guards("cp -r dotfiles/. ~")
