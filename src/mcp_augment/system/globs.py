"""Matches a shell word's wildcards against the disk."""

import os
import re
from contextlib import suppress
from fnmatch import fnmatchcase

from mcp_augment.core import ShellError, composed

MAX_ENTRIES = 50_000


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text or "(" in text


def expand(pattern: str) -> list[str]:
    """The existing paths that an absolute pattern names, read as a glob and also as written.

    So quoting does not matter, and any mistake is toward more files. Raises ShellError past a limit.
    """
    paths, looked_at = ["/"], 0
    for part in filter(None, pattern.split("/")):
        found = [path for folder in paths if os.path.lexists(path := os.path.join(folder, part))]
        pending = list(paths) if has_wildcard(part) else []
        if part == "**":
            found += paths
        while pending:
            folder = pending.pop()
            entries = _entries(folder)
            looked_at += len(entries)
            if looked_at > MAX_ENTRIES:
                raise ShellError(f"a wildcard ranges over more than {MAX_ENTRIES:,} files")
            matches = [entry for entry in entries if name_matches(entry.name, part)]
            found += [entry.path for entry in matches]
            if part == "**":
                pending += [entry.path for entry in matches if entry.is_dir(follow_symlinks=False)]
        paths = list(dict.fromkeys(found))
    return [path + "/" for path in paths if os.path.isdir(path)] if pattern.endswith("/") else paths


def name_matches(name: str, pattern: str) -> bool:
    """Whether a pattern may match one name. An extended glob such as `!(a|b)` is taken to match anything."""
    if "(" in pattern:
        pattern = re.sub(r"[?*+@!]\(.*\)", "*", pattern)
    if not (name + pattern).isascii() and (name, pattern) != (plain := (composed(name), composed(pattern))):
        # A Mac's shells compose the accents of the names that they list.
        return name_matches(*plain) or fnmatchcase(name, pattern)
    return (pattern[0] == "." or name[0] != ".") and fnmatchcase(name, pattern.replace("[^", "[!"))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []
