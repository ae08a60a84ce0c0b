import json

import pytest

from tests.agent import Agent
from tests.scratch import CONFIG, prints

DENY = prints({"decision": "deny", "reason": "not today"})


def guard(scratch, body, **fields):
    scratch.script("guard.sh", body)
    scratch.configure({"custom_guards": [{"name": "mine", "command": ["./guard.sh"], **fields}]})


def test_a_custom_guard_gets_the_small_contract_and_a_bare_environment(scratch):
    guard(scratch, f"cat > request; env > environment; {prints({'decision': 'allow'})}")
    assert Agent(scratch, client="codex-mcp-client", API_KEY="x").bash("echo hi").text == "hi\n"
    request = json.loads((scratch / "request").read_text())
    assert [request[key] for key in ("runtime", "event", "command", "cwd")] == [
        "codex",
        "before_shell",
        "echo hi",
        str(scratch.root),
    ]
    names = {line.partition("=")[0] for line in (scratch / "environment").read_text().splitlines()}
    assert names - {"PWD", "SHLVL", "_"} == {"PATH", "LANG"}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (DENY, "not today"),
        (prints({"decision": "deny", "findings": [{"path": "a.py", "line": 3, "message": "bad"}]}), "a.py:3: bad"),
        ("true", "did not print"),
        ("echo '[]'", "did not print"),
        (prints({"decision": "maybe"}), "did not print"),
        (f"{prints({'decision': 'allow'})}; exit 1", "exited with status 1"),
        ("exec sleep 60", "did not answer within 300 ms"),
    ],
)
def test_a_deny_or_any_failure_refuses(scratch, body, words):
    guard(scratch, body, timeout_ms=300 if "sleep" in body else 15000)
    result = Agent(scratch).bash("touch ran")
    assert (words in result.data["reason"], result.data["guard"]) == (True, "custom.mine")
    assert not (scratch / "ran").exists()


def test_another_version_refuses_and_it_is_the_trusted_copys_that_counts(scratch):
    guard(scratch, f'[ "$1" = --version ] && echo guard 1.0 || {prints({"decision": "allow"})}', version="1.0")
    assert not Agent(scratch).bash("true").is_error
    guard(scratch, "echo guard 1.0.1", version="1.0")
    assert "needs version 1.0" in Agent(scratch).bash("true").text
    scratch.script("guard.sh", "touch changed-ran")
    assert "needs version 1.0" in Agent(scratch).bash("touch made").data["reason"]
    assert not (scratch / "changed-ran").exists()


@pytest.mark.parametrize(
    ("fields", "client", "text"),
    [
        ({"mode": "warn"}, "test", "Warning: not today"),
        ({"mode": "ask"}, "test", "nobody to ask"),
        ({"mode": "observe"}, "test", None),
        ({"mode": "off"}, "test", None),
        ({"targets": ["claude"]}, "codex-mcp-client", None),
        ({"targets": ["claude"]}, "claude-code", "BLOCKED"),
        ({"targets": ["claude"]}, "unheard-of", "BLOCKED"),
    ],
)
def test_modes_and_targets(scratch, fields, client, text):
    guard(scratch, DENY, **fields)
    result = Agent(scratch, client=client).bash("echo hi")
    assert text in result.text if text else result.text == "hi\n"


def test_a_refusal_after_an_edit_is_feedback(scratch):
    guard(scratch, f"cat > request; {DENY}", on="after_edit")
    result = Agent(scratch).call("safe_write", file_path="a.py", content="x")
    assert (result.is_error, (scratch / "a.py").read_text()) == (False, "x")
    assert "not today" in result.data["additionalContext"]
    assert json.loads((scratch / "request").read_text())["paths"] == [str(scratch / "a.py")]


def test_a_stop_guard_prolongs_a_turn_once(scratch):
    guard(scratch, DENY, on="stop")
    agent = Agent(scratch)
    assert agent.call("hook_event", event_name="Stop").data["reason"] == "not today"
    assert not agent.call("hook_event", event_name="Stop", tool_input={"stop_hook_active": True}).data["blocked"]


def write(agent, path):
    result = agent.call("safe_write", file_path=path, content="x")
    assert not result.is_error
    return result.data


def test_a_check_informs_after_an_edit_of_a_matching_file(scratch):
    scratch.script("lint.sh", 'echo "bad: $1"; exit 1')
    scratch.configure({"checks": {"after_edit": [{"files": ["*.py"], "command": "./lint.sh {file}"}]}})
    agent = Agent(scratch)
    assert f"bad: {scratch.root}/a/$(touch x) b.py" in write(agent, "a/$(touch x) b.py")["additionalContext"]
    assert "additionalContext" not in write(agent, "a.txt")
    assert not (scratch / "x").exists()


@pytest.mark.parametrize(("debounce_seconds", "runs"), [(0, 3), (600, 1)])
def test_debounce(scratch, debounce_seconds, runs):
    scratch.configure(
        {"checks": {"after_edit": [{"command": ["sh", "-c", "echo >> count"], "debounce_seconds": debounce_seconds}]}}
    )
    agent = Agent(scratch)
    assert not any("additionalContext" in write(agent, name) for name in "abc")
    assert (scratch / "count").read_text() == "\n" * runs


def test_only_a_trusted_validator_that_owns_the_file_runs(scratch):
    for name in ("one", "two"):
        scratch.script(f"packages/{name}/validate.sh", f"echo {name} complains; exit 1")
    scratch.configure(
        {"checks": {"after_edit": [{"validator_glob": "packages/*/validate.sh", "command": ["bash", "{validator}"]}]}}
    )
    agent = Agent(scratch)
    assert write(agent, "packages/two/src/a")["additionalContext"].endswith(":\ntwo complains")
    scratch.script("packages/new/validate.sh", "touch new-ran")
    assert "mcp-augment trust" in write(agent, "packages/new/a")["warnings"][0]
    assert not (scratch / "new-ran").exists()


def test_a_check_that_cannot_run_is_said_and_blocks_nothing(scratch):
    scratch.configure(
        {"checks": {"after_edit": [{"command": "no-such-linter"}, {"command": "sleep 60", "timeout": 0.2}]}}
    )
    first, second = write(Agent(scratch), "a")["warnings"]
    assert "could not be started" in first
    assert "did not finish" in second


def test_stop_checks_report_failures_and_drift_and_never_block(scratch):
    scratch.configure({"checks": {"on_stop": ["sh -c 'echo 2 tests failed; exit 1'"]}})
    agent = Agent(scratch)
    result = agent.call("hook_event", event_name="Stop")
    assert (result.data["blocked"], result.data["additionalContext"].endswith("\n2 tests failed")) == (False, True)
    scratch.write(CONFIG, "preset: none")
    assert (
        f"Changed and not in force: {CONFIG}" in agent.call("hook_event", event_name="Stop").data["additionalContext"]
    )
