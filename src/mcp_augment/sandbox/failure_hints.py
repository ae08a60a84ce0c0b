"""Tells from a command's errors whether the sandbox stood in its way.

It goes by English error messages, so a program that swallows or rewords them gets no hint.
"""

import os
import re
import shlex
from collections.abc import Iterator

from mcp_augment.core import Project, name_some
from mcp_augment.sandbox.layout import Layout, PathRule
from mcp_augment.sandbox.writable_paths import is_in_any

_READ_ONLY = r"(?i)read-only file system|\bEROFS\b"
_DENIED = r"(?i)permission denied|operation not permitted|\bEACCES\b|\bEPERM\b|only add regular|unsupported file type"
_MISSING = r"(?i)no such file|\bENOENT\b|not found|does not exist|connect"
_BUSY = r"(?i)resource busy|\bEBUSY\b"
_OFFLINE = (
    r"(?i)network is unreachable|failure in name resolution|could not resolve|name or service not known|nodename nor"
    r"|connection refused|(?:couldn't|could not|failed to) connect|\b(?:EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)\b"
    r"|from versions: none|(?:unable|failed) to (?:resolve|lookup) (?:host|address)|temporary failure resolving"
    r"|dns error|no such host|unknown ?host|failed to establish a new connection|fetch failed"
)
# These commands may fail without mentioning the network, as `curl -s` does.
_FETCHES = (
    r"(?m)(?:^|[\s;&|(/])(?:(?:curl|wget|ssh|scp|gh|npx|uvx|pipx)\s|git\s+(?:clone|fetch|pull|push|ls-remote)\b"
    r"|(?:pip[\d.]*|uv|poetry|pdm|conda|npm|pnpm|yarn|bun|cargo|go|gem|bundle|composer|apt|apt-get|brew)\s+"
    r"(?:-\S+\s+)*(?:install|i|ci|add|sync|lock|update|upgrade|download|fetch|get|mod|publish)(?!\S))"
)
_GIT_LEFT = r"(?m)^(?:error|warning|fatal): unable to (?:unlink(?: old)?|create file) '?(.+?)'?: (.*)"


def _no_network(layout: Layout) -> str:
    key = layout.profile.key
    return f"The sandbox has no network, not even this machine's ports. The user can set `{key}.network`."


def network_hint(command: str, layout: Layout) -> list[str]:
    """For a command that failed with no error that `explain` knows: a hint, if it is one that usually downloads."""
    is_likely = not layout.profile.network and re.search(_FETCHES, command)
    return [f"This command may need the network. {_no_network(layout)}"] if is_likely else []


def git_copies_shown(command: str, layout: Layout, project: Project, *, has_failed: bool) -> list[str]:
    """Names the files for which git's copy is shown. That causes no error, so it is said whenever it may matter."""
    is_concerned = has_failed or re.search(r"\bgit\s+(?:status|diff|add|commit|stash)\b", command)
    paths = [path for path, rule in layout.rules.items() if rule.git_copy]
    named = name_some(project.show(path) for path in paths if is_concerned or os.path.basename(path) in command)
    text = f"The sandbox hides the unstaged changes to secret files, and shows git's copy of {named}."
    return [f"{text} The user can list one under `{layout.profile.key}.visible`."] if named else []


def _partial_checkout(errors: str, read_only: str) -> list[str]:
    """Advice for when git switched branch but could not replace a read-only file. It then refuses to switch back."""
    left = [name for name, why in re.findall(_GIT_LEFT, errors) if re.search(f"{read_only}|resource busy", why)]
    if not left:
        return []
    paths = shlex.join(f":/{name}" for name in dict.fromkeys(left))
    return [
        f"Git left {name_some(left)} unchanged, but may have changed the other files and the branch. `git status` "
        f"then shows that as a change: do not commit it. If the branch did change, `git add -A -- {paths} && git "
        "checkout -` goes back. To stay on a branch where it differs, ask the user to switch in their own terminal."
    ]


def explain(errors: str, layout: Layout, project: Project, *, is_seatbelt: bool) -> list[str]:
    """A sentence for each cause, with the key that the user could change."""
    key = layout.profile.key
    read_only = _READ_ONLY + "|operation not permitted" * is_seatbelt
    found: dict[str, list[str]] = {}
    for line in dict.fromkeys(errors.splitlines()):
        if not any(re.search(sign, line) for sign in (read_only, _DENIED, _MISSING, _BUSY, _OFFLINE)):
            continue
        causes = list(_closed_paths(line, layout, project, read_only))
        for kind, path in causes:
            found.setdefault(kind, []).append(project.show(path))
        if not causes and re.search(read_only, line):
            found["write"] = []
        elif not causes and not layout.profile.network and re.search(_OFFLINE, line):
            found["network"] = []
    sentences = {
        "write": "The sandbox lets a command write only in the project, temp folders and listed folders. "
        f"The user can list another under `{key}.writable`.",
        "network": _no_network(layout),
        "secret": f"The sandbox hides secret files: @. The user can list one under `{key}.visible`.",
        "listed": "The sandbox hides @, as `sandbox.hidden` says.",
        "socket": f"The sandbox hides services' sockets: @. The user can list one under `{key}.sockets`.",
        "protected": f"The sandbox keeps @ read-only. The user can list that very path under `{key}.writable`.",
        "own": "The sandbox closes @, which is the guards' own. No key opens it.",
    }
    said = [name_some(paths).join(sentences[kind].split("@", 1)) for kind, paths in found.items()]
    return said + _partial_checkout(errors, read_only)


def _closed_paths(line: str, layout: Layout, project: Project, read_only: str) -> Iterator[tuple[str, str]]:
    """The kind and path of each hidden or read-only place that a line names, with an error that its rule can cause."""
    own = [path for path, rule in layout.rules.items() if rule.kind == "own"]
    for path, rule in layout.rules.items():
        # No key opens what lies in our own folders, so a hint that names one would mislead.
        if rule.kind == "open" or not os.path.exists(path) or (rule.kind != "own" and is_in_any(path, own)):
            continue
        is_explained = any(re.search(sign, line) for sign in _errors_caused_by(rule, path, read_only))
        if is_explained and (named := _path_named(line, path, rule, project)):
            is_shown = rule.access == "read" and rule.kind == "secret"
            yield "protected" if is_shown else rule.kind, named if rule.kind == "socket" else path


def _errors_caused_by(rule: PathRule, path: str, read_only: str) -> Iterator[str]:
    yield from (read_only, _BUSY)
    if rule.access == "hide" and (os.path.isdir(path) or rule.kind == "socket"):
        yield _MISSING
    # Bubblewrap shows a hidden folder as empty. Seatbelt, whose error is "not permitted", denies it as it does a file.
    if rule.access == "hide" and (not os.path.isdir(path) or "not permitted" in read_only):
        yield _DENIED


def _path_named(line: str, path: str, rule: PathRule, project: Project) -> str:
    """The path at or under `path` that a line names, or nothing."""
    names = {path, project.show(path), "/var/run" if path == "/run" else path}
    if rule.access == "hide" and not os.path.isdir(path):
        names.add(os.path.basename(path))
    for name in names:
        if match := re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)[^\s'\":,]*", line):
            named = path + match[0][len(name) :].rstrip(".")
            # A file that does not exist outside the sandbox either is not missing because of the sandbox.
            if os.path.lexists(named) or not re.search(_MISSING, line):
                return named
    return ""
