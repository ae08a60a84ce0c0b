"""A sandbox that is asked for and missing refuses the command."""

import pytest

from mcp_augment.sandbox import launch
from mcp_augment.sandbox.backend import CannotRun
from tests.agent import Agent

FORBIDDEN = "echo 'bwrap: No permissions to create new namespace' >&2; exit 1"


def refusal(plain):
    plain.configure("sandbox:")
    result = Agent(plain).bash("touch ran")
    assert result.is_error
    assert result.data["blocked"]
    assert not (plain / "ran").exists()
    return result.text


def test_without_bwrap(plain):
    plain.without("bwrap")
    assert "apt install bubblewrap" in refusal(plain)


def test_without_user_namespaces(plain):
    plain.stand_in("bwrap", FORBIDDEN)
    text = refusal(plain)
    assert "No permissions to create new namespace" in text
    assert "user.max_user_namespaces" in text


@pytest.mark.parametrize("place", ["work/project/bin", "tmp/bin", "listed", "by-link"])
def test_bwrap_is_never_taken_from_where_a_command_can_write(plain, place):
    plain.without("bwrap")
    plain.configure_user({"sandbox": {"profiles": {"other": {"writable": [str(plain.base / "listed")]}}}})
    planted = plain.put("tmp/bwrap" if place == "by-link" else f"{place}/bwrap", f"#!/bin/sh\n: > {plain / 'ran'}\n")
    planted.chmod(0o755)
    if place == "by-link":
        (plain.base / "few/bwrap").symlink_to(planted)
    plain.env["PATH"] = f"{planted.parent}:.:{plain.env['PATH']}"
    assert "bwrap is not on PATH" in refusal(plain)


def test_on_another_system(plain):
    with pytest.raises(CannotRun, match="none for freebsd14"):
        launch.sandbox_program(plain.project(), plain.policy(), "freebsd14")


def test_nobody_is_asked_about_a_command_that_could_not_run(plain):
    plain.without("bwrap")
    plain.configure({"sandbox": {}, "settings": {"mode": "manual"}})
    agent = Agent(plain, person=lambda question: pytest.fail("a person was asked"))
    assert agent.bash("touch ran").text.startswith("BLOCKED: The sandbox is asked for and unavailable")
    assert (plain.audit()[-1]["outcome"], plain.audit()[-1]["guard"]) == ("refused", "sandbox")
