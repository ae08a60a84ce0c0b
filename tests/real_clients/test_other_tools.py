"""The real filesystem server behind real clients, and a client's own rules on our tools. All of it is harmless."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.hooked import RECORDED

TOKEN = "zq81Kx0Lr55mPw29Tb7Vd3Hs"


def add_filesystem_server(scratch, client):
    program = Path(os.environ.get("CLIENTS_NPM_PREFIX", ""), "node_modules/.bin/mcp-server-filesystem")
    command, arguments = shutil.which("node") or "node", [str(program), str(scratch.root)]
    if client == "codex":
        text = (
            f"[mcp_servers.files]\ncommand = {json.dumps(command)}\nargs = {json.dumps(arguments)}\nrequired = true\n"
        )
        scratch.write(".codex/config.toml", text + 'default_tools_approval_mode = "approve"\n')
    elif client in ("opencode", "kilo"):
        server = {"type": "local", "command": [command, *arguments]}
        scratch.write(f"{client}.json", json.dumps({"mcp": {"files": server}}))
    else:
        cline = scratch.home / ".cline/data/settings/cline_mcp_settings.json"
        path = {"claude": ".mcp.json", "gemini": ".gemini/settings.json", "cline": cline}[client]
        scratch.write(path, json.dumps({"mcpServers": {"files": {"command": command, "args": arguments}}}))


@pytest.mark.parametrize("client", RECORDED)
def test_the_filesystem_server_is_guarded_masked_logged_and_undone(scratch, drive, client):
    scratch.commit({".gitignore": ".env\nlogs/\n", "notes.txt": "alpha\n"})
    scratch.write(".env", f"API_TOKEN={TOKEN}\n")
    scratch.write("logs/app.log", f"started with {TOKEN}\n")
    scratch.write("draft.txt", "unsaved\n")
    scratch.configure({"rules": [{"deny": "mcp__files__create_*", "reason": "No new folders."}]})
    add_filesystem_server(scratch, client)
    assert scratch.cli("init", "--yes", "--client", client).returncode == 0
    calls = [
        ("read_text_file", {"path": str(scratch / "logs/app.log")}),
        ("write_file", {"path": str(scratch / "draft.txt"), "content": "overwritten\n"}),
        ("write_file", {"path": str(scratch / ".env"), "content": "A=1\n"}),
        ("move_file", {"source": str(scratch / ".env"), "destination": str(scratch / "moved")}),
        ("create_directory", {"path": str(scratch / "made")}),
    ]
    seen = drive(client, scratch, [{"mcp": f"files/{tool}", "input": given} for tool, given in calls])
    assert (scratch / ".env").read_text() == f"API_TOKEN={TOKEN}\n"
    assert not (scratch / "moved").exists() and not (scratch / "made").exists()
    # Cline masks nothing, and its run ends at the first refusal.
    if client != "cline":
        assert "Protected file" in seen[2] and "No new folders." in seen[4]
        assert "started with [masked: API_TOKEN]" in seen[0] and TOKEN not in seen.everything
    verdicts = [record["verdict"] for record in scratch.logged() if "files" in record["tool"]]
    assert verdicts == ["allow"] * 2 + ["deny"] * (1 if client == "cline" else 3)
    assert (scratch / "draft.txt").read_text() == "overwritten\n"
    assert scratch.cli("undo", "--yes").returncode == 0
    assert (scratch / "draft.txt").read_text() == "unsaved\n"


@pytest.mark.parametrize("client", ["claude", "codex", "gemini", "opencode", "kilo"])
def test_our_tools_obey_the_rules_of_the_client_that_calls_them(scratch, drive, client):
    scratch.commit({"notes.txt": "alpha\n"})
    as_opencode = (f"{client}.json", {"permission": {"bash": {"touch forbidden": "deny"}}})
    path, rules = {
        "claude": (".claude/settings.json", {"permissions": {"deny": ["Bash(touch forbidden)"]}}),
        "codex": (".codex/rules/mine.rules", 'prefix_rule(pattern=["touch", "forbidden"], decision="forbidden")'),
        "gemini": (".gemini/settings.json", {"tools": {"exclude": ["run_shell_command(touch forbidden)"]}}),
    }.get(client, as_opencode)
    scratch.write(path, rules if isinstance(rules, str) else json.dumps(rules))
    done = scratch.cli("init", "--yes", "--exclusive", "--client", client)
    assert done.returncode == 0, done.stdout + done.stderr
    calls = [{"mcp": "mcp-augment/safe_bash", "input": {"command": f"touch {name}"}} for name in ("forbidden", "fine")]
    seen = drive(client, scratch, calls)
    assert "own rule" in seen[0] and not (scratch / "forbidden").exists() and (scratch / "fine").exists()
