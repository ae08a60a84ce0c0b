"""Writes the HTTP server's address and token to `mcp_config.json`, in the form that clients read."""

import json
import os

from mcp_augment.config.sources import read_text
from mcp_augment.core import ConfigError, Project
from mcp_augment.git.queries import Git, find_top
from mcp_augment.install.scope import exclude_line
from mcp_augment.install.service import RunningServer
from mcp_augment.system.storage import replace_file

FILE_NAME = "mcp_config.json"


def merge_entry(project: Project, server: RunningServer) -> str:
    """Put our entry in the project's file beside any others, private and out of git. Gives the file's path."""
    path = os.path.join(project.root, FILE_NAME)
    try:
        document = json.loads((read_text(path, path) or "").strip() or "{}")
        entry = document.setdefault("mcpServers", {}).setdefault("mcp-augment", {})
        entry |= {"type": "http", "url": server.url}
        entry.setdefault("headers", {})["Authorization"] = f"Bearer {server.token}"
    except (ValueError, AttributeError, TypeError) as error:
        problem = f"{path} is not a JSON object of mcpServers ({error})"
        raise ConfigError(f"{problem}, and was left alone; correct or remove it") from error
    for stale in ("command", "args"):
        entry.pop(stale, None)
    _keep_out_of_git(project, path)
    replace_file(os.path.realpath(path), json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n")
    return path


def _keep_out_of_git(project: Project, path: str) -> None:
    top = find_top(project.root)
    if top is None:
        return
    git = Git(project.env)
    if git.ask(project.root, "ls-files", "--", FILE_NAME):
        advice = f"run `git rm --cached {FILE_NAME}`"
        raise ConfigError(f"{path} is tracked by git, so the token was not put in it; {advice}")
    if git.ignores(top, path):
        return
    exclude, line = exclude_line(git, top, path)
    os.makedirs(os.path.dirname(exclude), exist_ok=True)
    with open(exclude, "ab") as file:
        file.write(os.fsencode(f"\n{line}\n"))
