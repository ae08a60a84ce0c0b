import pytest

from mcp_augment.system.mcp_client import over_http


@pytest.fixture
def folder_served():
    """Asks the HTTP server at an address in which folder it runs commands."""

    def ask(url, token):
        with over_http(url, f"Bearer {token}", "test") as session:
            return session.call("safe_bash", {"command": "pwd"}).text.removesuffix("\n")

    return ask
