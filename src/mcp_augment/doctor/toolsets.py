"""The programs of the toolsets that are on."""

from collections.abc import Iterator

from mcp_augment.core.errors import CallError
from mcp_augment.doctor.exam import Check, Exam
from mcp_augment.tools.toolsets import TOOLSETS, switched_on
from mcp_augment.tools.toolsets.programs import INSTALL, locate


def check_toolsets(exam: Exam) -> Iterator[Check]:
    for name in switched_on(exam.policy):
        for program in TOOLSETS[name].programs:
            try:
                yield Check("toolsets", "ok", f"`{name}` has {locate(program, exam.project, exam.policy)}.")
            except CallError:
                yield Check("toolsets", "warn", f"`{name}` lacks {program}.", f"Install it with {INSTALL[program]}.")
