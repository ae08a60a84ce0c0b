"""The first release is installed and used, then upgraded in place to the working tree, and must go on working.

Nothing is run after the upgrade to repair anything: no `init`, `sync` or `trust`. If this fails, keep the old entry
point or write a migration, and leave the test alone.
"""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import mcp_augment
from tests.hooked import PAYLOADS
from tests.scratch import CONFIG, REPOSITORY, Scratch
from tests.wire import LEGACY, MODERN, Wire

RELEASE = "cf14088"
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
    # The hash that the release took of the hook's script still counts.
    it.script("gate", "exit 0")
    assert "mcp-augment trust" in json.dumps(it.registered_hook("before_shell", "echo fine"))


def modules_in(folder: Path):
    found = {path.relative_to(folder): path.read_bytes() for path in (folder / "mcp_augment").rglob("*.py")}
    return {name: code for name, code in found.items() if name.parts[1] != "bundled_hooks"}
