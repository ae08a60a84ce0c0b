"""Finds the programs that toolsets run."""

import os
import sys

from mcp_augment.backends.backend import default_backend
from mcp_augment.backends.places import find_program
from mcp_augment.config.policy import Policy
from mcp_augment.errors import CallError
from mcp_augment.project import Project

_PACKAGE = "`apt install {0}`, `dnf install {0}` or `brew install {0}`"
INSTALL = {
    "rg": _PACKAGE.format("ripgrep"),
    "ast-grep": "mcp-augment's `search` extra, `pipx install ast-grep-cli` or `brew install ast-grep`",
    **{name: _PACKAGE.format(name) for name in ("jq", "tmux", "bash")},
}


def locate(name: str, project: Project, policy: Policy) -> str:
    """Beside our interpreter, where an extra puts it, else in an absolute PATH entry. Raises CallError."""
    beside = os.path.join(os.path.dirname(sys.executable), name)
    if os.path.isabs(beside) and os.path.isfile(beside) and os.access(beside, os.X_OK):
        return beside
    # These run outside the sandbox, so a sandboxed command must not be able to supply one.
    is_sandboxed = default_backend(policy).profile is not None
    if path := find_program(name, project, policy, out_of_reach=is_sandboxed):
        return path
    where = " outside the folders that the sandbox can write" * is_sandboxed
    raise CallError(f"{name} is not on PATH{where}; the user can install it with {INSTALL[name]}")
