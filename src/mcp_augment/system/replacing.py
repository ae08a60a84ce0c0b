"""Changes a user's file so that it is always whole, and keeps its mode, owner and links."""

import ctypes
import os
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from subprocess import DEVNULL, run

from mcp_augment.core import CallError, real
from mcp_augment.system.storage import locked, remove_file

_COPYFILE_XATTR = 1 << 2
# Space is claimed first, so that a full disk fails before any old byte is overwritten.
_COPY_IN_PLACE = """
import os, shutil, sys
with open(sys.argv[1], "rb") as staged, open(sys.argv[2], "r+b", buffering=0) as target:
    old_size, new_size = (os.fstat(file.fileno()).st_size for file in (target, staged))
    try:
        if new_size > old_size and hasattr(os, "posix_fallocate"):
            os.posix_fallocate(target.fileno(), 0, new_size)
    except OSError as error:
        target.truncate(old_size)
        os.unlink(sys.argv[1])
        sys.exit(error.strerror)
    shutil.copyfileobj(staged, target)
    target.truncate()
os.unlink(sys.argv[1])
"""


def require_ordinary_file(status: os.stat_result, shown: str) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise CallError(f"{shown} is a folder, not a file; use safe_bash for folders")
    if not stat.S_ISREG(status.st_mode):
        kind = {stat.S_IFIFO: "a FIFO", stat.S_IFSOCK: "a socket"}.get(stat.S_IFMT(status.st_mode), "a device")
        raise CallError(f"{shown} is {kind}, not an ordinary file")


@dataclass(eq=False)
class HeldFile:
    """A file, existing or not, that no other thread or server changes while it is held."""

    path: str
    status: os.stat_result | None
    _locks: list[int]

    def read(self, limit_bytes: int = -1) -> bytes:
        with open(self.path, "rb") as file:
            # `read(n)` allocates n bytes first, which is slow for a small file and a large limit.
            return file.read(-1 if self.status and self.status.st_size < limit_bytes else limit_bytes)

    def replace(self, data: bytes) -> None:
        """Raises OSError or CallError, and then the file is as it was."""
        folder, name = os.path.split(self.path)
        if self.status and not os.access(self.path, os.W_OK):
            raise CallError(f"{name} is read-only; change its mode first if it should be edited")
        if self.status and (self.status.st_nlink > 1 or not os.access(folder, os.W_OK)):
            self._rewrite_in_place(data)
            return
        # The name is fixed, so the next write clears away what a killed one left.
        staged = os.path.join(folder, f".mcp-augment-{zlib.crc32(os.fsencode(name)):08x}.tmp")
        remove_file(staged)
        mode = 0o600 if self.status else 0o666
        try:
            with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(data)
                has_same_owner = self.status is None or self._copy_metadata(file.fileno(), self.status)
            if has_same_owner:
                os.replace(staged, self.path)
                return
        except BaseException:
            with suppress(OSError):
                os.unlink(staged)
            raise
        os.unlink(staged)
        self._rewrite_in_place(data)

    def _copy_metadata(self, descriptor: int, status: os.stat_result) -> bool:
        """False if the new file cannot be given the old one's owner."""
        ours = os.fstat(descriptor)
        if (ours.st_uid, ours.st_gid) != (status.st_uid, status.st_gid):
            try:
                os.fchown(descriptor, status.st_uid, status.st_gid)
            except PermissionError:
                return False
        os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
        if sys.platform == "linux":
            with suppress(OSError):
                for name in os.listxattr(self.path):
                    with suppress(OSError):
                        os.setxattr(descriptor, name, os.getxattr(self.path, name))
        elif sys.platform == "darwin":
            # Python has no calls for extended attributes there.
            with suppress(OSError), open(self.path, "rb") as old:
                ctypes.CDLL(None).fcopyfile(old.fileno(), descriptor, None, _COPYFILE_XATTR)
        return True

    def _rewrite_in_place(self, data: bytes) -> None:
        """Overwrite the file itself, for when a rename would lose its hard links or owner, or the folder is read-only.

        A plain write is cut short if we are killed, so a child in its own session does the copy. It holds our locks.
        """
        descriptor, staged = tempfile.mkstemp(prefix="mcp-augment-")
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
        except OSError:
            os.unlink(staged)
            raise
        argv = [sys.executable, "-I", "-S", "-c", _COPY_IN_PLACE, staged, self.path]
        done = run(argv, stdin=DEVNULL, capture_output=True, start_new_session=True, pass_fds=self._locks)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            kept = f"; the new text is in {staged}" if os.path.exists(staged) else ""
            raise CallError(f"the write failed: {cause}{kept}")


@contextmanager
def hold(path: str, shown: str) -> Iterator[HeldFile]:
    """Hold the file that `path` leads to. The lock is on its folder, which outlives a rename and needs no state."""
    path = real(path)
    with ExitStack() as stack:
        locks = [stack.enter_context(locked(os.path.dirname(path)))]
        status = None
        with suppress(FileNotFoundError):
            status = os.stat(path)
            require_ordinary_file(status, shown)
        if status and status.st_nlink > 1:
            locks.append(stack.enter_context(locked(path)))
        yield HeldFile(path, status, locks)
