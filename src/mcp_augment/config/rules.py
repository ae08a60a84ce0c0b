"""Claude Code's patterns: the permission syntax of `rules` and of a hook's `if`, and a hook group's `matcher`."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote

from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

from mcp_augment.config.events import TOOL_EVENTS
from mcp_augment.config.tool_names import name_fits
from mcp_augment.core import Json, Project, absolute, composed, ignores_case, is_within_on_disk, spelled
from mcp_augment.core.nested import texts_in, values_at
from mcp_augment.system.globs import has_wildcard

FILE_TOOLS = ("Read", "Edit", "Write", "delete_file")
_PATH_TOOLS = (*FILE_TOOLS, "MultiEdit", "NotebookEdit", "Grep", "Glob")
# As in a browser, a backslash ends the host, and all before the last `@` is the login.
_HOST = re.compile(r"(?i)(?:\bhttps?:[/\\]*|\bwss?://)(?:[^\s/\\?#]*@)?(\[[^]\s]*\]|[^\s/\\?#:,;)\"'<>]+)")
_OUR_TOOLS = ("Bash", "Read", "Write", "Edit", "delete_file")


class Pattern(NamedTuple):
    """`Tool` or `Tool(specifier)`, compiled."""

    text: str
    tool: str
    specifier: str = ""
    base: str = ""
    """For a path: where it starts, one of `project`, `home`, `root` and `anywhere`."""
    regex: str = ""

    @property
    def argument(self) -> str:
        """The name of the argument that the specifier is about."""
        key, colon, _ = self.specifier.partition(":")
        if self.tool in ("Bash", "PowerShell"):
            return "command"
        if self.tool in _PATH_TOOLS:
            return "path" if self.tool in ("Grep", "Glob") else "file_path"
        return "value" if not colon else "url" if key.strip() == "domain" else key.strip()

    def matches_command(self, argv: Sequence[str]) -> bool:
        if not self.specifier:
            return True
        glob = re.sub(r":\*$", " *", self.specifier)
        spellings = (" ".join(argv), " ".join((os.path.basename(argv[0]), *argv[1:]))) if argv else ()
        # A trailing ` *` also matches the command with no arguments.
        return any(_fits(text, glob) or _fits(text, glob.removesuffix(" *")) for text in spellings)

    def matches_path(self, path: str, project: Project) -> bool:
        if not self.specifier:
            return True
        base = {"project": project.root, "home": project.home}.get(self.base, "/")
        if self.base == "anywhere" and is_within_on_disk(path, project.root):
            base = project.root
        if not is_within_on_disk(path, base):
            return False
        # Nobody can see how an accent is encoded, so that counts on no disk.
        inside = composed("/".join(path.split("/")[base.rstrip("/").count("/") + 1 :]))
        if re.search(self.regex, inside):
            return True
        return re.search(self.regex, inside, re.IGNORECASE) is not None and ignores_case(path)

    def matches_call(self, names: Sequence[str], given: Json, project: Project, *, is_strict: bool = False) -> bool:
        """Whether a call as a whole matches, by one of its tool's names and by its arguments.

        With `is_strict`, as for an `allow`, each value of an argument that has several must match.
        """
        if not any(name_fits(self.tool, name) for name in names):
            return False
        if not self.specifier:
            return True
        matches = self._argument_matches(given, project)
        return bool(matches) and (all if is_strict else any)(matches)

    def _argument_matches(self, given: Json, project: Project) -> list[bool]:
        key, colon, wanted = (part.strip() for part in self.specifier.partition(":"))
        if self.tool in _PATH_TOOLS:
            paths = values_at(given, "file_path") or values_at(given, "path") or ["."]
            return [self.matches_path(absolute(path, project.root, project.home), project) for path in paths]
        if self.tool == "PowerShell":
            folded = self._replace(specifier=self.specifier.lower())
            statements = re.split(r"[;|&\n]", "\n".join(values_at(given, "command")).lower())
            return [folded.matches_command(each.split()) for each in statements if each.strip()]
        if colon and key == "domain" and "domain" not in given:
            return [_fits(host, wanted.lower().rstrip(".")) for host in _hosts_in(given)]
        if colon and (values := values_at(given, key)):
            return [_fits(value, wanted) for value in values]
        # As in `Agent(Explore)`.
        return [any(_fits(value, self.specifier) for value in given.values() if isinstance(value, str))]

    def fixed_path(self, project: Project) -> str:
        """The deepest path that holds every match. Empty if they may be anywhere."""
        base = {"project": project.root, "home": project.home, "root": "/"}.get(self.base)
        parts = [part for part in self.specifier.removeprefix("~/").split("/") if part not in ("", ".")]
        fixed = list(takewhile(lambda part: not has_wildcard(part), parts))
        return spelled(os.path.join(base, *fixed)) if base and fixed else ""


def _fits(text: str, pattern: str) -> bool:
    """Only `*` is special."""
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))


def _hosts_in(given: Json) -> list[str]:
    """The hosts that a call fetches from: those of its `url`, or with none, of each address in its text."""
    urls = [url if "://" in url else f"https://{url.strip()}" for url in values_at(given, "url")]
    found = [match for url in urls if (match := _HOST.search(url))]
    found += [] if urls else [match for text in texts_in(given) for match in _HOST.finditer(text)]
    return [unquote(match[1]).lower().rstrip(".") for match in found]


def compile_pattern(text: str) -> Pattern:
    """Raises ValueError, saying what is wrong."""
    match = re.fullmatch(r"(?s)([\w*.:-]+)(?:\((.*)\))?", text.strip())
    if not match:
        raise ValueError("expected a tool and a pattern, such as Bash(npm publish *) or Edit(docs/**)")
    tool, specifier = match[1], (match[2] or "").strip()
    if specifier == "*":
        specifier = ""
    if tool not in _PATH_TOOLS or not specifier:
        # Outside quotes, a doubled space or a pasted no-break one would keep the pattern from ever matching.
        words = re.sub(r"""(['"])(.*?)\1|\s+""", lambda found: found[2] if found[1] else " ", specifier)
        return Pattern(text, tool, words)
    starts = {"//": "root", "~/": "home", "./": "project", "/": "project"}
    prefix = next((prefix for prefix in starts if specifier.startswith(prefix)), "")
    base = starts.get(prefix, "project" if "/" in specifier.removeprefix("**/").rstrip("/") else "anywhere")
    regex, includes = GitIgnoreBasicPattern.pattern_to_regex("/" * bool(prefix) + composed(specifier[len(prefix) :]))
    if not regex or not includes:
        raise ValueError("the pattern matches no file; write it as in .gitignore, without a leading ! or #")
    return Pattern(text, tool, specifier, base, regex)


def _exact_names(matcher: str) -> list[str] | None:
    is_list = re.fullmatch(r"[A-Za-z0-9_ ,|-]*", matcher)
    return [name.strip() for name in re.split(r"[|,]", matcher)] if is_list else None


def _matcher_regex(matcher: str) -> re.Pattern[str] | None:
    """The JavaScript regular expression in Python's spelling, or None if JavaScript would reject it."""
    if re.search(r"(?<!\\)\(\?(?![:=!<])", matcher):
        return None
    try:
        return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", matcher))
    except re.error:
        return None


def matcher_fits(matcher: str, value: str) -> bool:
    if matcher in ("", "*"):
        return True
    if (names := _exact_names(matcher)) is not None:
        return value in names
    pattern = _matcher_regex(matcher)
    return pattern is not None and pattern.search(value) is not None


def matcher_problem(matcher: str, event: str) -> str:
    """Why a matcher will not do what its author meant, or nothing."""
    names = _exact_names(matcher)
    if matcher == "*":
        return ""
    subject = f"the matcher '{matcher}'"
    is_rule = event in TOOL_EVENTS and re.fullmatch(rf"({'|'.join(_OUR_TOOLS)})\(.*\)", matcher)
    if is_rule and not any(matcher_fits(matcher, tool) for tool in _OUR_TOOLS):
        return f"{subject} never matches: a matcher sees only the tool's name, so put the pattern under `if`"
    if names is None:
        return "" if _matcher_regex(matcher) else f"{subject} is not a valid regular expression, and never matches"
    for name in names if event in TOOL_EVENTS else ():
        words = name.lower().removeprefix("safe_").split()
        if meant := [tool for tool in _OUR_TOOLS if name != tool and tool.lower() in words]:
            return f"'{name}' in the matcher never matches; did you mean '{'|'.join(meant)}'?"
    return ""
