"""What `.ci/run` starts on each system. A copy of it runs, with stand-ins that only record their arguments."""

import shutil
import subprocess

import pytest

from tests.scratch import REPOSITORY


def started(scratch, system, user_id):
    log, folder = scratch.temp / "log", scratch / "bin"
    script = scratch.write(".ci/run", (REPOSITORY / ".ci/run").read_text())
    recorded = [f"bin/{name}" for name in ("brew", "apt-get", "sudo", "npm", "git", "shellcheck")]
    for name in (*recorded, "setup.sh", ".venv/bin/ruff", ".venv/bin/mypy", ".venv/bin/radon"):
        body = f'echo "${{0##*/}} $* [CI=$CI clients=$CLIENTS_NPM_PREFIX]" >> {log}; [ "${{0##*/}}" != npm ]'
        scratch.script(name, body, "/bin/sh")
    for name, output in {"uname": system, "id": user_id, "node": ""}.items():
        scratch.script(f"bin/{name}", f"echo {output}", "/bin/sh")
    for name in ("dirname", "mkdir", "env", "xargs"):
        (folder / name).symlink_to(shutil.which(name))
    env = {"PATH": str(folder), "CI": "true", "CLIENTS_NPM_PREFIX": "/clients"}
    done = subprocess.run(["/bin/bash", script], env=env, capture_output=True, check=False)
    return done.returncode, log.read_text().splitlines()


def test_on_a_mac_it_uses_homebrew_and_leaves_the_real_clients_out(scratch):
    status, lines = started(scratch, "Darwin", 501)
    assert status == 0
    assert lines[0].startswith("brew install") and "ripgrep" in lines[0] and "bubblewrap" not in lines[0]
    assert lines[1] == "setup.sh test --slow --cov --ignore tests/real_clients [CI= clients=]"
    assert {line.split()[0] for line in lines[2:]} >= {"ruff", "mypy", "radon", "git"}
    assert not [line for line in lines if line.startswith(("npm", "sudo", "apt-get"))]


@pytest.mark.parametrize(("user_id", "program"), [(0, "apt-get"), (1001, "sudo")])
def test_on_linux_it_uses_apt_as_root_and_stops_if_the_clients_cannot_be_installed(scratch, user_id, program):
    status, lines = started(scratch, "Linux", user_id)
    assert status == 1 and [line.split()[0] for line in lines] == [program, program, "npm"]
    assert "bubblewrap" in lines[1]
