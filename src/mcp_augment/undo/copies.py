"""The kept contents of files, each under the id that git would give it.

A small one is a loose git object, and a large one a plain copy. A secret file's is scrambled, in a folder that the
guards close to the agent. What a repository holds is not copied until it is needed, since a mirror has it.
"""

import hashlib
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import BinaryIO

from mcp_augment.core import GitError, StateError
from mcp_augment.system.cloning import clone
from mcp_augment.system.storage import make_private_folder, remove_file, scrambled
from mcp_augment.undo.mirror import Mirror
from mcp_augment.undo.private_git import PrivateGit, lines_for
from mcp_augment.undo.states import NotCovered, status_at
from mcp_augment.undo.store import BLOCK_BYTES, UndoStore, names_in

LARGE_BYTES = 1_000_000
_FETCHED_AT_ONCE_BYTES = 32_000_000
_DAMAGED = "its kept copy is damaged or missing"


def id_of(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def id_of_file(path: str) -> tuple[int, str]:
    """A large file's size and id. Raises OSError."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        return size, hashlib.file_digest(file, lambda: hashlib.sha1(b"blob %d\0" % size)).hexdigest()


def paths_of(store: UndoStore, blob: str) -> tuple[str, str, str]:
    """Where a small, a large and a secret copy would be."""
    small = f"{store.objects_folder}/{blob[:2]}/{blob[2:]}"
    return small, f"{store.large_folder}/{blob}", f"{store.secrets_folder}/{blob}"


def is_secret_copy(store: UndoStore, blob: str) -> bool:
    """Whether these contents are known only from a secret file, whatever a file that has them is called now."""
    small, _, secret = paths_of(store, blob)
    return bool(blob) and os.path.exists(secret) and not os.path.exists(small)


def _take_room(store: UndoStore, size: int) -> None:
    if size > store.spare_bytes:
        raise NotCovered("disk")
    store.spare_bytes -= size


def keep(store: UndoStore, data: bytes, *, is_secret: bool = False) -> str:
    """Store contents, and give their id. A copy that is there already is checked. Raises NotCovered and OSError."""
    blob = id_of(data)
    small, _, secret = paths_of(store, blob)
    is_secret = bool(data) and (is_secret or is_secret_copy(store, blob))
    if _read_small(secret if is_secret else small, blob, is_secret) is None:
        _take_room(store, len(data))
        # A short object takes a block or two of the disk either way, so it is not compressed.
        packed = zlib.compress(b"blob %d\0%b" % (len(data), data), 1 if len(data) > 2 * BLOCK_BYTES else 0)
        store.write(*((secret, scrambled(packed, blob.encode())) if is_secret else (small, packed)))
    return blob


def keep_large(store: UndoStore, path: str, size: int, *, only_by_clone: bool = False) -> tuple[int, str]:
    """Store a large file, and give its size and id. Raises NotCovered and OSError."""
    with store.staging() as staged:
        if not clone(path, staged):
            if only_by_clone:
                raise NotCovered("large")
            _take_room(store, size)
            shutil.copyfile(path, staged)
        os.chmod(staged, 0o600)
        size, blob = id_of_file(staged)
        make_private_folder(store.large_folder)
        os.rename(staged, paths_of(store, blob)[1])
    store.added_blocks += size // BLOCK_BYTES
    return size, blob


def _read_small(path: str, blob: str, is_secret: bool) -> bytes | None:
    with suppress(FileNotFoundError, zlib.error), open(path, "rb", 0) as file:
        whole = zlib.decompress(scrambled(file.readall(), blob.encode()) if is_secret else file.readall())
        if hashlib.sha1(whole).hexdigest() == blob:
            return whole.partition(b"\0")[2]
    return None


def _find(store: UndoStore, blob: str) -> bytes | str:
    """A copy's contents, or the path of a large one. Either is checked against the id. Raises StateError."""
    small, large, secret = paths_of(store, blob)
    for path in (small, secret):
        if (data := _read_small(path, blob, path == secret)) is not None:
            return data
    with suppress(FileNotFoundError):
        if id_of_file(large)[1] == blob:
            return large
    raise StateError(_DAMAGED)


def is_whole(store: UndoStore, blob: str) -> bool:
    """Whether there is a copy, by reading all of it."""
    with suppress(StateError):
        return _find(store, blob) is not None
    return False


def is_present(store: UndoStore, blob: str) -> bool:
    """The quick check. It finds what a power cut most often leaves: a copy that is missing or empty."""
    return any((status := status_at(path)) and status.st_size for path in paths_of(store, blob))


def load(store: UndoStore, blob: str) -> bytes:
    """Raises StateError."""
    if isinstance(found := _find(store, blob), bytes):
        return found
    with open(found, "rb") as file:
        return file.read()


def write_to(store: UndoStore, blob: str, target: BinaryIO) -> None:
    """Raises StateError and OSError."""
    if isinstance(found := _find(store, blob), bytes):
        target.write(found)
        return
    with open(found, "rb") as file:
        shutil.copyfileobj(file, target, 1 << 20)


def in_mirrors(store: UndoStore, blobs: Iterable[str]) -> Iterator[tuple[Mirror, dict[str, int]]]:
    """For each mirror, the sizes of those blobs that it has and no earlier one had."""
    git, missing = PrivateGit(store), set(blobs)
    for mirror in Mirror.all_in(store) if missing else ():
        with suppress(GitError):
            found = git.sizes_of(missing, git.own_folder(GIT_OBJECT_DIRECTORY=mirror.objects)) if missing else {}
            missing -= found.keys()
            yield mirror, found


def fetch(store: UndoStore, blobs: Mapping[str, bool]) -> None:
    """Copy from the mirrors those blobs that have no copy yet. Each says whether it is secret. Raises OSError."""
    git = PrivateGit(store)
    for mirror, sizes in in_mirrors(store, (blob for blob in blobs if not is_present(store, blob))):
        env = git.own_folder(GIT_OBJECT_DIRECTORY=mirror.objects)
        for batch in _batches(sizes):
            with suppress(GitError, NotCovered):
                output, at = git.run("cat-file", "--batch", "--buffer", env=env, stdin=lines_for(batch, "\n")), 0
                for blob in batch:
                    at = output.index(b"\n", at) + 1
                    keep(store, output[at : at + sizes[blob]], is_secret=blobs[blob])
                    at += sizes[blob] + 1


def _batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    batch: list[str] = []
    total_bytes = 0
    for blob, size in sizes.items():
        batch.append(blob)
        if (total_bytes := total_bytes + size) > _FETCHED_AT_ONCE_BYTES:
            yield batch
            batch, total_bytes = [], 0
    yield from [batch] if batch else []


def sizes_on_disk(store: UndoStore) -> dict[str, int]:
    """The room that each copy takes."""
    folders = {f"{store.objects_folder}/{group}": group for group in names_in(store.objects_folder) if len(group) == 2}
    sizes: dict[str, int] = {}
    for folder, start in (folders | {store.large_folder: "", store.secrets_folder: ""}).items():
        for name in names_in(folder):
            size = status.st_size if (status := status_at(f"{folder}/{name}")) else 0
            sizes[start + name] = sizes.get(start + name, 0) + -(-size // BLOCK_BYTES) * BLOCK_BYTES
    return sizes


def remove(store: UndoStore, blobs: Iterable[str]) -> None:
    """Raises OSError."""
    groups = set()
    for blob in blobs:
        groups.add(blob[:2])
        for path in paths_of(store, blob):
            remove_file(path)
    for group in groups:
        with suppress(OSError):
            os.rmdir(f"{store.objects_folder}/{group}")
