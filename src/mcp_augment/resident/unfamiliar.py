"""Finds what a client's event holds that its adapter does not know. Each finding is said once a session."""

from mcp_augment.clients.client import Client, Event


def unknown_mode(client: Client, event: Event) -> str:
    """The client's permission mode, if we do not know what becomes of a question in it."""
    mode = event.payload.get("permission_mode")
    return str(mode) if client.permission_modes and mode and mode not in client.permission_modes else ""
