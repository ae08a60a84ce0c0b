"""The launcher finds the installation that replaced its own. The commands in the events are only judged."""

import shutil
import subprocess

import pytest

from tests.hooked import Hooked
from tests.install.installations import install

SYSTEM = "/usr/bin:/bin"
PLANTED = '# mcp_augment\ntouch "$HOME/planted"'


@pytest.fixture
def hooked(scratch):
    """Claude Code's hook, wired by an installation in `old` that has since been removed."""
    scratch.commit({"sub/notes.txt": ""})
    hooked = Hooked(scratch, "claude")
    argv = [install(scratch.base / "old", scratch.home / ".local/bin"), "init", "--yes", "--client=claude"]
    subprocess.run(argv, cwd=scratch.root, env=scratch.env, check=True, capture_output=True)
    shutil.rmtree(scratch.base / "old")
    return hooked


def assert_guarded(hooked, **env):
    assert "Protected file" in hooked.refusal(hooked.shell("echo A=1 > .env", env=env))


def test_it_follows_the_link_that_pipx_and_uv_make_and_imports_nothing_from_the_project(scratch, hooked):
    assert "could not be run" in hooked.refusal(hooked.shell("ls"))
    # A home folder may be a repository of dotfiles.
    (scratch.home / ".git").mkdir()
    install(scratch.home / ".local/share/uv/tools/mcp-augment", scratch.home / ".local/bin")
    scratch.write("mcp_augment/__init__.py", "open('imported', 'w')")
    assert_guarded(hooked, PYTHONPATH=str(scratch.root))
    assert not (scratch / "imported").exists()
    assert "another installation" in scratch.cli("doctor").stdout


def test_it_finds_a_new_environment_on_path(scratch, hooked):
    assert_guarded(hooked, PATH=f"{SYSTEM}:{install(scratch.base / 'new').parent}")


def test_it_finds_the_same_environment_made_with_another_python(scratch, hooked):
    install(scratch.base / "old")
    (scratch.home / ".local/bin/mcp-augment").unlink()
    launcher = scratch.state / "bin/mcp-augment"
    launcher.write_text(launcher.read_text().replace("/lib/python3.", "/lib/python2."))
    assert_guarded(hooked)


def test_it_runs_nothing_that_a_project_could_have_put_on_path(scratch, hooked):
    other, plain, links = scratch.base / "other", scratch.base / "no-git", scratch.base / "links"
    (other / ".git").mkdir(parents=True)
    folders = [scratch / ".venv/bin", other / "bin", plain / "bin"]
    for folder in (*folders, scratch / "sub"):
        for name in ("mcp-augment", "readlink"):
            scratch.script(folder / name, PLANTED)
    links.mkdir()
    (links / "mcp-augment").symlink_to(folders[0] / "mcp-augment")
    (scratch.base / "linked").symlink_to(folders[0])
    path = ":".join(map(str, ["", ".", "../.venv/bin", *folders, links, scratch.base / "linked", SYSTEM]))
    env = {"PATH": path, "CLAUDE_PROJECT_DIR": str(plain)}
    assert "could not be run" in hooked.refusal(hooked.shell("ls", env=env, cwd=scratch / "sub"))
    assert not (scratch.home / "planted").exists()
