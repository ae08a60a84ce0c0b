"""The person's off switch. It is a plain file, so that it works when the config, trust or a database is broken."""

import os
import time
from contextlib import suppress
from types import MappingProxyType

from mcp_augment.config.models.file import Features
from mcp_augment.config.policy import SELF_PROTECT, Policy
from mcp_augment.core import Project
from mcp_augment.git.repository import shared_state_folder


def switch_paths(project: Project) -> tuple[str, str]:
    """The switch for this repository, and the one for all of the user's projects."""
    return os.path.join(shared_state_folder(project), "off"), os.path.join(project.state_folder, "off")


def off_notice(project: Project) -> str:
    """The warning to show while a switch is set. Empty if none is."""
    for path, where in zip(switch_paths(project), ("in this repository", "in every project"), strict=True):
        with suppress(OSError):
            since = time.strftime("%Y-%m-%d %H:%M", time.localtime(os.stat(path).st_mtime))
            return (
                f"THE GUARDS ARE OFF {where}, since {since}. The user can restore them with `mcp-augment sessions on`."
            )
    return ""


def as_switched(policy: Policy, project: Project) -> Policy:
    """With a switch set, nothing stops or changes a call but `self.protect`. The log and undo go on."""
    notice = off_notice(project)
    if not notice:
        return policy
    guards = {name: each if name == SELF_PROTECT else each.replace(mode="off") for name, each in policy.guards.items()}
    return policy._replace(
        guards=MappingProxyType(guards),
        rules=(),
        hooks=(),
        custom_guards=(),
        edit_checks=(),
        stop_checks=(),
        settings=policy.settings.replace(mode="auto"),
        features=Features.model_construct(undo=policy.features.undo, toolsets=policy.features.toolsets),
        notices=(notice,),
        errors=(),
        refusal="",
        off=notice,
    )
