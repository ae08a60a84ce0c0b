"""Stops an agent that was shown a mask in place of a secret from writing that mask over the real value."""

import os
import re
from collections.abc import Iterator

from mcp_augment.core import Call, Finding, Project
from mcp_augment.secrets.redaction import MASK_START, Redactor
from mcp_augment.shell.effects import effects_of
from mcp_augment.shell.step import Steps

_NAME = "secrets.mask"
_MAX_CHARACTERS = 10_000_000
_INSTEAD = "Leave the masked lines out of the change: edit only the text around them."


def mask_findings(call: Call, command: Steps, project: Project, redactor: Redactor) -> Iterator[Finding]:
    new_text = "\n".join(str(value) for key, value in call.input.items() if key not in ("old_string", "description"))
    masks = set(re.findall(re.escape(MASK_START) + r"[\w. -]{1,60}\]", new_text))
    paths = [call.input["file_path"]] if call.tool != "Read" and "file_path" in call.input else []
    effects = (effect for step in command.all for effect in effects_of(step, command.unknowns))
    paths += [effect.path for effect in effects if effect.action in ("write", "truncate")]
    redactor.refresh(at_once=True)
    for path in paths if masks else ():
        before = ""
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                before = file.read(_MAX_CHARACTERS)
        shown = redactor.hide(before)
        hiding_values = sorted(mask for mask in masks if shown.count(mask) > before.count(mask))
        if hiding_values and not all(value in new_text for value in redactor.values_in(before)):
            reason = f"This would write {hiding_values[0]} over the real value in {project.show(path)}."
            yield Finding(_NAME, "deny", reason, instead=_INSTEAD)
        elif new := sorted(mask for mask in masks if mask not in before):
            reason = f"{project.show(path)} gets the text {new[0]}, and not the secret that it stands for."
            yield Finding(_NAME, "warn", reason)
