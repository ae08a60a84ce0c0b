"""Finds the hosts that a step's words name, and tells this machine from others."""

import re
from collections.abc import Iterable

from mcp_augment.shell.unknowns import is_known

# A name with no dot is a container's or a neighbour's.
_LOCAL_HOST = re.compile(r"[^.]*|127\.[\d.]+|0\.0\.0\.0|.*\.(localhost|local|test|docker\.internal)")
_ADDRESS = re.compile(r"(?:https?://)?(?:[^/@]*@)?(\[[^]]*\]|[^/:?#]*)(:\d+)?.*", re.DOTALL)
_URL = re.compile(r"""(?i)\b(?:https?|wss?|ftp)://([^\s/?#'"]+)""")


def host_and_port(address: str) -> tuple[str, str]:
    match = _ADDRESS.fullmatch(address)
    return (match[1].lower(), match[2] or "") if match else (address, "")


def hosts_in(texts: Iterable[str]) -> list[str]:
    """Of the web addresses in them."""
    return [host_and_port(place)[0] for text in texts if "://" in text for place in _URL.findall(text)]


def is_local(host: str) -> bool:
    return is_known(host) and _LOCAL_HOST.fullmatch(host) is not None
