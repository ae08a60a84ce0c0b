"""Every built-in guard. A guard's module is imported when a call first gives it something to look at."""

import importlib
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from mcp_augment.guards.guard import Guard


class Listed(NamedTuple):
    name: str
    place: str
    """Its module, and its name there."""
    needs: Literal["call", "change", "steps", "git"]
    """Without this it finds nothing: any call, one that is no file tool's read, a command, or a git step."""
    recommended: str
    strict: str = ""
    """Its mode in the strict preset, if that differs."""

    def load(self) -> "Guard":
        module, _, name = self.place.partition(".")
        module = f"{__package__}.{module}"
        # One that another thread is still importing lacks the name, and is waited for.
        guard: Guard = getattr(sys.modules.get(module), name, None) or getattr(importlib.import_module(module), name)
        return guard

    @property
    def options(self) -> Mapping[str, tuple[str, str]]:
        return self.load().options


# Among findings that are equally strict, the earlier guard's is shown first.
GUARDS = (
    Listed("shell.destructive_delete", "deletes.DESTRUCTIVE_DELETE", "change", "graded"),
    Listed("files.protected", "files.PROTECTED", "change", "deny"),
    Listed("self.protect", "self_protect.SELF_PROTECT", "call", "deny"),
    Listed("files.outside_project", "files.OUTSIDE_PROJECT", "change", "ask"),
    Listed("shell.secret_exfiltration", "secrets.SECRET_EXFILTRATION", "call", "graded"),
    Listed("shell.system", "system.SYSTEM", "change", "deny"),
    Listed("shell.pipe_to_shell", "launches.PIPE_TO_SHELL", "steps", "ask"),
    Listed("shell.privilege", "launches.PRIVILEGE", "steps", "ask"),
    Listed("git.discard", "git_discard.DISCARD", "git", "ask"),
    Listed("git.history", "git_history.HISTORY", "steps", "graded"),
    Listed("git.forced_branch_move", "git_history.FORCED_BRANCH_MOVE", "git", "deny"),
    Listed("git.push_without_verify", "git_gates.PUSH_WITHOUT_VERIFY", "git", "deny"),
    Listed("git.gate_bypass_env", "git_gates.GATE_BYPASS_ENV", "steps", "deny"),
    Listed("data.database", "database.DATABASE", "steps", "ask"),
    Listed("infra.containers", "containers.CONTAINERS", "steps", "ask"),
    Listed("infra.cloud", "cloud.CLOUD", "change", "ask"),
    Listed("shell.in_place_edit", "house_style.IN_PLACE_EDIT", "steps", "off", "deny"),
    Listed("shell.heredoc", "house_style.HEREDOC", "steps", "off", "deny"),
    Listed("shell.stdin_interpreter", "house_style.STDIN_INTERPRETER", "steps", "off", "ask"),
    Listed("shell.compose_teardown", "house_style.COMPOSE_TEARDOWN", "steps", "off", "deny"),
    Listed("shell.runaway_regex", "house_style.RUNAWAY_REGEX", "steps", "off", "deny"),
    Listed("git.stage_all", "house_style.STAGE_ALL", "git", "off", "deny"),
)
