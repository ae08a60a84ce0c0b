"""Shows a person the script that they are about to trust."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress

from mcp_augment.core import GitError, Project, counted, describe, shorten
from mcp_augment.core.diffs import unified
from mcp_augment.git.queries import Git, find_top
from mcp_augment.secrets.files import is_secret
from mcp_augment.system import globs

_MAX_LINES = 80
_MAX_WIDTH = 300
_MAX_BYTES = 1 << 20
_MAX_MATCHES = 10
_COMMITS_SEARCHED = 20


def script_lines(path: str, digest: str, trusted_digest: str | None, project: Project) -> Iterator[str]:
    """A script's diff, or else its text. Its lines start with `|`, so that they cannot imitate our own messages."""
    if os.path.lexists(path):
        yield from _file_lines(path, digest, trusted_digest, project)
        return
    matches = sorted(filter(os.path.isfile, globs.expand(path)))
    for match in matches[:_MAX_MATCHES]:
        yield f"  {project.show(match)!r}:"
        yield from _file_lines(match, None, None, project)
    if len(matches) > _MAX_MATCHES:
        yield f"  Not shown: {counted(len(matches) - _MAX_MATCHES, 'more file')}."


def _file_lines(path: str, digest: str | None, trusted_digest: str | None, project: Project) -> Iterator[str]:
    if is_secret(os.path.realpath(path)):
        yield "  Not shown: it is a secret file."
        return
    try:
        with open(path, "rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        yield f"  Not shown: {describe(error)}."
        return
    if len(content) > _MAX_BYTES or b"\0" in content[:1024]:
        yield "  Not shown: it is binary, or over 1 MiB."
        return
    if digest and hashlib.sha256(content).hexdigest() != digest:
        yield "  Not shown: it changed again just now. Run this again."
        return
    text = content.decode(errors="backslashreplace")
    old = _from_git(path, trusted_digest, project) if trusted_digest else None
    if diff := old is not None and unified(old, text, _MAX_LINES, max_width=_MAX_WIDTH):
        yield "  Its changes since it was trusted:"
        yield from (f"  | {line}" for line in diff.split("\n"))
        return
    if trusted_digest:
        yield "  Its text now:"
    lines = text.removesuffix("\n").split("\n")
    yield from (f"  | {shorten(line, _MAX_WIDTH)}" for line in lines[:_MAX_LINES])
    if len(lines) > _MAX_LINES:
        yield f"  Not shown: {counted(len(lines) - _MAX_LINES, 'more line')}. Read the file before you trust it."


def _from_git(path: str, digest: str, project: Project) -> str | None:
    """The version with this hash, if the index or one of the file's last commits has it."""
    real = os.path.realpath(path)
    top = find_top(os.path.dirname(real))
    if top is None:
        return None
    git, name, commits = Git(project.env), os.path.relpath(real, top), []
    with suppress(GitError):
        commits = git.ask(top, "rev-list", f"-{_COMMITS_SEARCHED}", "HEAD", "--", f":(literal){name}").split()
    for revision in (":0", *commits):
        with suppress(GitError):
            content = os.fsencode(git.ask(top, "cat-file", "blob", f"{revision}:{name}"))
            if hashlib.sha256(content).hexdigest() == digest:
                return content.decode(errors="backslashreplace")
    return None
