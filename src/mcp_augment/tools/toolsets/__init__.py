"""The sets of tools that a policy can switch on."""

from typing import NamedTuple

from mcp_augment.config.policy import Policy
from mcp_augment.core import CallError
from mcp_augment.tools.tool import Tool
from mcp_augment.tools.toolsets import search, tmux


class Toolset(NamedTuple):
    tools: tuple[Tool, ...]
    programs: tuple[str, ...]


TOOLSETS = {"search": Toolset(search.TOOLS, ("rg", "ast-grep", "jq")), "tmux": Toolset(tmux.TOOLS, ("tmux",))}


def switched_on(policy: Policy) -> list[str]:
    toolsets = policy.features.toolsets
    return [name for name in TOOLSETS if toolsets and getattr(toolsets, name)]


def tools_of(policy: Policy) -> dict[str, Tool]:
    return {tool.name: tool for name in switched_on(policy) for tool in TOOLSETS[name].tools}


def refuse_if_off(tool: str, policy: Policy) -> None:
    """Raises CallError for a tool whose toolset is off."""
    for name, toolset in TOOLSETS.items():
        if any(tool == each.name for each in toolset.tools) and name not in switched_on(policy):
            raise CallError(
                f"{tool} is in the {name} toolset, which is off; the user can add `toolsets: [{name}]` "
                "to .mcp-augment/config.yaml and run `mcp-augment trust`"
            )
