"""Has a server list its tools. MCP's opening is spoken by hand, as the SDK belongs to the layer above."""

import http.client
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
from contextlib import closing, suppress
from urllib.parse import urlsplit

from mcp_augment import __version__
from mcp_augment.clients.caller import DOCTOR_CLIENT
from mcp_augment.core import Json
from mcp_augment.core.errors import AugmentError
from mcp_augment.core.text import one_line
from mcp_augment.system.settings import list_at, value_at

_SECONDS = 60
_LEAVE_SECONDS = 5
_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": DOCTOR_CLIENT, "version": __version__},
}
_OPENING: tuple[Json, ...] = (
    {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": _HELLO},
    {"jsonrpc": "2.0", "method": "notifications/initialized"},
    {"jsonrpc": "2.0", "id": 2, "method": "tools/list"},
)


def count_tools_over_stdio(argv: list[str], cwd: str, env: dict[str, str]) -> int:
    """Raises OSError, ValueError and AugmentError."""
    with tempfile.TemporaryFile() as log:
        pipe = subprocess.PIPE
        child = subprocess.Popen(argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True)
        assert child.stdin and child.stdout

        def end() -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)

        timer = threading.Timer(_SECONDS, end)
        timer.start()
        try:
            answer = None
            for message in _OPENING:
                os.write(child.stdin.fileno(), json.dumps(message).encode() + b"\n")
                while "id" in message and value_at(answer, "id") != message["id"]:
                    answer = json.loads(child.stdout.readline(1 << 24))
            return _count(answer)
        except (BrokenPipeError, ValueError) as error:
            log.seek(0)
            last_words = log.read().decode("utf-8", "replace").strip().rpartition("\n")[2]
            raise AugmentError(one_line(last_words) or "it gave no MCP answer") from error
        finally:
            # The end of its input lets it close its session as it would for a client.
            with suppress(subprocess.TimeoutExpired):
                child.communicate(timeout=_LEAVE_SECONDS)
            timer.cancel()
            end()
            child.wait()
            child.stdout.close()


def count_tools_over_http(url: str, authorization: str) -> int:
    """Raises the same and HTTPException; PermissionError if the token is refused."""
    address = urlsplit(url)
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers["Authorization"] = authorization if authorization.isascii() and authorization.isprintable() else ""
    with closing(http.client.HTTPConnection(address.netloc, timeout=_SECONDS / 4)) as connection:
        for message in _OPENING:
            connection.request("POST", address.path, json.dumps(message), headers)
            response = connection.getresponse()
            body = response.read().decode("utf-8", "replace")
            if response.status == 401:
                raise PermissionError
            if response.status >= 300:
                raise AugmentError(f"HTTP status {response.status}")
            if session := response.getheader("mcp-session-id"):
                headers["Mcp-Session-Id"] = session
        connection.request("DELETE", address.path, headers=headers)
        connection.getresponse().read()
    return _count(json.loads((re.findall(r"(?m)^data: ?(.*\S)", body) or [body])[-1]))


def _count(answer: object) -> int:
    names = [value_at(tool, "name") for tool in list_at(answer, "result", "tools")]
    if "get_hooks_config" not in names:
        raise AugmentError("what answered does not list our tools")
    return len(names)
