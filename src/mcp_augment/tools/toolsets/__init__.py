"""Tools that a policy switches on. A toolset's module is imported only while it is on."""

from importlib import import_module
from typing import NamedTuple

from mcp_augment.config.policy import Policy
from mcp_augment.core.errors import CallError
from mcp_augment.tools.tool import Tool


class Toolset(NamedTuple):
    tools: tuple[str, ...]
    programs: tuple[str, ...]


TOOLSETS = {
    "search": Toolset(("search_text", "search_ast", "jq"), ("rg", "ast-grep", "jq")),
    "tmux": Toolset(("tmux_start", "tmux_send", "tmux_capture", "tmux_list", "tmux_end"), ("tmux",)),
}


def switched_on(policy: Policy) -> list[str]:
    return [name for name in TOOLSETS if name in policy.features.get("toolsets", {})]


def tools_of(policy: Policy) -> dict[str, Tool]:
    return {tool.name: tool for name in switched_on(policy) for tool in import_module(f"{__name__}.{name}").TOOLS}


def refuse_if_off(tool: str, policy: Policy) -> None:
    """Raises CallError for a tool whose toolset is off."""
    for name, toolset in TOOLSETS.items():
        if tool in toolset.tools and name not in switched_on(policy):
            raise CallError(
                f"{tool} is in the {name} toolset, which is off; the user can add `toolsets: [{name}]` "
                "to .mcp-augment/config.yaml and run `mcp-augment trust`"
            )
