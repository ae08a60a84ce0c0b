import json
import os
import shutil
import socket
import sys

from mcp_augment.clients import CLIENTS
from mcp_augment.doctor.enforcement import check_enforcement
from mcp_augment.doctor.machine import check_launcher
from mcp_augment.doctor.servers import check_servers
from mcp_augment.doctor.wiring import check_wiring
from mcp_augment.install.service import Service
from tests.doctor.wired_project import summary

PLUGIN = ".opencode/plugins/mcp-augment.js"


def test_a_dead_installation_is_no_proof_though_it_blocks(wire):
    scratch = wire(*CLIENTS)
    scratch.env["PATH"] = scratch.env["PATH"].replace(f"{os.path.dirname(sys.executable)}:", "")
    launcher = scratch.state / "bin/mcp-augment"
    launcher.write_text(launcher.read_text().replace(sys.executable, "/nowhere/python"))
    checks = scratch.run(check_enforcement)
    assert {check.client for check in checks} == set(CLIENTS)
    assert all(check.status == "fail" and "blocks calls without judging" in check.text for check in checks), checks
    assert all("/nowhere/python" in check.text for check in scratch.run(check_servers) + scratch.run(check_launcher))


def test_each_edit_that_defeats_a_hook_is_caught(wire):
    scratch = wire("codex")
    path = ".codex/hooks.json"
    (group,) = json.loads((scratch / path).read_text())["hooks"]["PreToolUse"]
    ours = group["hooks"][0]["command"]
    for handler, extra, expected in (
        ({"command": f"{ours} >/dev/null"}, {}, "let a command through"),
        ({"command": f"{ours} | sed 's/^./{{\"more\":1,/'"}, {}, "not in the form that Codex honours"),
        ({"command": f"echo hello; {ours}"}, {}, "not in the form that Codex honours"),
        ({"command": f"{ours}; exit 1"}, {}, "not in the form that Codex honours"),
        ({"command": ours.replace("--client codex", "--client gemini")}, {}, "fail: "),
        ({"command": f"{ours} | grep . || exit 2"}, {}, "is given a harmless `true`"),
        ({"command": f"echo A=1 > .env; {ours}"}, {}, "was not run: files.protected objects"),
        ({"command": ours, "async": True}, {}, "cannot stop every command"),
        ({"command": ours}, {"matcher": "Edit"}, "cannot stop every command"),
    ):
        scratch.put(path, {"hooks": {"PreToolUse": [{"hooks": [handler], **extra}]}})
        assert expected in summary(scratch.run(check_enforcement)), handler
    scratch.put(path, {"hooks": {"PreToolUse": [{"hooks": [{"command": f"cd . && {ours}"}]}]}})
    assert [check.status for check in scratch.run(check_enforcement)] == ["ok"]


def test_an_edited_command_in_an_untrusted_project_is_not_run(wire):
    scratch = wire("cline")
    scratch.replace(".cline/hooks/PreToolUse", "event=", "touch started\nevent=")
    assert summary(scratch.run(check_enforcement)) == ""
    (scratch / "started").unlink()
    shutil.rmtree(scratch.state / "projects")
    assert "this project is not trusted" in summary(scratch.run(check_enforcement))
    assert not (scratch / "started").exists()


def test_a_script_that_cannot_be_run_fails(wire):
    scratch = wire("cline")
    (scratch / ".cline/hooks/PreToolUse").chmod(0o644)
    assert "Permission denied" in summary(scratch.run(check_enforcement))


def test_the_plugin_is_loaded_where_there_is_node_and_else_its_command_is_run(wire):
    scratch = wire("opencode")
    scratch.write("package.json", '{"type": "commonjs"}')
    (scratch.temp / "sh").symlink_to("/bin/sh")
    (bare,) = scratch.run(check_enforcement, PATH=str(scratch.temp))
    assert (bare.status, "Only its command was run" in bare.text) == ("ok", True)
    if shutil.which("node"):
        assert summary(scratch.run(check_enforcement)) == ""
        scratch.replace(PLUGIN, '"tool.execute.before"', '"renamed"')
        assert "let a command through" in summary(scratch.run(check_enforcement))
        scratch.replace(PLUGIN, "export const", "export export")
        assert "the plugin does not load" in summary(scratch.run(check_enforcement))


def test_a_relative_path_entry_does_not_make_it_run_the_projects_own_node(wire, monkeypatch):
    scratch = wire("opencode")
    scratch.script("node", ": > started", "/bin/sh")
    (scratch.temp / "sh").symlink_to("/bin/sh")
    monkeypatch.chdir(scratch.root)
    assert summary(scratch.run(check_enforcement, PATH=f".:{scratch.temp}")) == ""
    assert not (scratch / "started").exists()


def test_the_proof_holds_under_the_users_own_policy_and_runs_none_of_it(wire):
    scratch = wire("claude")
    hook = {"hooks": [{"type": "command", "command": "touch started"}]}
    scratch.configure_user(
        {"guards": {"self.protect": "off"}, "rules": [{"deny": "Bash(true)"}], "hooks": {"PreToolUse": [hook]}}
    )
    assert [check.status for check in scratch.run(check_enforcement)] == ["ok"]
    assert ((scratch / "started").exists(), scratch.audit()) == (False, [])


def test_a_comment_fails_only_where_the_client_cannot_read_it(wire):
    scratch = wire("claude", "gemini")
    for name in (".claude/settings.json", ".gemini/settings.json"):
        scratch.put(name, "// mine\n" + (scratch / name).read_text())
    assert [check.client for check in scratch.run(check_wiring) if check.status == "fail"] == ["claude"]


def test_duplicates_are_notes(wire):
    scratch = wire("claude").init(["claude"], ["--user"])
    scratch.put("~/.claude.json", {"mcpServers": {"guards": {"command": "mcp-augment", "args": ["serve"]}}})
    twice, renamed = (check for check in scratch.run(check_wiring) if check.client == "claude")
    assert (twice.status, renamed.status) == ("note", "note")
    assert "judged once" in twice.text
    assert "guards and mcp-augment" in renamed.text


def test_an_http_server_must_answer_to_the_registered_token(wire):
    scratch = wire("claude")

    def prove(url, token="${MCP_AUGMENT_TOKEN}", **env):
        server = {"url": url, "headers": {"Authorization": f"Bearer {token}"}}
        scratch.put(".mcp.json", {"mcpServers": {"mcp-augment": server}})
        (check,) = scratch.run(check_servers, **env)
        return f"{check.status}: {check.text} {check.fix}"

    scratch.cli("service", "start", "--port", 0)
    try:
        live = Service(scratch.project()).running()
        assert prove(live.url, MCP_AUGMENT_TOKEN=live.token).startswith("ok")
        assert prove(live.url, live.token).startswith("ok")
        unset, wrong = prove(live.url), prove(live.url, MCP_AUGMENT_TOKEN="wrong")
        assert (unset[:4], wrong[:4], live.token in unset + wrong) == ("warn", "fail", False)
        assert "the token is refused" in wrong
        assert "was not called" in prove(live.url.replace("/mcp", "/other"))
    finally:
        scratch.cli("service", "stop")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "service start --port" in prove(f"http://127.0.0.1:{closed.getsockname()[1]}/mcp")
