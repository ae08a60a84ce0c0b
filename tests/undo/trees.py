"""Reads a whole tree, without any of the code under test."""

import os
import stat
import zlib
from pathlib import Path


def tree(root, skip=(".git",)):
    """Each path's mode, with its bytes or its link's target."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name not in skip]
        for path in (Path(folder, name) for name in folders + files):
            mode = path.lstat().st_mode
            held = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
            found[str(path.relative_to(root))] = (oct(mode), held)
    return found


def git_state(scratch, cwd=None):
    """HEAD, the refs, the stash and the index."""
    queries = ("rev-parse --symbolic-full-name HEAD", "rev-parse HEAD", "for-each-ref", "stash list", "ls-files -sv")
    return {query: scratch.git(*query.split(), cwd=cwd) for query in queries}


def everything(scratch):
    return tree(scratch.root), git_state(scratch)


def kept(scratch):
    """All that the store holds, unpacked."""
    files = [path for path in store_of(scratch).rglob("*") if path.is_file() and "mirrors" not in path.parts]
    return b"".join(zlib.decompress(p.read_bytes()) if "objects" in p.parts else p.read_bytes() for p in files)


def store_of(scratch):
    return Path(scratch.project().own_state_folder, "undo")


def disk_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def opaque(scratch, body, name="script.sh"):
    """A command in which the guards can see nothing."""
    (scratch.temp / name).write_text(f"set -e\n{body}\n")
    return f'bash -c "$(< {scratch.temp / name})"'


def run(agent, scratch, body):
    response = agent.bash(opaque(scratch, body))
    assert response.data["exit_code"] == 0, response.text
    return response


def undo(agent, **arguments):
    response = agent.call("safe_undo", **arguments)
    assert not response.is_error, response.text
    return response


def steps(agent):
    return agent.call("safe_undo", list=True).data["steps"]
