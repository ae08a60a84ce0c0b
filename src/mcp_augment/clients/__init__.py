"""One adapter for each coding client: what it can do, how its events read, and how it is wired."""

import importlib

from mcp_augment.clients.client import Client

CLIENTS = (
    "claude",
    "codex",
    "gemini",
    "kilo",
    "opencode",
    "cline",
    "cursor",
    "windsurf",
    "copilot",
    "antigravity",
    "grok",
)


def load(name: str) -> Client:
    """The adapter for one of `CLIENTS`."""
    client: Client = importlib.import_module(f"{__name__}.{name}").CLIENT
    return client
