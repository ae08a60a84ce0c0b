import json
import os
import plistlib
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from mcp_augment.install.service import InstalledService, Service
from mcp_augment.install.service_managers import Launchd, ServiceUnit, Systemd
from tests.cli.service_manager import read_unit
from tests.in_process import run_verb
from tests.scratch import REPOSITORY, Scratch, is_alive, wait_until

AWKWARD = """a b %h ${HOME} $X "q" 'r' \\n <&]]> @NAME@ é;"""


@pytest.fixture
def scratch(tmp_path):
    """Its PATH has no program of the machine's but bash, so the real managers are out of reach."""
    scratch = Scratch(tmp_path / AWKWARD, AWKWARD)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bash").symlink_to(shutil.which("bash"))
    scratch.env["PATH"] = str(tmp_path / "bin")
    yield scratch
    scratch.cli("service", "stop")


def provide(scratch, program):
    script = Path(scratch.env["PATH"], program)
    command = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("service_manager.py")), program])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    (scratch.home / "manager").mkdir()


def verbs(scratch):
    """What the manager was told since the last look."""
    path = scratch.home / "manager/calls"
    told = [json.loads(line)[0] for line in path.read_text().splitlines()]
    path.write_text("")
    return [verb for verb in told if verb not in ("print", "reset-failed")]


def units(scratch):
    return [*scratch.home.glob("Library/LaunchAgents/*"), *scratch.home.glob(".config/systemd/user/*")]


def succeeds(scratch, *arguments, run=run_verb, **options):
    """A verb that itself starts the server needs `run=Scratch.cli`, or the server would be this process's child."""
    done = run(scratch, "service", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def running(scratch):
    return Service(scratch.project()).running()


@pytest.mark.parametrize(
    ("program", "installing", "stopping", "starting", "removing"),
    [
        ("systemctl", ["daemon-reload", "enable", "start"], "stop", "start", ["stop", "disable", "daemon-reload"]),
        ("launchctl", ["enable", "bootstrap"], "bootout", "bootstrap", ["bootout"]),
    ],
)
def test_the_installed_service_serves_and_obeys_the_other_verbs(
    scratch, program, installing, stopping, starting, removing, folder_served
):
    provide(scratch, program)
    token = "the-token-of-this-test"
    succeeds(scratch, "install", "--port", 0, env={"MCP_AUGMENT_TOKEN": token, "API_KEY": "another-secret"})
    assert verbs(scratch) == installing
    (unit,), first = units(scratch), running(scratch)
    assert not re.search(f"{token}|another-secret", unit.read_text())
    assert first.pid == int((scratch.home / "manager/job").read_text())
    assert folder_served(first.url, token) == str(scratch.root)
    assert f"at each login, on port {first.port}" in succeeds(scratch, "status")

    succeeds(scratch, "install")
    assert running(scratch) == first
    verbs(scratch)
    assert "the installed service has port" in scratch.cli("service", "start", "--port", 1).stderr
    succeeds(scratch, "stop")
    assert (verbs(scratch), running(scratch)) == ([stopping], None)
    succeeds(scratch, "start")
    second = running(scratch)
    assert (verbs(scratch), second.url, second.token) == ([starting], first.url, token)

    succeeds(scratch, "uninstall")
    wait_until(lambda: not is_alive(second.pid))
    assert (verbs(scratch), units(scratch)) == (removing, [])
    assert succeeds(scratch, "uninstall").startswith("No service")


def test_install_takes_over_a_started_server_and_gives_it_back_if_it_fails(scratch):
    provide(scratch, "systemctl")
    succeeds(scratch, "start", "--port", 0, run=Scratch.cli, env={"MCP_AUGMENT_TOKEN": "given-at-the-start"})
    by_hand = running(scratch)
    for verb, is_untouched in (("all", True), ("start", False)):
        (scratch.home / "manager/refuse").write_text(verb)
        done = scratch.cli("service", "install")
        assert (done.returncode, done.stderr.count("\n"), units(scratch)) == (1, 1, [])
        assert "Failed to connect to bus" in done.stderr
        assert (running(scratch)[1:], running(scratch).pid == by_hand.pid) == (by_hand[1:], is_untouched)
    (scratch.home / "manager/refuse").unlink()
    succeeds(scratch, "install")
    assert running(scratch) == by_hand._replace(pid=int((scratch.home / "manager/job").read_text()))

    command, environment = read_unit(units(scratch)[0])
    assert subprocess.run(command, env=environment, timeout=60, check=False).returncode == 0, "a second copy gives way"
    (scratch.home / "manager/refuse").write_text("all")
    succeeds(scratch, "uninstall")
    assert (running(scratch), units(scratch)) == (None, [])


def test_a_stop_is_a_clean_exit_and_a_taken_port_is_a_failure(scratch, folder_served):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        port = stranger.getsockname()[1]
        assert scratch.cli("service", "run", "--port", port).returncode == 1
        assert f"port {port} is in use" in Path(Service(scratch.project()).log).read_text()
    command = [sys.executable, "-P", "-m", "mcp_augment", "service", "run", "--port", str(port)]
    with subprocess.Popen(command, env=scratch.env, cwd=scratch.root) as server:
        try:
            live = wait_until(lambda: running(scratch))
            folder_served(live.url, live.token)
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.wait(20) == 0


def test_a_stopped_service_keeps_its_port_from_other_projects(scratch):
    provide(scratch, "systemctl")
    other = scratch.project()._replace(root=str(scratch.temp))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    Service(other).record_installed(InstalledService(Systemd(other), port))
    assert "another project" in scratch.cli("service", "install", "--port", port).stderr
    with Service(scratch.project()).listen_from(port) as listener:
        assert listener.getsockname()[1] > port


def test_what_cannot_be_installed_is_refused_before_anything_is_written(scratch):
    assert "neither launchctl nor systemctl" in scratch.cli("service", "install").stderr
    provide(scratch, "systemctl")
    for verb in ("install", "uninstall"):
        assert "is for the user" in scratch.cli("service", verb, env={"MCP_AUGMENT_AGENT": "1"}).stderr
    (scratch / "two\nlines").mkdir()
    assert "control character" in scratch.cli("service", "install", "--port", 0, "--project", "two\nlines").stderr
    assert (units(scratch), list((scratch.home / "manager").iterdir())) == ([], [])


UNIT = ServiceUnit([f"/{AWKWARD}/launcher", "--project", f"/{AWKWARD}\\"], {"PATH": f"/{AWKWARD}"}, f"/{AWKWARD}.log")


def test_the_plist_is_valid_and_restarts_after_a_crash_only(scratch):
    manager = Launchd(scratch.project())
    job = plistlib.loads(manager.render(UNIT).encode())
    assert (job["ProgramArguments"], job["EnvironmentVariables"], job["StandardErrorPath"]) == UNIT
    assert (job["Label"], job["RunAtLoad"]) == (Path(manager.path).stem, True)
    assert job["KeepAlive"] == {"SuccessfulExit": False}


def test_systemd_accepts_the_unit_and_reads_its_values_as_text(scratch, tmp_path):
    if not shutil.which("systemd-analyze"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("systemd-analyze is not installed")
    manager = Systemd(scratch.project())
    (tmp_path / manager.name).write_text(manager.render(UNIT))

    def verify(**env):
        env |= {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
        command = [shutil.which("systemd-analyze"), "--user", "verify", tmp_path / manager.name]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, check=False)

    done = verify()
    assert (done.returncode, [line for line in done.stderr.splitlines() if manager.name in line]) == (0, [])
    parsed = verify(SYSTEMD_LOG_LEVEL="debug").stdout
    assert f"Environment: PATH=/{AWKWARD}\n" in parsed
    # systemd prints the command in a shell's quoting, and turns `$$` into `$` only when it runs it.
    words = shlex.split(re.search(r"Command Line: (.*)", parsed)[1])
    assert [word.replace("\\$\\$", "$") for word in words] == ["/bin/sh", *UNIT.command]
    assert "\nRestart=on-failure\n" in manager.render(UNIT)


def test_the_wheel_carries_the_templates():
    wheel = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert wheel["force-include"]["launchd"] == "mcp_augment/service_templates"
