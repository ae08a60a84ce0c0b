"""Tools' names as Claude Code spells them, in which rules and descriptions are written for every client."""

import difflib
from fnmatch import fnmatchcase

ANY_SERVER = "*"
"""Stands in a name for a server that the client has not named."""
OUR_SERVER = "mcp_augment"
_CLAUDE_TOOLS = """Bash PowerShell Read Edit Write delete_file MultiEdit NotebookEdit Grep Glob WebFetch WebSearch Agent
    Task Skill Monitor TodoWrite""".split()
_OTHER_WORDS = {"shell": "Bash", "delete": "delete_file", "readfile": "Read", "writefile": "Write"}


def server_and_tool(name: str) -> tuple[str, str]:
    """The two parts of `mcp__SERVER__TOOL`, folded, since clients differ in what they make of a `-` or a `.`.

    A client's own tool has no server.
    """
    folded = name[:300].lower().replace("-", "_").replace(".", "_")
    if not folded.startswith("mcp__"):
        return "", folded
    server, _, tool = folded.removeprefix("mcp__").partition("__")
    return server, tool


def name_fits(pattern: str, name: str) -> bool:
    """Whether a tool's name matches `Tool`, `mcp__SERVER` or `mcp__SERVER__TOOL`, in which `*` is any text."""
    if not pattern.startswith("mcp__"):
        return fnmatchcase(name, pattern)
    (wanted_server, wanted_tool), (server, tool) = server_and_tool(pattern), server_and_tool(name)
    if server == OUR_SERVER:
        # Our tools are judged as Bash, Read and so on, and a wildcard for servers is meant for the others.
        return wanted_server in (server, f"plugin_{server}_{server}") and fnmatchcase(tool, wanted_tool or "*")
    if server == ANY_SERVER:
        return fnmatchcase(tool, wanted_tool) if wanted_tool.strip("*") else wanted_server == "*"
    # A plugin's server is called `plugin_PLUGIN_SERVER`.
    is_server = fnmatchcase(server, wanted_server) or fnmatchcase(server, f"plugin_*_{wanted_server}")
    return bool(server) and is_server and fnmatchcase(tool, wanted_tool or "*")


def misspelling_in(pattern: str) -> str:
    """What to write instead, for a name that is meant for a well-known tool and would never match. Else nothing."""
    if pattern in _CLAUDE_TOOLS or pattern.startswith("mcp__"):
        return ""
    if pattern.lower().startswith("mcp") and pattern[3:4] in ("_", ":", "."):
        return "write a server's tool as mcp__SERVER__TOOL"
    by_folded = {tool.lower().replace("_", ""): tool for tool in _CLAUDE_TOOLS} | _OTHER_WORDS
    folded = pattern.lower().removeprefix("safe_").replace("_", "")
    near = (
        []
        if "*" in pattern
        else difflib.get_close_matches(folded, by_folded, n=1, cutoff=0.75 if len(folded) < 6 else 0.85)
    )
    return f"did you mean '{by_folded[near[0]]}'?" if near else ""
