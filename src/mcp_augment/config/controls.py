"""Which of the controls for several agents a policy switches on."""

from typing import Any

from mcp_augment.config.policy import Policy

_LIFE = ("SessionStart", "UserPromptSubmit", "SessionEnd")
# Each module of `sessions`, the tables that switch it on, and the events that it needs besides those before a tool.
# Leases come before limits, so that a call that must wait for a lease spends no token.
CONTROLS = {
    "registry": ("sessions git.shared_checkout git.worktrees.sync", _LIFE),
    "pause": ("sessions.pause", ()),
    "broadcast": ("sessions.broadcast", _LIFE),
    "roles": ("sessions.roles", ()),
    "leases": ("sessions.leases", ("PostToolUse", "PostToolUseFailure", "Stop", *_LIFE)),
    "limits": ("limits", ()),
    "pushes": ("git.refuse_direct_push", ()),
    "worktrees": ("git.worktrees.sync", ("SessionStart",)),
    "shared_checkout": ("git.shared_checkout", _LIFE),
}
_TOP_KEYS = {path.partition(".")[0] for paths, _ in CONTROLS.values() for path in paths.split()}


def table_at(policy: Policy, path: str) -> Any:
    """A feature's table, or None while it is off."""
    table: Any = policy.features
    for key in path.split("."):
        table = None if table is None else table.get(key)
    return table


def declared(policy: Policy) -> list[str]:
    if policy.features.keys().isdisjoint(_TOP_KEYS):
        return []
    return [
        name for name, (path, _) in CONTROLS.items() if any(table_at(policy, each) is not None for each in path.split())
    ]


def events_needed(policy: Policy) -> set[str]:
    return {event for name in declared(policy) for event in CONTROLS[name][1]}
