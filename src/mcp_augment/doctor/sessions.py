"""Checks the off switch, any pause, and the state that agents share."""

from collections.abc import Iterator

from mcp_augment.config.loading import off_notice
from mcp_augment.coordination.admin import SessionAdmin
from mcp_augment.core import StateError
from mcp_augment.doctor.context import Check, DoctorContext


def check_sessions(context: DoctorContext) -> Iterator[Check]:
    if notice := off_notice(context.project):
        yield Check("switch", "fail", notice.partition(" The user")[0], "Run `mcp-augment sessions on`.")
    try:
        status = SessionAdmin(context.project, context.policy).status()
    except StateError as error:
        yield Check("sessions", "fail", f"Agents' shared state: {error}.", "Run `mcp-augment sessions sweep`.")
        return
    if status["paused"] and "pause" in status["features"]:
        yield Check("sessions", "warn", "All agents are paused.", "Run `mcp-augment sessions resume`.")
