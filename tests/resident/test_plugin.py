"""The plugin of OpenCode and Kilo, run by node. The commands in its events are only judged."""

import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from mcp_augment.clients.records import Setup
from mcp_augment.system import resident_control
from tests.hooked import Hooked
from tests.resident.residents import file_of, in_background, parents, record_parent
from tests.scratch import Scratch, is_alive, prints, wait_until

NODE = shutil.which("node")
pytestmark = pytest.mark.skipif(not NODE, reason="node is not installed")
CLIENT = """
import { readFileSync } from "node:fs";
import { McpAugment } from "./plugin.mjs";
const toasts = [];
const client = { tui: { showToast: async ({ body }) => toasts.push(body.message) } };
const handlers = await McpAugment({ directory: process.argv[2], client });
const output = { args: { command: readFileSync(0, "utf8") } };
const call = handlers["tool.execute.before"]({ tool: "bash", sessionID: "s" }, output);
const refusal = await call.then(() => "", (error) => error.message);
console.log(JSON.stringify({ refusal, command: output.args.command, toast: toasts[0] }));
"""


class Plugin:
    """The first `sh` on its PATH notes each command that it spawns."""

    def __init__(self, scratch):
        self.scratch, self.hooked, self.folder = scratch, Hooked(scratch, "opencode"), scratch.base / "client"
        scratch.configure_user({"rules": [{"deny": "Bash(ls secret)"}]})
        *_, entry = self.hooked.client.entries(Setup(scratch.project()))
        self.folder.mkdir()
        (self.folder / "plugin.mjs").write_text(entry.value)
        (self.folder / "client.mjs").write_text(CLIENT)
        (self.folder / "sh").write_text(
            '#!/bin/sh\ncase $2 in *--client*) echo "ran=$MCP_AUGMENT_HOOKS_RAN" >>"${0%/*}/spawned" ;; esac\n'
            'exec /bin/sh "$@"\n'
        )
        (self.folder / "sh").chmod(0o755)

    def call(self, command, *, umask=-1, **env):
        (self.folder / "spawned").write_text("")
        done = subprocess.run(
            [NODE, self.folder / "client.mjs", self.scratch.root],
            input=command,
            cwd=self.folder,
            env=self.scratch.env | {"PATH": f"{self.folder}:/usr/bin:/bin"} | env,
            umask=umask,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) | {"spawned": (self.folder / "spawned").read_text().split()}

    def spawns_to_refuse(self, **options):
        result = self.call("ls secret", **options)
        assert "Guard: rule" in result["refusal"]
        return result["spawned"]


@pytest.fixture
def plugin(scratch, with_resident):
    return Plugin(scratch)


def test_where_we_were_never_set_up_the_first_call_shows_a_toast(scratch):
    plugin = Plugin(scratch)
    shutil.rmtree(scratch.state)
    first, second = plugin.call("ls"), plugin.call("ls")
    assert (first["refusal"], second["refusal"]) == ("", "")
    assert "unguarded" in first["toast"] and "toast" not in second


def test_the_first_call_starts_the_resident_and_the_next_spawn_nothing(scratch, plugin):
    record_parent(scratch, 'echo "$GREETING $PWD ${PATH%%:*}" > seen')
    assert plugin.spawns_to_refuse() == ["ran="]
    pid = scratch.resident()
    assert plugin.spawns_to_refuse() == []
    assert plugin.call("ls", GREETING="a=é") == {"refusal": "", "command": "ls", "spawned": []}
    assert parents(scratch)[1:] == [pid, pid]
    assert (scratch / "seen").read_text() == f"a=é {scratch.root} {scratch.state}/bin\n"


def test_a_long_call_is_rewritten_after_a_hook_that_outlasts_the_silence(scratch, plugin):
    scratch.hook("PreToolUse", "sleep 3.5; " + prints({"modifiedInput": {"command": "echo é=ÿ!"}}))
    plugin.hooked.start_resident()
    assert plugin.call("echo " + "é" * 40_000) == {"refusal": "", "command": "echo é=ÿ!", "spawned": []}


def test_the_switch_is_honoured(scratch, plugin):
    record_parent(scratch)
    pid = plugin.hooked.start_resident()
    assert plugin.spawns_to_refuse(MCP_AUGMENT_RESIDENT="0") == ["ran="] and pid not in parents(scratch)


def test_the_launchers_folders_count_unless_the_client_has_its_own(scratch, with_resident):
    scratch.env["XDG_STATE_HOME"] = str(scratch.base / "state")
    plugin, other = Plugin(scratch), {"XDG_STATE_HOME": str(scratch.base / "other")}
    plugin.hooked.start_resident()
    assert plugin.spawns_to_refuse(XDG_STATE_HOME="") == []
    try:
        assert plugin.spawns_to_refuse(**other) == ["ran="]
        assert resident_control.status(resident_control.resident_stem(other))
        assert plugin.spawns_to_refuse(**other) == []
    finally:
        resident_control.stop_all(other)
    logs = [scratch.base / name / "mcp-augment/audit.jsonl" for name in ("state", "other")]
    assert [log.read_text().count('"deny"') > 0 for log in logs] == [True, True] and not scratch.audit()


def test_a_socket_under_a_long_home_is_reached(tmp_path):
    scratch = Scratch(tmp_path / ("long" * 30))
    del scratch.env["MCP_AUGMENT_RESIDENT"]
    plugin = Plugin(scratch)
    try:
        plugin.hooked.start_resident()
        assert plugin.spawns_to_refuse() == ([] if os.path.isdir("/proc/self/fd") else ["ran="])
    finally:
        resident_control.stop_all(scratch.env)


@pytest.mark.parametrize("fault", ["open folder", "open socket", "another's socket", "old launcher"])
def test_a_resident_that_is_in_doubt_is_not_asked(scratch, plugin, fault):
    plugin.hooked.start_resident()
    path, launcher = file_of(scratch, ".sock"), Path(scratch.project().launcher)
    if fault == "old launcher":
        launcher.write_text(launcher.read_text().replace("# For plugins", "#"))
    elif fault == "another's socket":
        os.chown(path, 12345, -1) if os.geteuid() == 0 else pytest.skip("only root can give a file away")
    else:
        (path.parent if fault == "open folder" else path).chmod(0o770)
    assert plugin.spawns_to_refuse() == ["ran="]


def test_a_client_that_is_turned_away_runs_the_command(scratch, plugin):
    pid = plugin.hooked.start_resident()
    assert plugin.spawns_to_refuse(umask=0o037) == ["ran="] and scratch.resident() == pid


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_silent_resident_is_replaced(scratch, plugin, number):
    os.kill(pid := plugin.hooked.start_resident(), number)
    wait_until(lambda: number == signal.SIGSTOP or not is_alive(pid))
    assert plugin.spawns_to_refuse() == ["ran="] and not is_alive(pid)
    assert scratch.resident() and plugin.spawns_to_refuse() == []


def test_one_that_is_killed_mid_request_says_that_hooks_ran_twice(scratch, plugin):
    record_parent(scratch, "[ -e killed ] || { touch killed; kill -9 $PPID; }")
    plugin.hooked.start_resident()
    result = plugin.call("ls secret")
    assert result["spawned"] == ["ran=1"] and "may have run twice" in result["refusal"]


@pytest.mark.parametrize("reply", [b"", b".=0 0\n", b"=0 2\n{}", b"=\xff"])
def test_a_reply_that_is_cut_short_is_no_yes(scratch, plugin, reply, monkeypatch):
    path = file_of(scratch, ".sock")
    path.parent.mkdir(mode=0o700)
    monkeypatch.chdir(path.parent)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path.name)
        path.chmod(0o600)
        listener.listen()
        listener.settimeout(20)
        spawned = in_background(plugin.spawns_to_refuse)
        with listener.accept()[0] as connection:
            listener.close()
            request = connection.recv(1 << 20)
            connection.sendall(reply)
    assert spawned.result() == ["ran="] and b"\0--client\0opencode\0--event\0PreToolUse\0" in request


def test_an_empty_launcher_refuses_although_a_resident_is_running(scratch, plugin):
    plugin.hooked.start_resident()
    Path(scratch.project().launcher).write_text("")
    assert "mcp-augment sync" in plugin.call("ls")["refusal"]
