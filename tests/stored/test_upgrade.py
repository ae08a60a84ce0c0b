"""The first release is installed and used, then upgraded in place to the working tree, and must go on working.

All must work before any `init`, `sync` or `trust` is run after the upgrade. If this fails, keep the old entry point or
write a migration, and leave the test alone.
"""

import json
import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import mcp_augment
from mcp_augment.clients import CLIENTS
from mcp_augment.system.settings import parse_settings
from tests.doctor.wired_project import WiredProject
from tests.hooked import PAYLOADS, Hooked
from tests.install.conftest import Machine
from tests.scratch import CONFIG, REPOSITORY, Scratch
from tests.wire import LEGACY, MODERN, Wire

RELEASE = "cf14088"
RELEASED_CLIENTS = [name for name in CLIENTS if name != "devin"]
POLICY = """
rules:
  - {deny: "Bash(echo forbidden *)", reason: The trusted rule.}
hooks:
  PreToolUse:
    - matcher: Bash
      hooks: [{type: command, command: ./gate}]
"""
GATE = "if grep -q objectionable; then echo 'The trusted hook objects.' >&2; exit 2; fi"


def run(*argv, status=0, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, timeout=300, check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def check_out_release(folder):
    git = ["git", "-C", str(REPOSITORY)]
    if subprocess.run([*git, "cat-file", "-e", f"{RELEASE}^{{commit}}"], capture_output=True, check=False).returncode:
        is_ci = os.environ.get("CI") or os.environ.get("GITHUB_ACTIONS")
        (pytest.fail if is_ci else pytest.skip)(f"this clone lacks commit {RELEASE}; run `git fetch --unshallow`")
    folder.mkdir()
    run(*git, "archive", "--output", folder / "release.tar", RELEASE)
    run("tar", "-xf", "release.tar", cwd=folder)
    return folder


class Installation(Scratch):
    """A scratch project and home, with a virtual environment that borrows this one's dependencies."""

    def __init__(self, base):
        super().__init__(base)
        self.prefix = self.base / "venv"
        venv.create(self.prefix, symlinks=True)
        self.python = self.prefix / "bin/python"
        (self.site_packages,) = self.prefix.glob("lib/*/site-packages")
        self.env["PATH"] = f"{self.prefix}/bin:{os.environ['PATH']}"

    def install(self, source):
        wheels = self.base / f"wheel-of-{source.name}"
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", wheels, cwd=source, env=self.env)
        # While pip runs, it must not see the developer's own installation of the package.
        borrowed = self.site_packages / "dependencies.pth"
        borrowed.unlink(missing_ok=True)
        pip = [sys.executable, "-m", "pip", "--python", self.python, "--disable-pip-version-check"]
        run(*pip, "install", "--no-index", "--no-deps", "--force-reinstall", *wheels.glob("*.whl"), env=self.env)
        borrowed.write_text(sysconfig.get_path("purelib") + "\n")

    def run(self, *argv, **options):
        return run(*argv, cwd=self.root, env=self.env | {"CLAUDE_PROJECT_DIR": str(self.root)}, **options)

    def verb(self, *arguments):
        return self.run(self.prefix / "bin/mcp-augment", *arguments).stdout

    def event(self, name, command, call_id):
        recorded = json.loads((PAYLOADS / f"claude/{name}.json").read_text())
        return recorded | {"cwd": str(self.root), "tool_input": {"command": command}, "tool_use_id": call_id}

    def registered_hook(self, name, command, call_id="any"):
        """What the hook in Claude Code's settings says of a command. Nothing runs the command."""
        event = self.event(name, command, call_id)
        (group,) = json.loads((self / ".claude/settings.json").read_text())["hooks"][event["hook_event_name"]]
        stdout = self.run("sh", "-c", group["hooks"][0]["command"], input=json.dumps(event)).stdout
        return json.loads(stdout or "{}")

    def registered_server(self, protocol):
        entry = json.loads((self / ".mcp.json").read_text())["mcpServers"]["mcp-augment"]
        verb = entry["args"].index("serve")
        return Wire(self, protocol, *entry["args"][verb + 1 :], program=[entry["command"], *entry["args"][:verb]])

    def log(self):
        return [json.loads(line) for line in self.verb("log", "--json", "--limit", "1000").splitlines()]

    def wiring(self):
        names = (".mcp.json", ".claude/settings.json", CONFIG, ".mcp-augment/hooks/validate-bash-command.sh")
        return [(self / name).read_bytes() for name in names]


def assert_both_doors_enforce_the_policy(it, protocol):
    stopped = {
        "echo forbidden x": "The trusted rule.",
        "echo objectionable": "The trusted hook objects.",
        "echo x > .env": "BLOCKED",
    }
    assert it.registered_hook("before_shell", "echo fine") == {}
    with it.registered_server(protocol) as wire:
        assert wire.call("safe_bash", command="echo fine").text == "fine\n"
        for command, reason in stopped.items():
            result = wire.call("safe_bash", command=command)
            assert result.is_error and reason in result.text
            answer = it.registered_hook("before_shell", command)["hookSpecificOutput"]
            assert answer["permissionDecision"] == "deny" and reason in answer["permissionDecisionReason"]


def assert_the_entry_points_work(it):
    event = json.dumps(it.event("before_shell", "echo x > .env", "any"))
    for program in (
        [it.prefix / "bin/mcp-augment", "front", "bash"],
        [it.python, "-m", "mcp_augment", "front", "bash"],
        [it.state / "bin/mcp-augment", "front", "bash"],
        [it / ".mcp-augment/hooks/validate-bash-command.sh"],
        ["bash", it.site_packages / "mcp_augment/bundled_hooks/validate-bash-command.sh"],
    ):
        assert '"permissionDecision": "deny"' in it.run(*program, input=event, status=2).stdout


def assert_sync_upgrades_the_wiring(it):
    assert "old, slower form" in it.verb("doctor")
    assert "upgrade hooks.PreToolUse" in it.verb("sync")
    assert_both_doors_enforce_the_policy(it, MODERN)
    assert_the_entry_points_work(it)
    (it.state / "bin/mcp-augment").write_text("")
    assert "The trusted rule." in json.dumps(it.registered_hook("before_shell", "echo forbidden x"))
    it.verb("sync")


def test_an_installation_of_the_first_release_goes_on_working_after_an_upgrade(tmp_path):
    release = check_out_release(tmp_path / "release")
    it = Installation(tmp_path)
    it.install(release)
    it.commit({".gitignore": ".env\n", ".env": "NAME=dummy\n", "notes.txt": "first\n", "data.txt": "data\n"})
    it.script("gate", GATE)
    it.write(CONFIG, POLICY)
    it.verb("trust", "--yes")
    it.verb("hooks", "add", "validate-bash-command", "--yes")
    it.verb("init", "--client", "claude", "--yes")
    assert_both_doors_enforce_the_policy(it, LEGACY)
    assert_the_entry_points_work(it)
    with it.registered_server(LEGACY) as wire:
        assert not wire.call("safe_write", file_path="notes.txt", content="second\n").is_error
    # The upgrade comes in the middle of this call: the release sees it begin, and the new code sees it end.
    assert it.registered_hook("before_shell", "rm data.txt", "straddling") == {}
    (it / "data.txt").unlink()
    old_log, wiring = it.log(), it.wiring()
    assert {record["verdict"] for record in old_log} >= {"allow", "deny"}

    it.install(REPOSITORY)

    found = it.run(it.python, "-c", "import mcp_augment as m; print(m.__version__); print(m.__file__)").stdout
    assert found.splitlines() == [mcp_augment.__version__, str(it.site_packages / "mcp_augment/__init__.py")]
    assert modules_in(it.site_packages) == modules_in(REPOSITORY / "src")
    after = it.registered_hook("after_shell", "rm data.txt", "straddling")
    assert "data.txt" in after["hookSpecificOutput"]["additionalContext"]
    assert_both_doors_enforce_the_policy(it, MODERN)
    assert_the_entry_points_work(it)
    new_log = it.log()
    assert len(new_log) > len(old_log) and all(record in new_log for record in old_log)
    it.verb("undo", "--yes")
    assert (it / "data.txt").read_text() == "data\n"
    it.verb("undo", "--yes")
    assert (it / "notes.txt").read_text() == "first\n"
    assert it.wiring() == wiring
    assert_sync_upgrades_the_wiring(it)
    # The hash that the release took of the hook's script still counts.
    it.script("gate", "exit 0")
    assert "mcp-augment trust" in json.dumps(it.registered_hook("before_shell", "echo fine"))


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Runs a verb of the release in a scratch project."""
    source = check_out_release(tmp_path_factory.mktemp("old") / "release") / "src"
    program = [sys.executable, "-P", "-m", "mcp_augment"]
    return lambda it, *words: run(*program, *words, cwd=it.root, env=it.env | {"PYTHONPATH": str(source)}).stdout


@pytest.fixture
def old(tmp_path, release):
    """A project in which the release wired every client."""
    machine = Machine(tmp_path)
    machine.commit({})
    release(machine, "init", "--yes", *(f"--client={name}" for name in RELEASED_CLIENTS))
    # After an upgrade in place, the release's launcher leads to the new code.
    launcher = machine.state / "bin/mcp-augment"
    launcher.write_text(re.sub(r"/[^']*/release/src", str(REPOSITORY / "src"), launcher.read_text()))
    return machine


def contents(machine):
    """The clients' files and the lock."""
    return {name: content for name, (content, _, _) in machine.files().items() if content and "/.git/" not in name}


def test_the_old_form_is_no_drift_and_only_doctor_mentions_it(old):
    old.ok("sync --check")
    old.clone().ok("sync --check")
    report = WiredProject(old.base, old.root.name).doctor(env={"MCP_AUGMENT_AGENT": "1"})
    assert [check for check in report["checks"] if check["status"] == "fail"] == []
    (drift,) = (check for check in report["checks"] if check["topic"] == "drift")
    assert drift["status"] == "warn" and "old form" in drift["text"] and "mcp-augment.js" in drift["text"]
    assert Hooked(old, "claude").shell("ls").stdout == ""


def test_the_releases_wiring_stays_required_in_a_clone(old):
    mate = old.clone()
    for line in ("trust --yes", "sync", "init --yes"):
        mate.ok(line, answer="")
    stranger = mate.clone()
    (group,) = stranger.data(".claude/settings.json")["hooks"]["PreToolUse"]
    done = run("sh", "-c", group["hooks"][0]["command"], status=2, input="{}", env=stranger.env | {"PATH": "/bin"})
    assert "These settings require it" in done.stderr


def test_sync_adds_the_prompt_event_that_the_release_did_not_register(old):
    assert "UserPromptSubmit" not in old.data(".claude/settings.json")["hooks"]
    old.ok("sync", answer="")
    assert "UserPromptSubmit" in old.data(".claude/settings.json")["hooks"]
    old.ok("sync --check")


@pytest.mark.parametrize("route", ["here", "in a clone", "with no record"])
def test_the_old_form_is_upgraded_to_what_init_writes_now(old, tmp_path, route):
    if route == "in a clone":
        old = old.clone()
        old.ok("trust --yes")
    elif route == "with no record":
        (old.state / "wired.json").unlink()
        (old / ".mcp-augment/lock.json").unlink()
    said = old.ok("init --yes" if route == "with no record" else "sync", answer="")
    assert "Codex: Our hooks in .codex/hooks.json have changed. Codex skips them" in said
    fresh = Machine(tmp_path / "fresh", old.root.name)
    fresh.commit({})
    fresh.init(" ".join(RELEASED_CLIENTS), "--required")
    # An event that the release did not register comes last in an upgraded file.
    upgraded, wanted = (
        {
            name: parse_settings(data, name) if name.endswith((".json", ".toml")) else data
            for name, data in contents(each).items()
        }
        for each in (old, fresh)
    )
    if route == "with no record":
        # Without one, a setting that does not name us counts as the user's.
        for files in (upgraded, wanted):
            del files[f"work/{old.root.name}/.mcp-augment/lock.json"]
    assert upgraded == wanted
    assert old.ok("sync") == "Everything is up to date.\n"


def test_an_upgrade_keeps_each_hook_in_the_position_by_which_codex_approved_it(old):
    settings, theirs = old.data(".codex/hooks.json"), {"hooks": [{"type": "command", "command": "true"}]}
    settings["hooks"]["PreToolUse"].append(theirs)
    old.write(".codex/hooks.json", json.dumps(settings))
    old.ok("sync", answer="")
    ours, second = old.data(".codex/hooks.json")["hooks"]["PreToolUse"]
    assert "read -r" in ours["hooks"][0]["command"] and second == theirs


def test_an_agents_sync_changes_no_command_that_codex_has_approved(old):
    before = contents(old)
    old.ok("sync", answer="", MCP_AUGMENT_AGENT="1")
    # A client's own shell sets no variable of ours, and is no terminal.
    assert "in a terminal" in old.ok("sync")
    assert contents(old) == before


@pytest.mark.parametrize("is_synced", [False, True])
def test_uninstall_removes_what_the_release_wrote(old, is_synced):
    if is_synced:
        old.ok("sync", answer="")
    old.ok("uninstall --yes")
    assert contents(old) == {}


def test_the_new_commands_run_a_teammates_older_installation(tmp_path, release):
    machine = Machine(tmp_path)
    machine.commit({})
    hooks = [Hooked(machine, name) for name in RELEASED_CLIENTS]
    release(machine, "init", "--yes", "--client=claude")
    assert "/release/src" in (machine.state / "bin/mcp-augment").read_text()
    for hooked in hooks:
        # The older version answers Grok in Claude Code's form alone.
        reader = hooks[RELEASED_CLIENTS.index("claude")] if hooked.name == "grok" else hooked
        assert "Guard:" in reader.refusal(hooked.shell("echo A=1 > .env"))


def modules_in(folder: Path):
    found = {path.relative_to(folder): path.read_bytes() for path in (folder / "mcp_augment").rglob("*.py")}
    return {name: code for name, code in found.items() if name.parts[1] != "bundled_hooks"}
