"""The `search` toolset: ripgrep, ast-grep and jq."""

from mcp_augment.tools.toolsets.search import code, jq

TOOLS = (*code.TOOLS, jq.TOOL)
