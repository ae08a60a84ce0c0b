"""What the config says about the controls for several agents, which are in `coordination`."""

from mcp_augment.config.policy import Policy

_SESSION_EVENTS = ("SessionStart", "UserPromptSubmit", "SessionEnd")
# The events that a client must send us, besides PreToolUse, while a config key is on.
_EVENTS = {
    "sessions": _SESSION_EVENTS,
    "sessions.leases": ("PostToolUse", "PostToolUseFailure", "Stop"),
    "git.shared_checkout": _SESSION_EVENTS,
    "git.worktrees.sync": _SESSION_EVENTS,
}


def table_at(policy: Policy, key: str) -> object:
    """The value of a feature's dotted key, or None while it is off."""
    table: object = policy.features
    for name in key.split("."):
        table = None if table is None else getattr(table, name)
    return table


def events_needed(policy: Policy) -> set[str]:
    return {event for key, events in _EVENTS.items() if table_at(policy, key) is not None for event in events}
