"""Reads the credentials in a project's secret files, and reads a file again only when it has changed."""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from mcp_augment.core import decode_text
from mcp_augment.secrets.files import is_secret
from mcp_augment.secrets.search import SETTLED_NANOSECONDS, SecretSearch
from mcp_augment.secrets.settings import Setting, settings_in
from mcp_augment.secrets.values import credentials_in

MAX_FILE_BYTES = 8 << 20


class SecretFile(NamedTuple):
    stamp: tuple[int, ...]
    """Empty if the file was read so soon after a change that another might leave the same time."""
    digest: int = 0
    credentials: Sequence[Setting] = ()
    is_cut: bool = False


class SecretSources:
    """One for a project, shared by its redactors."""

    def __init__(self, root: str, cache_folder: str, extra_patterns: Sequence[str]) -> None:
        self._patterns = extra_patterns
        self._search = SecretSearch(root, cache_folder, extra_patterns)
        self._files: dict[str, SecretFile] = {}
        self._lock = threading.Lock()

    def look(self) -> tuple[dict[str, SecretFile], bool]:
        """The files by path, nearest first, and whether every folder was searched."""
        with self._lock:
            (paths, is_complete), files = self._search.candidates(), {}
            for path in paths:
                with suppress(OSError):
                    files[path] = self._current(path, self._files.get(path))
            self._files = files
            return files, is_complete

    def _current(self, path: str, known: SecretFile | None) -> SecretFile:
        status = os.stat(path)
        stamp: tuple[int, ...] = (status.st_ino, status.st_size, status.st_ctime_ns)
        if known and known.stamp == stamp:
            return known
        stamp = stamp if time.time_ns() - status.st_ctime_ns > SETTLED_NANOSECONDS else ()
        if not os.path.isfile(path) or not is_secret(path, self._patterns):
            return SecretFile(stamp)
        with open(path, "rb") as file:
            data = file.read(min(status.st_size + 4096, MAX_FILE_BYTES))
        is_cut = status.st_size > MAX_FILE_BYTES
        if known and known.digest == hash((data, is_cut)):
            return known._replace(stamp=stamp)
        if "\0" in (text := decode_text(data)):
            return SecretFile(stamp)
        settings = settings_in(text, os.path.basename(path))
        credentials = [(name, found) for name, value in settings for found in credentials_in(name, value)]
        return SecretFile(stamp, hash((data, is_cut)), credentials, is_cut)
