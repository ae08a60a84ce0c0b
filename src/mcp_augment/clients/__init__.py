"""One adapter for each coding client: what it can do, how its events read, and how it is wired."""

import importlib

from mcp_augment.clients.client import Client


def load(name: str) -> Client:
    """The adapter for one of `caller.CLIENTS`."""
    client: Client = importlib.import_module(f"{__name__}.{name}").CLIENT
    return client
