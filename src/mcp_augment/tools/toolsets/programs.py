"""Finds the programs that toolsets run."""

import os
import sys

from mcp_augment.config.policy import Policy
from mcp_augment.core import CallError, Project, is_program
from mcp_augment.sandbox.writable_paths import program_to_run_outside

_PACKAGE = "`apt install {0}`, `dnf install {0}` or `brew install {0}`"
INSTALL = {
    "rg": _PACKAGE.format("ripgrep"),
    "ast-grep": "mcp-augment's `search` extra, `pipx install ast-grep-cli` or `brew install ast-grep`",
    **{name: _PACKAGE.format(name) for name in ("jq", "tmux", "bash")},
}


def locate(name: str, project: Project, policy: Policy) -> str:
    """A program's path: beside our interpreter, where pip installs an extra's, or else on PATH. Raises CallError."""
    beside = os.path.join(os.path.dirname(sys.executable), name)
    if os.path.isabs(beside) and is_program(beside):
        return beside
    try:
        return program_to_run_outside(name, project, policy)
    except CallError as error:
        raise CallError(f"{error}; the user can install it with {INSTALL[name]}") from None
