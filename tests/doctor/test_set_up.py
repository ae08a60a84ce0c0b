import os
import shlex
import sys

import pytest

from mcp_augment.doctor.machine import check_faster_tools, check_launcher, check_state
from mcp_augment.doctor.policy import check_config, check_scripts
from tests.doctor.wired_project import WiredProject, summary


@pytest.fixture
def scratch(tmp_path):
    return WiredProject(tmp_path)


def test_a_config_that_is_not_in_force_warns_and_a_broken_one_fails(scratch):
    assert summary(scratch.run(check_config)) == ""
    scratch.configure("preset: strict", trust=False)
    assert summary(scratch.run(check_config)).startswith("warn: .mcp-augment/config.yaml is not trusted")
    scratch.trust()
    scratch.configure_user("preset: strict")
    assert summary(scratch.run(check_config)) == ""
    scratch.configure("preset: strikt", trust=False)
    scratch.configure_user("gaurds: {}")
    assert [check.status for check in scratch.run(check_config)] == ["fail", "fail"]
    next(scratch.state.glob("projects/*/trusted.json")).write_text("{")
    assert "Every call is refused" in summary(scratch.run(check_config))


def test_faults_in_scripts_are_found_without_running_them(scratch):
    for name in ("good", "changed", "plain"):
        scratch.script(f"{name}.sh", "touch started")
    scratch.script("broken.sh", "if then")
    (scratch / "plain.sh").chmod(0o644)
    scratch.write("sourced.sh", "cat")
    scratch.hook(
        "PreToolUse", "bash sourced.sh", *(f"./{n}.sh" for n in ("good", "changed", "plain", "broken", "gone"))
    )
    scratch.script("changed.sh", "cat")
    faults = [(check.status, check.text) for check in scratch.run(check_scripts)]
    starts = ("changed.sh has changed", "plain.sh is not executable", "broken.sh: ", "gone.sh does not exist")
    assert [(status, text[: len(start)]) for (status, text), start in zip(faults, starts, strict=True)] == [
        ("warn" if "changed" in start else "fail", start) for start in starts
    ]
    assert not (scratch / "started").exists()


def test_a_log_that_cannot_be_written_fails_and_an_open_folder_warns(scratch):
    assert summary(scratch.run(check_state)) == ""
    scratch.state.chmod(0o755)
    assert "other users can enter it" in summary(scratch.run(check_state))
    (scratch.state / "audit.jsonl").mkdir()
    assert summary(scratch.run(check_state)).startswith("fail: ~/.local/state/mcp-augment/audit.jsonl")


def test_a_launcher_that_leads_into_the_project_warns_and_a_missing_one_fails(wire):
    scratch = wire("claude")
    launcher = scratch.state / "bin/mcp-augment"
    assert summary(scratch.run(check_launcher)) == ""
    python = scratch.script(".venv/bin/python", f'exec {shlex.quote(sys.executable)} "$@"')
    launcher.write_text(launcher.read_text().replace(shlex.quote(sys.executable), shlex.quote(str(python))))
    assert "inside the project (.venv/bin/python)" in summary(scratch.run(check_launcher))
    for content in (b"", bytes(400)):
        launcher.write_bytes(content)
        assert "fail: ~/.local/state/mcp-augment/bin/mcp-augment is empty" in summary(scratch.run(check_launcher))
    launcher.unlink()
    assert "is missing" in summary(scratch.run(check_launcher))


def test_only_faster_tools_that_are_installed_are_named(scratch):
    program = scratch.script("bin/fdfind", "")
    (note,) = scratch.run(check_faster_tools, PATH=os.path.dirname(program))
    assert "`fdfind` in place of `find`" in note.text
