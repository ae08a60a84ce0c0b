"""Modes, presets, options and failures."""

import time

import pytest

from mcp_augment.guards import judge
from mcp_augment.guards.guard import Objection
from mcp_augment.guards.registry import GUARDS

HOUSE_STYLE = ("sed -i s/a/b/ a.txt", "cat <<< x", "echo 1 | python3", "docker compose down", "git add -A")


def replace_check(monkeypatch, name, check):
    guards = [guard._replace(needs="call", check=check if guard.name == name else guard.check) for guard in GUARDS]
    monkeypatch.setattr(judge, "GUARDS", guards)


@pytest.mark.parametrize(
    ("mode", "verdicts"),
    [
        ("deny", ["deny", "deny"]),
        ("ask", ["ask", "ask"]),
        ("warn", ["warn", "warn"]),
        ("observe", ["allow", "allow"]),
        ("off", ["allow", "allow"]),
        ("graded", ["deny", "ask"]),
    ],
)
def test_a_mode_sets_the_verdict(scratch, mode, verdicts):
    scratch.configure(f"guards:\n  git.history: {mode}\n")
    assert [scratch.verdict("git push -f"), scratch.verdict("git filter-branch")] == verdicts
    assert [f.observed for f in scratch.findings("git push -f")] == {"observe": [True], "off": []}.get(mode, [False])


@pytest.mark.parametrize(
    ("preset", "house_style", "privilege"), [("recommended", 0, "ask"), ("strict", 5, "ask"), ("none", 0, "allow")]
)
def test_presets(scratch, preset, house_style, privilege):
    scratch.configure({"preset": preset})
    assert sum(scratch.verdict(command) != "allow" for command in HOUSE_STYLE) == house_style
    assert scratch.verdict("sudo id") == privilege
    assert scratch.guards("mcp-augment trust") == ["self.protect"]


def test_an_untrusted_config_only_tightens(scratch):
    config = {"guards": {"shell.privilege": "off", "git.stage_all": "deny"}, "rules": [{"allow": "Bash(sudo *)"}]}
    scratch.configure(config, trust=False)
    assert (scratch.verdict("sudo id"), scratch.verdict("git add -A")) == ("ask", "deny")


VALUE_COMMANDS = {"value_commands": [{"binary": "keys", "read": ["get"], "publish": ["put"]}]}
OPTIONS = [
    ("shell.secret_exfiltration", {"extra_secret_paths": [r"\.tfvars$"]}, "cat prod.TFVARS", "allow", "ask"),
    ("shell.secret_exfiltration", {"extra_secret_paths": [r"\.tfvars$"]}, "--write prod.tfvars", "allow", "deny"),
    ("shell.secret_exfiltration", VALUE_COMMANDS, "keys get db", "allow", "ask"),
    ("shell.secret_exfiltration", VALUE_COMMANDS, "keys put db", "allow", "deny"),
    ("shell.secret_exfiltration", VALUE_COMMANDS, "keys list", "allow", "allow"),
    ("git.gate_bypass_env", {"names": ["FAST"]}, "FAST=1 make check", "allow", "deny"),
    ("git.gate_bypass_env", {"names": ["FAST"]}, "echo FAST=1", "allow", "allow"),
    ("git.gate_bypass_env", {"no_verify": False}, "git commit --no-verify", "deny", "allow"),
    ("shell.runaway_regex", {"threshold": 10}, "grep -E 'a{20}' f", "allow", "deny"),
    ("shell.runaway_regex", {"allow_timeout": False}, "timeout 1 grep -E 'a{999}' f", "allow", "deny"),
    ("shell.runaway_regex", {"only_matching_wildcards": True}, "grep -oE '.{0,9}a' f", "allow", "deny"),
]


@pytest.mark.parametrize(("guard", "options", "command", "without", "given"), OPTIONS)
def test_an_option_changes_the_verdict(scratch, guard, options, command, without, given):
    scratch.configure({"preset": "strict"})
    assert scratch.verdict(command) == without
    scratch.configure({"preset": "strict", "guards": {guard: options}})
    assert scratch.verdict(command) == given


def test_every_option_is_tested():
    tested = {(guard, name) for guard, options, *_ in OPTIONS for name in options}
    assert tested == {(guard.name, name) for guard in GUARDS for name in guard.options.model_fields if name != "mode"}


@pytest.mark.parametrize(("mode", "verdict"), [("ask", "deny"), ("warn", "deny"), ("observe", "allow")])
def test_a_guard_that_raises_refuses_unless_it_only_observes(scratch, monkeypatch, mode, verdict):
    scratch.configure({"guards": {"shell.privilege": mode}})
    replace_check(monkeypatch, "shell.privilege", lambda *_: 1 / 0)
    assert scratch.verdict("ls") == verdict
    assert "division by zero" in scratch.findings("ls")[0].reason


def test_a_failure_to_find_the_steps_refuses(scratch, monkeypatch):
    monkeypatch.setattr("mcp_augment.shell.readings.find_steps", lambda *_, **__: 1 / 0)
    assert scratch.verdict("ls") == "deny"


def test_a_limit_reached_later_does_not_soften_a_refusal(scratch, monkeypatch):
    monkeypatch.setattr("mcp_augment.system.globs.MAX_ENTRIES", 0)
    scratch.write("a.txt")
    assert scratch.guards("mcp-augment trust; rm *.txt") == ["self.protect", "shell.unreadable"]
    assert "a wildcard ranges over" in scratch.findings("rm *.txt")[0].reason


@pytest.mark.parametrize("command", ["echo 'open", "if true; then ls", "bash -c 'echo \"'", "$(" * 500 + ")" * 500])
def test_an_unreadable_command_asks_with_the_cause(scratch, command):
    scratch.configure({"preset": "none"})
    [finding] = scratch.findings(command)
    assert (finding.guard, finding.verdict) == ("shell.unreadable", "ask")
    assert len(finding.reason.removeprefix("This command cannot be checked: ")) in range(10, len(finding.reason))


def test_the_cap_on_findings_keeps_the_refusal(scratch, monkeypatch):
    objections = [Objection("ask", None, f"Reason {n}.", "") for n in range(20)] + [Objection("deny", None, "No.", "")]
    replace_check(monkeypatch, "git.history", lambda *_: objections)
    assert [finding.verdict for finding in scratch.findings("ls")] == ["deny", "ask", "ask", "ask", "ask"]


@pytest.mark.parametrize(
    "line",
    [
        "rm -rf build/N",
        "mv aN bN; rm -rf cN",
        "git status; git restore docs",
        "cat .env | wc -l",
        "gh auth token | cat",
    ],
)
def test_time_grows_in_step_with_the_command(shared_repo, line):
    def seconds(count):
        command = "\n".join(line.replace("N", str(number)) for number in range(count))
        start = time.process_time()
        assert "shell.unreadable" not in shared_repo.guards(command)
        return time.process_time() - start

    seconds(1)
    assert seconds(900) < 12 * max(seconds(225), 0.02)
