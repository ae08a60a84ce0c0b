"""A client is one module in `clients/` and one line in the registry."""

import ast
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mcp_augment
from mcp_augment import clients

PACKAGE = Path(mcp_augment.__file__).parent
TOY = """
from mcp_augment.clients import tools, wiring
from mcp_augment.clients.client import BEFORE, Client, ClientReply, Event
from mcp_augment.clients.records import ToolSwitch, TrustReport

def decode(payload, registered_for):
    calls = tools.calls_of({"run": ("Bash", {})}, payload["tool"], payload["with"], ".")
    return Event(BEFORE, payload["chat"], payload["tool"], payload["with"], calls)

def entries(setup):
    path = f"{wiring.base_folder(setup)}/.toy/toy.json"
    yield wiring.server_entry(path, wiring.stdio_server(setup))
    yield from wiring.exclusive_entries(CLIENT, setup, path)
    yield from wiring.nested_hooks(
        CLIENT, setup, path, lambda event: {"command": wiring.hook_command("toy", event, setup, wiring.EXIT_2)}
    )

CLIENT = Client(
    "toy", "Toy", "",
    programs=("toy",),
    folders=(".toy",),
    settings_endings=(".toy/toy.json",),
    settings_folders=(".toy",),
    events={BEFORE: ("before",)},
    context_events=(),
    blocked_events=(BEFORE,),
    decode=decode,
    encode=lambda event, outcome: ClientReply.of_json({"stop": outcome.reason}),
    entries=entries,
    shell_event=lambda command, folder: {"chat": "doctor", "tool": "run", "with": {"command": command}},
    check_trust=lambda project, hooks: [TrustReport("note", "Toy trusts every folder.")],
    off_switches=('"safety":false',),
    tool_switches=(ToolSwitch("item", ("without",), "run"),),
)
"""


def test_a_new_client_is_wired_guarded_and_checked(scratch, tmp_path_factory):
    copy = shutil.copytree(PACKAGE, tmp_path_factory.mktemp("source") / "mcp_augment")
    (copy / "clients/toy.py").write_text(TOY)
    registry = copy / "clients/__init__.py"
    registry.write_text(registry.read_text().replace('CLIENTS = tuple("', 'CLIENTS = tuple("toy '))

    def run(*argv, stdin=""):
        env = scratch.env | {"PYTHONPATH": str(copy.parent)}
        done = subprocess.run(argv, input=stdin, cwd=scratch.root, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "mcp_augment", "init", "--client", "toy", "--exclusive", "--yes")
    settings = json.loads((scratch / ".toy/toy.json").read_text())
    assert settings["without"] == ["run"]

    def judge(tool, **given):
        command = settings["hooks"]["before"][0]["hooks"][0]["command"]
        return run("sh", "-c", command, stdin=json.dumps({"chat": "1", "tool": tool, "with": given}))

    assert judge("run", command="ls") == ""
    assert "Guard:" in json.loads(judge("run", command="echo A=1 > .env"))["stop"]
    for change, is_refused in (({"theme": "dark"}, False), ({"safety": False}, True), ({"without": []}, True)):
        reply = judge("Write", file_path=".toy/toy.json", content=json.dumps(settings | change))
        assert ("self.protect" in reply) == is_refused

    report = json.loads(run(sys.executable, "-m", "mcp_augment", "doctor", "--json"))
    assert {each["name"]: each["state"] for each in report["clients"]}["toy"] == "guarded"
    assert "Toy trusts every folder." in [check["text"] for check in report["checks"]]


def test_adapters_do_not_look_at_their_own_process():
    for path in (PACKAGE / "clients").glob("*.py"):
        used = {node.attr for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Attribute)}
        assert used.isdisjoint({"environ", "getenv", "getcwd"}), path.name


@pytest.mark.parametrize("name", ["claude", "cursor", "copilot", "grok", "devin"])
def test_an_event_through_claude_codes_file_has_one_sender(name):
    payload = clients.load(name).shell_event("true", "/project")
    if name not in ("claude", "devin"):
        payload |= {"toolName": "bash"}
    assert clients.sender("claude", payload).name == name
    assert sum(client.sent(payload) for client in clients.load_all()) == (name != "claude")


@pytest.mark.parametrize(("hook_folder", "expected"), [("/project/src", "."), ("/elsewhere", "/project")])
def test_clines_calls_run_in_its_workspace_wherever_the_hook_starts(hook_folder, expected):
    cline = clients.load("cline")
    event = clients.read_event(cline, cline.shell_event("true", "/project"), "PreToolUse", {}, hook_folder)
    assert [call.cwd for call in event.calls] == [expected]
