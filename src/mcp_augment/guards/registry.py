"""Lists every built-in guard. A guard's module is imported only when a call first needs that guard."""

import importlib
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from mcp_augment.guards.guard import Guard


class RegisteredGuard(NamedTuple):
    name: str
    defined_at: str
    """`module.NAME`, within this package."""
    needs: Literal["call", "change", "steps", "git"]
    """The calls that it is run on: all, all but a file tool's reads, shell commands, or commands with a git step."""
    recommended: str
    """Its mode in the recommended preset."""
    strict: str = ""
    """Its mode in the strict preset, if that differs."""

    def load(self) -> "Guard":
        module, _, name = self.defined_at.partition(".")
        module = f"{__package__}.{module}"
        # A module that another thread is still importing lacks the name. import_module then waits for that thread.
        guard: Guard = getattr(sys.modules.get(module), name, None) or getattr(importlib.import_module(module), name)
        return guard

    @property
    def options(self) -> Mapping[str, tuple[str, str]]:
        return self.load().options


# Among findings that are equally strict, the earlier guard's is shown first.
GUARDS = (
    RegisteredGuard("shell.destructive_delete", "deletes.DESTRUCTIVE_DELETE", "change", "graded"),
    RegisteredGuard("files.protected", "files.PROTECTED", "change", "deny"),
    RegisteredGuard("self.protect", "self_protect.SELF_PROTECT", "call", "deny"),
    RegisteredGuard("files.outside_project", "files.OUTSIDE_PROJECT", "change", "ask"),
    RegisteredGuard("shell.secret_exfiltration", "secrets.SECRET_EXFILTRATION", "call", "graded"),
    RegisteredGuard("shell.system", "system.SYSTEM", "change", "deny"),
    RegisteredGuard("shell.pipe_to_shell", "launches.PIPE_TO_SHELL", "steps", "ask"),
    RegisteredGuard("shell.privilege", "launches.PRIVILEGE", "steps", "ask"),
    RegisteredGuard("git.discard", "git_discard.DISCARD", "git", "ask"),
    RegisteredGuard("git.history", "git_history.HISTORY", "steps", "graded"),
    RegisteredGuard("git.forced_branch_move", "git_history.FORCED_BRANCH_MOVE", "git", "deny"),
    RegisteredGuard("git.push_without_verify", "git_gates.PUSH_WITHOUT_VERIFY", "git", "deny"),
    RegisteredGuard("git.gate_bypass_env", "git_gates.GATE_BYPASS_ENV", "steps", "deny"),
    RegisteredGuard("data.database", "database.DATABASE", "steps", "ask"),
    RegisteredGuard("infra.containers", "containers.CONTAINERS", "steps", "ask"),
    RegisteredGuard("infra.cloud", "cloud.CLOUD", "change", "ask"),
    RegisteredGuard("shell.in_place_edit", "house_style.IN_PLACE_EDIT", "steps", "off", "deny"),
    RegisteredGuard("shell.heredoc", "house_style.HEREDOC", "steps", "off", "deny"),
    RegisteredGuard("shell.stdin_interpreter", "house_style.STDIN_INTERPRETER", "steps", "off", "ask"),
    RegisteredGuard("shell.compose_teardown", "house_style.COMPOSE_TEARDOWN", "steps", "off", "deny"),
    RegisteredGuard("shell.runaway_regex", "house_style.RUNAWAY_REGEX", "steps", "off", "deny"),
    RegisteredGuard("git.stage_all", "house_style.STAGE_ALL", "git", "off", "deny"),
)
