"""What `doctor` says of the resident process, and when `uninstall` stops it."""

import pytest

from mcp_augment.doctor.machine import check_resident
from tests.doctor.wired_project import WiredProject
from tests.hooked import Hooked
from tests.resident.residents import file_of
from tests.scratch import is_alive

pytestmark = pytest.mark.usefixtures("with_resident")


@pytest.fixture
def scratch(wire):
    return wire("opencode")


def test_it_is_shown_as_stopped_running_or_switched_off(scratch):
    assert "not running" in scratch.run(check_resident)[0].text
    report = scratch.doctor()
    (check,) = (check for check in report["checks"] if check["topic"] == "resident")
    assert report["ok"] and check["status"] == "ok" and f"process {scratch.resident()}." in check["text"]
    assert scratch.doctor()["ok"]
    assert "switched off" in scratch.run(check_resident, MCP_AUGMENT_RESIDENT="0")[0].text


def test_a_failure_to_start_is_a_warning_with_its_reason(scratch):
    file_of(scratch, ".sock").mkdir(parents=True)
    report = scratch.doctor()
    (check,) = (check for check in report["checks"] if check["topic"] == "resident")
    assert report["ok"] and check["status"] == "warn" and ".sock" in check["text"]


def test_the_last_uninstall_stops_it(scratch):
    other = WiredProject(scratch.base, "other").init(["claude"])
    pid = Hooked(scratch, "claude").start_resident()
    assert other.cli("uninstall", "--yes").returncode == 0 and is_alive(pid)
    assert "resident process was stopped" in scratch.cli("uninstall", "--yes").stdout and not is_alive(pid)
