"""Claude Code's permission syntax, as used by `rules` and by a hook's `if`."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import NamedTuple

from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

from mcp_augment.core import Project, is_within
from mcp_augment.system.globs import has_wildcard

FILE_TOOLS = ("Read", "Edit", "Write", "delete_file")


class Pattern(NamedTuple):
    """`Tool` or `Tool(specifier)`, compiled."""

    text: str
    tool: str
    specifier: str = ""
    base: str = ""
    """For a path: where it starts, one of `project`, `home`, `root` and `anywhere`."""
    regex: str = ""

    def matches_command(self, argv: Sequence[str]) -> bool:
        if not self.specifier:
            return True
        glob = re.sub(r":\*$", " *", self.specifier).replace("[", "[[]").replace("?", "[?]")
        spellings = (" ".join(argv), " ".join((os.path.basename(argv[0]), *argv[1:]))) if argv else ()
        # A trailing ` *` also matches the command with no arguments.
        return any(fnmatchcase(text, glob) or fnmatchcase(text, glob.removesuffix(" *")) for text in spellings)

    def matches_path(self, path: str, project: Project) -> bool:
        if not self.specifier:
            return True
        base = {"project": project.root, "home": project.home}.get(self.base, "/")
        if self.base == "anywhere" and is_within(path, project.root):
            base = project.root
        return is_within(path, base) and re.search(self.regex, path[len(base) :].lstrip("/")) is not None

    def fixed_path(self, project: Project) -> str:
        """The deepest path that holds every match. Empty if they may be anywhere."""
        base = {"project": project.root, "home": project.home, "root": "/"}.get(self.base)
        parts = [part for part in self.specifier.removeprefix("~/").split("/") if part not in ("", ".")]
        fixed = list(takewhile(lambda part: not has_wildcard(part), parts))
        return os.path.join(base, *fixed) if base and fixed else ""


def compile_pattern(text: str) -> Pattern:
    """Raises ValueError, saying what is wrong."""
    match = re.fullmatch(r"(?s)([\w*-]+)(?:\((.*)\))?", text.strip())
    if not match:
        raise ValueError("expected a tool and a pattern, such as Bash(npm publish *) or Edit(docs/**)")
    tool, specifier = match[1], (match[2] or "").strip()
    if specifier == "*":
        specifier = ""
    if tool == "Bash" or not specifier:
        # Outside quotes, a doubled space or a pasted no-break one would keep the pattern from ever matching.
        words = re.sub(r"""(['"])(.*?)\1|\s+""", lambda found: found[2] if found[1] else " ", specifier)
        return Pattern(text, tool, words)
    starts = {"//": "root", "~/": "home", "./": "project", "/": "project"}
    prefix = next((prefix for prefix in starts if specifier.startswith(prefix)), "")
    base = starts.get(prefix, "project" if "/" in specifier.removeprefix("**/").rstrip("/") else "anywhere")
    regex, includes = GitIgnoreBasicPattern.pattern_to_regex("/" * bool(prefix) + specifier[len(prefix) :])
    if not regex or not includes:
        raise ValueError("the pattern matches no file; write it as in .gitignore, without a leading ! or #")
    return Pattern(text, tool, specifier, base, regex)
