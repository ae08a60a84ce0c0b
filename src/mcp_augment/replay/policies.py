"""The policies that a replay judges by: the one in force, and a proposed one. Loading them stores nothing."""

from mcp_augment.config.layers import compile_sources, errors_in, warnings_in
from mcp_augment.config.loading import Loader
from mcp_augment.config.policy import Policy, build_policy, table_at
from mcp_augment.config.sources import read_text
from mcp_augment.coordination.controls import CONTROLS
from mcp_augment.core import ConfigError, Project
from mcp_augment.guards.registry import GUARDS


def current_policy(project: Project) -> Policy:
    """The off switch does not count, since the question is what the guards would do. Raises ConfigError."""
    loader = Loader(project, GUARDS)
    loader.may_write = False
    policy = loader.policy()
    if policy.refusal:
        raise ConfigError(policy.refusal)
    return policy


def proposed_policy(current: Policy, path: str) -> Policy:
    """The user's own config, with this file trusted in place of the project's. Raises ConfigError."""
    if (text := read_text(path, path)) is None:
        raise ConfigError(f"{path}: no such file; --config takes a config like .mcp-augment/config.yaml")
    # A name that ends in .json would be taken for Claude Code's settings.
    layers = compile_sources({f"{path} (proposed)" if path.endswith(".json") else path: text}, GUARDS)
    if errors := errors_in(layers):
        raise ConfigError(errors[0])
    users = [layer for layer in current.layers if layer.is_users]
    return build_policy([*users, *layers], GUARDS)._replace(notices=tuple(warnings_in(layers)))


def not_replayed(policy: Policy) -> list[str]:
    """The parts of a policy that could also have stopped a call, but that run programs or need live sessions."""
    parts = {
        "hooks": policy.hooks,
        "custom guards": policy.custom_guards,
        "manual mode": policy.settings.mode == "manual",
    }
    controls = [control.name for control in CONTROLS if table_at(policy, control.name) is not None]
    return [name for name, is_there in parts.items() if is_there] + controls
