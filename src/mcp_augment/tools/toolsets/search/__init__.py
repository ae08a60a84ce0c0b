"""The `search` toolset: ripgrep, ast-grep and jq.

The programs read no config of the user's or the project's: not `RIPGREP_CONFIG_PATH`, `sgconfig.yml` or `~/.jq`.
"""

from mcp_augment.tools.toolsets.search import code, jq

TOOLS = (*code.TOOLS, jq.TOOL)
