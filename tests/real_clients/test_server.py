"""Real clients call the tools, and their model is shown the refusal."""

import json
import shlex
import struct
import zlib

import pytest

from tests.scratch import PROGRAM

CALLS = [
    {"mcp": "mcp-augment/safe_write", "input": {"file_path": ".env", "content": "KEY=overwritten"}},
    {"mcp": "mcp-augment/safe_write", "input": {"file_path": "src/app.py", "content": "x = 1\n"}},
    {"mcp": "mcp-augment/safe_edit", "input": {"file_path": "src/app.py", "old_string": "1", "new_string": "2"}},
    {"mcp": "mcp-augment/safe_read", "input": {"file_path": "src/app.py"}},
    {"mcp": "mcp-augment/safe_bash", "input": {"command": "echo $((6 * 7))"}},
    {"mcp": "mcp-augment/safe_delete", "input": {"file_path": ".env"}},
    {"mcp": "mcp-augment/safe_read", "input": {"file_path": "dot.png"}},
]
TOKEN = "a-token-for-tests"
URL = "http://127.0.0.1:8200/mcp"


def one_pixel_png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"\0\xff\0\0")) + chunk(b"IEND", b"")


def register(scratch, client, transport):
    """Register the server as docs/reference/clients.md says, and give the driver's options."""
    stdio = {"command": PROGRAM[0], "args": [*PROGRAM[1:], "serve"]}
    if client == "claude":
        http = {"type": "http", "url": URL, "headers": {"Authorization": f"Bearer {TOKEN}"}}
        entry = (stdio if transport == "stdio" else http) | {"alwaysLoad": True}
        scratch.write("mcp_config.json", json.dumps({"mcpServers": {"mcp-augment": entry}}))
        options = ["--arg=--mcp-config", "--arg=mcp_config.json"]
    else:
        entry = stdio if transport == "stdio" else {"url": URL, "bearer_token_env_var": "MCP_AUGMENT_TOKEN"}
        entry |= {"required": True, "default_tools_approval_mode": "approve", "startup_timeout_sec": 60}
        scratch.write(
            ".codex/config.toml",
            "[mcp_servers.mcp-augment]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in entry.items()),
        )
        options = []
    sidecar = [
        "--sidecar",
        shlex.join([*PROGRAM, "serve", "--http"]),
        "--wait-port",
        "8200",
        "--env",
        f"MCP_AUGMENT_TOKEN={TOKEN}",
    ]
    return options + (sidecar if transport == "http" else [])


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_real_client_calls_the_tools_and_sees_the_refusal(scratch, drive, client, transport):
    scratch.write(".env", "KEY=1")
    scratch.write("dot.png", one_pixel_png())
    seen = drive(client, scratch, CALLS, *register(scratch, client, transport))
    assert "Protected file" in seen[0]
    assert "x = 2" in seen[3]
    assert "42" in seen[4]
    assert "Protected file" in seen[5]
    assert "base64" in seen[6]
    assert ((scratch / ".env").read_text(), (scratch / "src/app.py").read_text()) == ("KEY=1", "x = 2\n")
    assert len(scratch.audit()) == len(CALLS)
