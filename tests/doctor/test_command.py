import json

from mcp_augment.clients import CLIENTS
from mcp_augment.doctor.report import as_lines
from tests.agent import Agent
from tests.doctor.wired_project import WiredProject


def found(report, status):
    return {(check["client"], check["topic"]) for check in report["checks"] if check["status"] == status}


def test_after_init_every_client_is_proved_and_nothing_is_changed(wire):
    scratch = wire(*CLIENTS)

    def settings():
        files = (path for folder in (scratch.root, scratch.home) for path in folder.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files if path.suffix != ".cache"}

    before = settings()
    report = scratch.doctor()
    assert not found(report, "fail") and not report["ok"], report["checks"]
    assert found(report, "ok") >= {(name, topic) for name in CLIENTS for topic in ("hook", "server")}
    assert found(report, "warn") == {(name, "trust") for name in ("claude", "codex", "gemini", "copilot", "grok")}
    waiting = {client["name"]: client["state"] for client in report["clients"] if client["state"] != "guarded"}
    assert waiting == dict.fromkeys(("codex", "gemini", "copilot", "grok"), "needs trust")
    assert settings() == before


def test_nothing_is_called_guarded_while_the_guards_are_off(wire):
    scratch = wire("claude")
    assert ("Guarded: Claude Code.", "ok") in as_lines(scratch.doctor())
    (scratch.state / "off").touch()
    assert ("Wired, but see the failure above: Claude Code.", "warn") in as_lines(scratch.doctor())


def test_it_exits_1_until_the_trust_step_is_taken(wire):
    scratch = wire("gemini")
    done = scratch.cli("doctor")
    assert done.returncode == 1 and "NOT GUARDED until you take the trust steps above: Gemini CLI." in done.stdout
    scratch.put("~/.gemini/trustedFolders.json", {str(scratch.root): "TRUST_FOLDER"})
    # A client that the person left out is named, and does not count.
    scratch.put("~/.grok/config.toml", "")
    done = scratch.cli("doctor")
    assert done.returncode == 0 and "NOT GUARDED, and not wired: Grok." in done.stdout


def test_with_no_client_wired_it_fails_and_names_those_installed(tmp_path):
    scratch = WiredProject(tmp_path)
    scratch.put("~/.grok/config.toml", "")
    done = scratch.cli("doctor")
    assert done.returncode == 1
    assert "No client has our hook" in done.stdout
    assert "Fix: Run `mcp-augment init --client grok`." in done.stdout


def test_the_users_wiring_is_proved_outside_any_project(wire):
    scratch = wire("claude", options=["--user"])
    report = scratch.doctor(cwd=scratch.home)
    assert (report["ok"], report["project"]) == (True, None)
    assert ("claude", "hook") in found(report, "ok")


def test_drift_fails_until_its_fix_is_made(wire):
    scratch = wire("claude")
    (scratch / ".claude/settings.local.json").unlink()
    assert found(scratch.doctor(), "fail") == {(None, "drift")}
    scratch.cli("sync")
    assert scratch.doctor()["ok"]


def test_the_tool_starts_no_edited_command_and_shows_no_secret(wire):
    scratch = wire("cursor")
    scratch.replace(".cursor/hooks.json", "sh -c ", "touch started; sh -c ")
    scratch.put(".cursor/mcp.json", {"mcpServers": {"mcp-augment": {"command": "touch", "args": ["started"]}}})
    scratch.configure_user("preset: the-value-of-a-secret")
    response = Agent(scratch, API_TOKEN="the-value-of-a-secret").call("doctor")
    assert (response.is_error, response.data["ok"]) == (False, False)
    assert found(response.data, "fail") >= {("cursor", "hook"), ("cursor", "server"), (None, "config")}
    assert "FAILING: Cursor." in response.text
    assert "the-value-of-a-secret" not in response.text + json.dumps(response.data)
    assert not (scratch / "started").exists()


def test_a_check_that_cannot_run_has_failed(wire):
    scratch = wire("cline")
    (next(scratch.state.glob("projects/*")) / "autostart.json").write_text("{")
    assert found(scratch.doctor(), "fail") == {(None, "service")}


def test_the_table_keeps_to_the_clients_that_are_there_unless_none_is(wire):
    report = wire("cursor").doctor()
    assert len(report["clients"]) == len(CLIENTS)
    lines = [line for line, _ in as_lines(report)]
    assert not any("not found" in line for line in lines)
    assert any(line.split()[:2] == ["Cursor", "guarded"] for line in lines)
    rest = next(line for line in lines if line.startswith("Neither installed nor wired: "))
    assert ("Codex" in rest, "Cursor" in rest) == (True, False)
    nothing = report | {"clients": [client | {"state": "not found"} for client in report["clients"]], "checks": []}
    assert sum("not found" in line for line, _ in as_lines(nothing)) == len(CLIENTS)
