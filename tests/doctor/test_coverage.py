import pytest

from mcp_augment import clients
from mcp_augment.doctor.coverage import check_questions, check_versions
from mcp_augment.doctor.report import as_lines
from tests.doctor.wired_project import summary

TESTED = clients.load("codex").tested_version


def stand_in(scratch, folder, body):
    """A program named `codex`. Gives a PATH that has no other."""
    scratch.script(folder / "codex", body, "/bin/sh")
    return f"{folder}:/usr/bin:/bin"


@pytest.mark.parametrize(
    ("body", "status", "text"),
    [
        (f"echo codex-cli {TESTED}", "ok", f"Found {TESTED}, which we have run."),
        ("echo codex-cli 0.1000.0", "note", f"newer than the {TESTED}"),
        ("echo codex-cli 0.99.9", "note", f"older than the {TESTED}"),
        ("echo needs node 22.1; exit 1", "note", "`codex --version` did not give one"),
    ],
)
def test_the_version_found_is_set_beside_the_one_that_we_have_run(wire, body, status, text):
    scratch = wire("codex")
    checks = scratch.run(check_versions, PATH=stand_in(scratch, scratch.base / "bin", body))
    (check,) = (check for check in checks if check.client == "codex")
    assert check.status == status and text in check.text


def test_a_program_that_an_agent_may_have_written_is_not_started(wire):
    scratch = wire("codex")
    body = f'touch "$HOME/started"; echo {TESTED}'
    checks = scratch.run(check_versions, PATH=stand_in(scratch, scratch / "bin", body))
    checks += scratch.run(check_versions, is_for_agent=True, PATH=stand_in(scratch, scratch.base / "bin", body))
    assert not (scratch.home / "started").exists() and not any(check.found_version for check in checks)


def test_the_report_has_the_version_and_the_blind_spots(wire):
    scratch = wire("codex")
    report = scratch.doctor(env={"PATH": stand_in(scratch, scratch.base / "bin", "echo 9.1.0")})
    codex = next(client for client in report["clients"] if client["name"] == "codex")
    assert (codex["found_version"], codex["checked_with"]) == ("9.1.0", "client")
    lines = [line for line, _ in as_lines(report)]
    assert any("unseen" in line and "write_stdin" in line for line in lines)
    assert any(line.split()[-2:] == ["9.1.0", TESTED] for line in lines)


APPROVER = [{"hooks": [{"type": "command", "command": "./approve"}]}]


@pytest.mark.parametrize(
    ("name", "path", "content", "warning"),
    [
        ("codex", "~/.codex/config.toml", 'approval_policy = "never"', "shows none of our questions"),
        ("claude", "~/.claude/settings.json", {"hooks": {"PermissionRequest": APPROVER}}, "can approve a call"),
        ("claude", "~/.claude/settings.json", {"hooks": {"Elicitation": APPROVER}}, "can answer our server's"),
        ("gemini", "~/.config/mcp-augment/config.yaml", {"settings": {"ask_fallback": "warn"}}, "runs unasked"),
    ],
)
def test_a_setting_with_which_no_person_gets_our_question_is_a_warning(wire, name, path, content, warning):
    scratch = wire(name)
    assert scratch.run(check_questions) == []
    scratch.put(path, content)
    assert warning in summary(scratch.run(check_questions))
