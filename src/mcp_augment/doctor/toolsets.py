"""Checks that each toolset that is on has its programs."""

from collections.abc import Iterator

from mcp_augment.core import CallError
from mcp_augment.doctor.context import Check, DoctorContext
from mcp_augment.tools.toolsets import TOOLSETS, switched_on
from mcp_augment.tools.toolsets.programs import INSTALL, locate


def check_toolsets(context: DoctorContext) -> Iterator[Check]:
    for name in switched_on(context.policy):
        for program in TOOLSETS[name].programs:
            try:
                yield Check("toolsets", "ok", f"`{name}` has {locate(program, context.project, context.policy)}.")
            except CallError:
                yield Check("toolsets", "warn", f"`{name}` lacks {program}.", f"Install it with {INSTALL[program]}.")
