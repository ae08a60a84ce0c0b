"""Our own files: private folders, atomic replacement and locks between processes."""

import fcntl
import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mcp_augment.core import Json, StateError, describe


def make_private_folder(path: str) -> None:
    """Create a folder, and any missing parents, that only the user can enter."""
    if not os.path.isdir(path):
        make_private_folder(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)


def replace_file(path: str, data: bytes, mode: int = 0o600, *, is_durable: bool = True) -> None:
    """Put `data` at `path` durably, so that a reader sees the old file or the new one. Raises OSError."""
    staged = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            if is_durable:
                os.fsync(file.fileno())
        os.replace(staged, path)
    finally:
        remove_file(staged)


def remove_file(path: str) -> None:
    """Delete a file, if it is there. Raises OSError."""
    with suppress(FileNotFoundError):
        os.unlink(path)


def write_record(path: str, version: int, record: Json, *, is_durable: bool = True) -> None:
    """Store a private, versioned JSON object. Raises StateError."""
    try:
        make_private_folder(os.path.dirname(path))
        replace_file(path, json.dumps({"version": version, **record}).encode(), is_durable=is_durable)
    except OSError as error:
        raise StateError(f"cannot write {path}: {describe(error)}") from error


def read_record(path: str, version: int) -> Json | None:
    """Load what `write_record` stored, or None if there is no such file. Raises StateError."""
    try:
        with open(path, "rb") as file:
            record = json.loads(file.read())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise StateError(f"cannot read {path}: {describe(error)}") from error
    except ValueError as error:
        raise StateError(f"{path} is damaged") from error
    if not isinstance(record, dict) or not isinstance(record.get("version"), int):
        raise StateError(f"{path} is damaged")
    if record["version"] > version:
        raise StateError(f"{path} was written by a newer mcp-augment")
    return record


def try_lock(descriptor: int) -> bool:
    """Take the exclusive lock on an open file if it is free. Closing the file, or dying, gives it back."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: str) -> bool:
    """Whether a live process holds a file's lock. Raises OSError, also if there is no such file."""
    with open(path, "rb") as file:
        return not try_lock(file.fileno())


@contextmanager
def locked(path: str, *, create: bool = False, timeout_seconds: float = 20) -> Iterator[int]:
    """Hold a file or folder against other threads and processes. Raises OSError, and TimeoutError if it stays held."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT if create else os.O_RDONLY, 0o600)
    try:
        deadline = time.monotonic() + timeout_seconds
        pause_seconds = 0.0005
        while not try_lock(descriptor):
            if time.monotonic() > deadline:
                raise TimeoutError(0, f"another process has held a lock on {path} for {timeout_seconds:g} s")
            time.sleep(pause_seconds)
            pause_seconds = min(pause_seconds * 2, 0.02)
        yield descriptor
    finally:
        os.close(descriptor)


def scrambled(data: bytes, key: bytes) -> bytes:
    """Doing this twice gives the data back. It keeps secrets out of a search of the folder, and is no encryption."""
    pad = hashlib.shake_256(key).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(pad)).to_bytes(len(data))


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
