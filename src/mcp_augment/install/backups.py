"""Keeps private copies of each settings file from before we changed it."""

import os
import time

from mcp_augment.core import Project, checksum
from mcp_augment.system.storage import make_private_folder, replace_file

_KEPT = 10
_ORIGINAL = "original"


def backups_folder(project: Project) -> str:
    return os.path.join(project.state_folder, "backups")


def _folder_for(project: Project, path: str) -> str:
    name = f"{os.path.basename(path).lstrip('.')[:60]}-{checksum(os.fsencode(path))}"
    return os.path.join(backups_folder(project), name)


def save(project: Project, path: str, content: bytes, *, is_original: bool) -> None:
    """Raises OSError."""
    folder = _folder_for(project, path)
    make_private_folder(folder)
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    dated = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(seconds))}.{nanoseconds:09}Z"
    replace_file(os.path.join(folder, _ORIGINAL if is_original else dated), content)
    for name in sorted(set(os.listdir(folder)) - {_ORIGINAL})[:-_KEPT]:
        os.unlink(os.path.join(folder, name))


def original(project: Project, path: str) -> bytes | None:
    """The file as it was before it had any entry of ours."""
    try:
        with open(os.path.join(_folder_for(project, path), _ORIGINAL), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
