import os
import shlex
import sys

import pytest

from mcp_augment.doctor.machine import check_faster_tools, check_launcher, check_state
from mcp_augment.doctor.policy import check_config, check_scripts
from tests.doctor.patient import Patient, summary


@pytest.fixture
def patient(tmp_path):
    return Patient(tmp_path)


def test_a_config_that_is_not_in_force_warns_and_a_broken_one_fails(patient):
    assert summary(patient.run(check_config)) == ""
    patient.configure("preset: strict", trust=False)
    assert summary(patient.run(check_config)).startswith("warn: .mcp-augment/config.yaml is not trusted")
    patient.trust()
    patient.configure_user("preset: strict")
    assert summary(patient.run(check_config)) == ""
    patient.configure("preset: strikt", trust=False)
    patient.configure_user("gaurds: {}")
    assert [check.status for check in patient.run(check_config)] == ["fail", "fail"]
    next(patient.state.glob("projects/*/trusted.json")).write_text("{")
    assert "Every call is refused" in summary(patient.run(check_config))


def test_faults_in_scripts_are_found_without_running_them(patient):
    for name in ("good", "changed", "plain"):
        patient.script(f"{name}.sh", "touch started")
    patient.script("broken.sh", "if then")
    (patient / "plain.sh").chmod(0o644)
    patient.write("sourced.sh", "cat")
    patient.hook(
        "PreToolUse", "bash sourced.sh", *(f"./{n}.sh" for n in ("good", "changed", "plain", "broken", "gone"))
    )
    patient.script("changed.sh", "cat")
    faults = [(check.status, check.text) for check in patient.run(check_scripts)]
    starts = ("changed.sh has changed", "plain.sh is not executable", "broken.sh: ", "gone.sh does not exist")
    assert [(status, text[: len(start)]) for (status, text), start in zip(faults, starts, strict=True)] == [
        ("fail", start) for start in starts
    ]
    assert not (patient / "started").exists()


def test_a_log_that_cannot_be_written_fails_and_an_open_folder_warns(patient):
    assert summary(patient.run(check_state)) == ""
    patient.state.chmod(0o755)
    assert "other users can enter it" in summary(patient.run(check_state))
    (patient.state / "audit.jsonl").mkdir()
    assert summary(patient.run(check_state)).startswith("fail: ~/.local/state/mcp-augment/audit.jsonl")


def test_a_launcher_that_leads_into_the_project_warns_and_a_missing_one_fails(wire):
    patient = wire("claude")
    launcher = patient.state / "bin/mcp-augment"
    assert summary(patient.run(check_launcher)) == ""
    python = patient.script(".venv/bin/python", f'exec {shlex.quote(sys.executable)} "$@"')
    launcher.write_text(launcher.read_text().replace(shlex.quote(sys.executable), shlex.quote(str(python))))
    assert "inside the project (.venv/bin/python)" in summary(patient.run(check_launcher))
    launcher.unlink()
    assert "is missing" in summary(patient.run(check_launcher))


def test_only_faster_tools_that_are_installed_are_named(patient):
    program = patient.script("bin/fdfind", "")
    (note,) = patient.run(check_faster_tools, PATH=os.path.dirname(program))
    assert "`fdfind` in place of `find`" in note.text
