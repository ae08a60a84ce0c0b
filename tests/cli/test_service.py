import json
import os
import re
import signal
import socket
import stat

import pytest

from mcp_augment.core import ConfigError
from mcp_augment.install.mcp_config import merge_entry
from mcp_augment.install.service import RunningServer
from tests.in_process import run_verb
from tests.scratch import is_alive, wait_until


@pytest.fixture
def stranger():
    """Another program's listening socket."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def start(scratch, stranger):
    def start(*arguments):
        return scratch.cli("service", "start", "--port", stranger, *arguments)

    yield start
    scratch.cli("service", "stop")


def pid_in(done):
    return int(re.search(r"process (\d+)", done.stdout)[1])


def test_start_takes_the_next_free_port_merges_the_config_and_is_repeatable(scratch, stranger, start, folder_served):
    scratch.commit({})
    scratch.write("mcp_config.json", '\ufeff{"mcpServers": {"other": {"command": "x"}}, "theme": "dark"}')
    scratch.write("json.py", "raise SystemExit('the project was imported')")
    first = start("--mcp-config")
    assert first.returncode == 0, first.stderr
    config = json.loads((scratch / "mcp_config.json").read_text())
    ours = config["mcpServers"].pop("mcp-augment")
    assert config == {"mcpServers": {"other": {"command": "x"}}, "theme": "dark"}
    assert int(re.search(r":(\d+)/mcp", ours["url"])[1]) > stranger
    assert stat.S_IMODE((scratch / "mcp_config.json").stat().st_mode) == 0o600
    assert scratch.git("status", "--porcelain") == "?? json.py\n"
    token = ours["headers"]["Authorization"].removeprefix("Bearer ")
    assert token not in first.stdout
    assert folder_served(ours["url"], token) == str(scratch.root)

    second = start("--mcp-config")
    assert second.stdout.startswith("Reusing")
    assert pid_in(first) == pid_in(second) == pid_in(run_verb(scratch, "service", "status"))
    assert scratch.cli("service", "stop").stdout.startswith("Stopped")
    wait_until(lambda: not is_alive(pid_in(first)))
    assert run_verb(scratch, "service", "status").returncode == 1
    socket.create_connection(("127.0.0.1", stranger)).close()


def test_a_recorded_id_is_not_signalled_once_the_server_has_gone(scratch, start):
    pid = pid_in(start())
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(pid))
    record = next(scratch.state.glob("projects/*/service.json"))
    record.write_text(json.dumps(json.loads(record.read_text()) | {"pid": os.getpid()}))
    assert scratch.cli("service", "stop").stdout == "The server is not running.\n"


def test_the_token_goes_into_no_broken_or_tracked_file(scratch):
    server = RunningServer(pid=0, port=8200, token="the-token")
    scratch.write("mcp_config.json", "{broken")
    with pytest.raises(ConfigError, match="was left alone"):
        merge_entry(scratch.project(), server)
    assert (scratch / "mcp_config.json").read_text() == "{broken"
    scratch.commit({"mcp_config.json": "{}"})
    with pytest.raises(ConfigError, match="is tracked by git"):
        merge_entry(scratch.project(), server)
    assert (scratch / "mcp_config.json").read_text() == "{}"
