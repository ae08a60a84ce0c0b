"""Each request is judged with what it brings, and with the files as they are now."""

import json
import os
import shutil
import sqlite3
import subprocess

import pytest

from tests.hooked import Hooked
from tests.resident.residents import in_background, is_guarding, parents, record_parent
from tests.scratch import Scratch, wait_until

KEYS = {"one": "q8Zr41LmXw7Tb2Kd", "two": "Hv63NpYs90CfJu5e"}


def shown(hooked, output, **options):
    payload = hooked.recorded("after_shell")
    payload["tool_response"]["stdout"] = output
    reply = json.loads(hooked.send(payload, "PostToolUse", **options).stdout or "{}")
    return reply.get("hookSpecificOutput", {}).get("updatedToolOutput", {"stdout": output})["stdout"]


def test_two_projects_never_mix(scratch, hooked):
    projects = {}
    for name in KEYS:
        project = Scratch(scratch.base, name)
        project.env = scratch.env
        project.script("bin/greet", f"echo {name} $WHO $PWD $PPID >&2; exit 2")
        project.write(".env", f"API_KEY={KEYS[name]}\n")
        project.hook("PreToolUse", "exec greet")
        projects[name] = Hooked(project, "claude"), {"PATH": f"{project / 'bin'}:/usr/bin:/bin"}
    projects["one"][0].shell("ls", env=projects["one"][1] | {"WHO": "first", "MY_TOKEN": "Zk29fLq83MxP04sd"})
    pid = scratch.resident()
    for name, (each, env) in [*projects.items()] * 2:
        assert f"{name} {each.scratch.root} {pid}" in each.refusal(each.shell("ls", env=env))
        masked = shown(each, " ".join([*KEYS.values(), "Zk29fLq83MxP04sd"]), env=env)
        assert [key in masked for key in KEYS.values()] == [other != name for other in KEYS]
        assert "Zk29fLq83MxP04sd" in masked


def test_a_change_counts_from_the_very_next_call(scratch, hooked):
    scratch.configure({})
    pid = hooked.start_resident()
    assert is_guarding(hooked) and shown(hooked, KEYS["one"]) == KEYS["one"]

    scratch.write("deep/er/.env", f"API_KEY={KEYS['one']}\n")
    assert shown(hooked, KEYS["one"]) == "[masked: API_KEY]"
    scratch.write("deep/er/.env", f"API_KEY={KEYS['two']}\n")
    assert shown(hooked, KEYS["two"]) == "[masked: API_KEY]"

    scratch.configure_user({"rules": [{"deny": "Bash(ls hidden)"}]})
    assert hooked.refusal(hooked.shell("ls hidden")) and not hooked.refusal(hooked.shell("ls secret"))
    scratch.configure({"rules": [{"deny": "Bash(pwd)"}]})
    assert hooked.refusal(hooked.shell("pwd"))
    (scratch.state / "off").touch()
    assert "GUARDS ARE OFF" in hooked.shell("pwd").stdout and not hooked.refusal(hooked.shell("pwd"))
    assert scratch.resident() == pid


def test_a_slow_hook_holds_up_nobody_else(scratch, hooked):
    record_parent(scratch, "! grep -q WAITS || until [ -e go ]; do sleep 0.05; done")
    pid = hooked.start_resident()
    slow = in_background(hooked.shell, "ls WAITS")
    wait_until(lambda: parents(scratch))
    assert is_guarding(hooked) and not slow.done()
    scratch.write("go")
    assert slow.result().stdout == "" and parents(scratch) == [pid] * 3


def test_a_hook_that_outlasts_the_relays_patience_is_waited_for(scratch, hooked):
    record_parent(scratch, "sleep 2.5")
    pid = hooked.start_resident()
    done = hooked.shell("ls", command=hooked.command().replace("--event", "--timeout 7 --event"))
    assert done.stdout == "" and parents(scratch) == [pid]


def test_the_agent_is_known_by_the_relays_parent(scratch, hooked):
    scratch.configure({"sessions": {"registry": {}}})
    hooked.start_resident()
    hooked.shell("ls")
    with sqlite3.connect(next(scratch.state.glob("repositories/*/sessions.sqlite3"))) as database:
        ((process,),) = database.execute("SELECT process FROM agents").fetchall()
    database.close()
    assert process.split()[0] == str(os.getpid())


def test_a_hook_gets_the_clients_umask(scratch, hooked):
    scratch.hook("PreToolUse", "umask >> umasks")
    hooked.shell("ls", command=f"umask 022; {hooked.command()}")
    pid = scratch.resident()
    hooked.shell("ls", command=f"umask 077; {hooked.command()}")
    assert (scratch / "umasks").read_text().split() == ["0022", "0077"] and scratch.resident() == pid


@pytest.mark.parametrize(
    "confine", ["unshare -rm", "unshare -rn", "unshare -rpf --mount-proc", "setpriv --nnp", "prlimit --fsize=9000000"]
)
def test_a_relay_in_a_sandbox_judges_inside_it(scratch, hooked, confine):
    if not shutil.which(confine.split()[0]) or subprocess.run([*confine.split(), "true"], check=False).returncode:
        pytest.skip(f"{confine} does not work here")
    record_parent(scratch)
    pid = hooked.start_resident()
    env = {"HOOK": hooked.command()}
    assert is_guarding(hooked, command=f'{confine} sh -c "$HOOK"', env=env)
    assert len(parents(scratch)) == 2 and pid not in parents(scratch) and scratch.resident() == pid
