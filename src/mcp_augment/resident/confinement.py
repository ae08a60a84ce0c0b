"""Tells whether a relay lives under the same restrictions as the resident.

The resident runs the user's hooks and reads files on a relay's behalf. For a relay in a sandbox or a container, that
would be a way out of it, and the files would not even be the same.
"""

import ctypes
import os
import resource
import sys

_NAMESPACES = ("mnt", "net", "pid", "user", "ipc", "uts")
# Not the limit on open files, which clients raise as they like.
_LIMITS = (resource.RLIMIT_AS, resource.RLIMIT_CPU, resource.RLIMIT_DATA, resource.RLIMIT_FSIZE, resource.RLIMIT_NPROC)
_STATUS_LINES = (b"Uid:", b"Gid:", b"Groups:", b"CapEff:", b"CapBnd:", b"NoNewPrivs:", b"Seccomp")


def confinement_of(pid: int) -> object:
    """A value that is equal for two processes only if each may do what the other may. Raises OSError."""
    if sys.platform == "linux":
        # A process under Landlock cannot read these links of one outside its domain.
        links = [os.readlink(f"/proc/{pid}/{name}") for name in ("root", *(f"ns/{each}" for each in _NAMESPACES))]
        with open(f"/proc/{pid}/status", "rb") as file:
            status = [line for line in file if line.startswith(_STATUS_LINES)]
        facts: object = links, status, [resource.prlimit(pid, limit) for limit in _LIMITS], _security_label(pid)
    else:
        # Two Seatbelt profiles cannot be compared, so a sandboxed process is like no other.
        facts = pid if ctypes.CDLL(None).sandbox_check(pid, None, 0) else None
    return facts


def _security_label(pid: int) -> bytes:
    """AppArmor's or SELinux's, if the system has either."""
    try:
        with open(f"/proc/{pid}/attr/current", "rb") as file:
            return file.read()
    except OSError:
        return b""
