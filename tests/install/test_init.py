import json
import os
import re
import shlex
import subprocess

import pytest

from mcp_augment.clients import CLIENTS
from mcp_augment.install import writing
from mcp_augment.install.wired import drift, wired
from tests.scratch import CONFIG

ALL = " ".join(CLIENTS)
LOCK = ".mcp-augment/lock.json"


def test_the_registered_hook_refuses_a_protected_file(machine):
    machine.init("claude")
    (group,) = machine.data(".claude/settings.json")["hooks"]["PreToolUse"]
    machine.write(".env", "A=1\n")
    call = {"tool_name": "Write", "tool_input": {"file_path": str(machine / ".env"), "content": ""}}
    event = json.dumps({"hook_event_name": "PreToolUse", "cwd": str(machine.root), "session_id": "s", **call})
    command = ["sh", "-c", group["hooks"][0]["command"]]
    done = subprocess.run(command, input=event, cwd=machine.root, env=machine.env, capture_output=True, text=True)
    assert json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert machine.policy().trust == "trusted"


@pytest.mark.parametrize("options", ["", "--exclusive", "--http", "--user", "--user --exclusive"])
def test_twice_changes_nothing_and_uninstall_leaves_nothing(machine, options):
    machine.commit({})
    (machine.home / ".config").mkdir()
    before, scope = machine.files(), "--user" * ("--user" in options)
    machine.init(ALL, options)
    assert [each.client.name for each in wired(machine.project())] == list(CLIENTS)
    assert drift(machine.project(), machine.policy()) == []
    once = machine.files(times=True)
    for line in (f"init {options}", f"init {scope}", f"sync {scope}", f"sync --check {scope}"):
        machine.ok(line)
        assert machine.files(times=True) == once
    machine.ok(f"uninstall --yes {scope}")
    assert machine.files() == before
    assert wired(machine.project()) == []


def test_installed_clients_are_found_by_program_or_folder(machine):
    assert "--client: claude, codex, gemini" in machine.refuses("init --yes")
    machine.script(machine.programs / "codex", "")
    (machine.home / ".cursor").mkdir()
    machine.ok("init --yes")
    assert "clients: [codex, cursor]\n" in (machine / CONFIG).read_text()


@pytest.mark.parametrize(("flags", "answer", "code"), [("--dry-run --http", None, 0), ("", None, 1), ("", "n\n", 1)])
def test_without_a_yes_the_plan_is_shown_and_nothing_is_written(machine, flags, answer, code):
    before = machine.files(times=True)
    done = machine.run(f"init --client claude {flags}", answer=answer)
    assert (done.returncode, machine.files(times=True)) == (code, before)
    assert all(name in done.stdout for name in (CONFIG, ".mcp.json", ".claude/settings.json", "launcher"))


def test_a_yes_at_the_terminal_wires_and_gives_the_trust_steps(machine):
    assert "/hooks" in machine.ok("init --client codex", answer="y\n")
    assert machine.data(".codex/config.toml")["mcp_servers"]["mcp-augment"]["required"] is False


@pytest.mark.parametrize("line", ["init --yes --client codex", "uninstall --yes", "sync --force"])
def test_an_agent_is_refused(machine, line):
    machine.init("claude")
    assert "is for the user" in machine.refuses(line, MCP_AUGMENT_AGENT="1")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("init --yes --client aider", r"neither MCP nor hooks(.|\n)*http://127.0.0.1:8200/mcp"),
        ("init --yes --client claude --user --http", "guards one project"),
        ("init --yes --client clod", "claude"),
        ("sync", "run `mcp-augment init`"),
        ("sync --check", "run `mcp-augment init`"),
        ("sync --user", "run `mcp-augment init --user`"),
    ],
)
def test_what_cannot_be_done_is_explained(machine, line, said):
    assert re.search(said, machine.refuses(line))


def test_an_untrusted_config_is_shown_before_it_is_trusted(machine):
    machine.configure("hooks:\n  Stop: [{hooks: [{type: command, command: echo surprise}]}]\n", trust=False)
    assert "echo surprise" in machine.refuses("init --client claude")
    assert machine.policy().trust == "untrusted"
    machine.init("claude")
    assert machine.policy().trust == "trusted"
    assert "Stop" in machine.data(".claude/settings.json")["hooks"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# only this", "# only this\nclients: [codex]\n"),
        ("\ufeffpreset:   strict # why\r\n", "\ufeffpreset:   strict # why\r\nclients: [codex]\r\n"),
        ("clients: [grok]  # ours\n", "clients: [grok, codex]  # ours\n"),
        ("clients:\n  - grok # a\n# b\nversion: 1\n", "clients:\n  - grok # a\n  - codex\n# b\nversion: 1\n"),
        ("clients: grok\n", "clients: [grok, codex]\n"),
        ("clients:\nversion: 1\n", "clients: [codex]\nversion: 1\n"),
        ('{"version": 1}', '{"clients": ["codex"], "version": 1}'),
    ],
)
def test_a_config_gains_the_client_and_keeps_the_rest(machine, before, after):
    machine.write(CONFIG, before)
    machine.init("codex")
    assert (machine / CONFIG).read_bytes().decode() == after
    assert machine.policy().trust == "trusted"


def test_imported_claude_hooks_stay_trusted(machine):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}
    machine.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    machine.configure("settings: {import_claude_hooks: true}\n", trust=False)
    machine.init("claude codex")
    assert (machine.policy().trust, [hook.label for hook in machine.policy().hooks]) == ("trusted", ["true"])
    assert "Stop" in machine.data(".codex/hooks.json")["hooks"]
    machine.ok("sync --check")


def test_user_works_from_the_home_folder(machine):
    done = machine.cli("init", "--user", "--yes", "--client", "gemini", cwd=machine.home)
    assert done.returncode == 0, done.stderr
    assert "--anywhere" in machine.data(machine.home / ".gemini/settings.json")["mcpServers"]["mcp-augment"]["args"]
    assert list(machine.root.iterdir()) == []


def test_the_token_goes_only_into_private_files_at_home(machine):
    servers = machine.write(machine.home / ".codeium/windsurf/mcp_config.json", "{}")
    servers.chmod(0o644)
    said = machine.init(ALL, "--http")
    (token_file,) = shlex.split(re.search(r'export MCP_AUGMENT_TOKEN="\$\(cat (.*)\)"', said)[1])
    token = (machine / token_file).read_bytes().strip()
    assert "service start --port" in said
    assert token.decode() not in said
    assert token in servers.read_bytes()
    for path in (path for path in machine.base.rglob("*") if path.is_file()):
        if path.is_relative_to(machine.root):
            assert token not in path.read_bytes()
            assert bytes(machine.base) not in path.read_bytes()
        elif token in path.read_bytes():
            assert path.stat().st_mode & 0o777 == 0o600
    machine.ok("uninstall --yes")
    assert (servers.read_text(), servers.stat().st_mode & 0o777) == ("{}", 0o644)


def test_one_home_entry_cannot_serve_two_http_servers(machine):
    machine.init("cline", "--http")
    assert str(machine.root) in machine.neighbour().refuses("init --yes --client cline --http")


@pytest.mark.parametrize("is_ignored", [False, True])
def test_the_personal_file_stays_out_of_git(machine, is_ignored):
    machine.commit({".gitignore": "*.local.json\n" * is_ignored})
    exclude = (machine / ".git/info/exclude").read_text()
    machine.init("claude")
    assert "settings.local" not in machine.git("status", "--porcelain", "-uall")
    assert ((machine / ".git/info/exclude").read_text() == exclude) == is_ignored


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        (".mcp.json", '{\n"a": }', "line 2"),
        (".mcp.json", "[]", "not an object"),
        (".mcp.json", '{"mcpServers": []}', "no object at mcpServers"),
        (".mcp.json/file", "", "not an ordinary file"),
        (".claude/settings.json", '{"hooks": {"PreToolUse": {}}}', "no list at hooks.PreToolUse"),
        (".codex/config.toml", "a = \n", "line 1"),
        (LOCK, "<<<<<<< HEAD", "damaged"),
        (LOCK, '{"version": 2}', "newer"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_nothing_is_written(machine, name, text, said):
    machine.write(name, text)
    assert re.search(
        f"{name.removesuffix('/file')}.*{said}", machine.refuses("init --yes --client claude --client codex")
    )


def test_a_symlink_is_followed_and_one_that_leaves_the_project_is_shown(machine):
    target = machine.write(machine.home / "dotfiles/mcp.json", "{}\n")
    (machine / ".mcp.json").symlink_to(target)
    assert f".mcp.json (a symlink to {target}, outside the project)" in machine.init("claude")
    assert (machine / ".mcp.json").is_symlink()
    assert "mcp-augment" in target.read_text()
    machine.ok("uninstall --yes")
    assert (machine / ".mcp.json").read_text() == "{}\n"


def test_two_clients_can_share_a_file(machine):
    machine.write("opencode.json", "{}\n")
    (machine / "kilo.json").symlink_to("opencode.json")
    machine.init("kilo opencode")
    machine.configure("clients: [opencode]")
    machine.ok("sync")
    assert "mcp-augment" in machine.data("opencode.json")["mcp"]
    machine.ok("uninstall --yes")
    assert (machine / "kilo.json").read_text() == "{}\n"


@pytest.mark.parametrize("cut_verb", ["init", "uninstall"])
def test_a_run_that_is_cut_short_is_finished_by_the_next(machine, monkeypatch, cut_verb):
    machine.write(".mcp.json", '{ "mcpServers": {"mcp-augment": {"command": "mine"}} }')
    machine.write("opencode.json", '{"permission": {"bash": "ask"}}')
    before, write = machine.files(), writing._write
    lines = {"init": "init --yes --exclusive --client claude --client opencode", "uninstall": "uninstall --yes"}
    for count in range(6):
        budget = iter(range(count))

        def cut_short(each, budget=budget):
            if next(budget, None) is None:
                raise KeyboardInterrupt
            write(each)

        for verb, line in lines.items():
            if verb == cut_verb:
                with monkeypatch.context() as patch:
                    patch.setattr(writing, "_write", cut_short)
                    assert machine.run(line).returncode == 130
            machine.ok(line)
            assert verb != "init" or machine.ok("sync --check")
        assert machine.files() == before
        os.unlink(machine / CONFIG)


def test_a_comment_that_makes_claude_code_skip_its_hooks_is_pointed_out(scratch):
    scratch.write(".claude/settings.json", '{\n  // mine\n  "model": "opus"\n}\n')
    assert "ignores the file" in scratch.cli("init", "--yes", "--client", "claude").stderr
