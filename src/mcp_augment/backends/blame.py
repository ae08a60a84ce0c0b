"""Tells from a command's errors whether the sandbox stood in its way."""

import os
import re
from collections.abc import Iterator

from mcp_augment.backends.layout import Layout
from mcp_augment.project import Project
from mcp_augment.text import name_some

_READ_ONLY = r"(?i)read-only file system|\bEROFS\b"
_DENIED = r"(?i)permission denied|operation not permitted|\bEACCES\b|\bEPERM\b|only add regular|unsupported file type"
_MISSING = r"(?i)no such file|\bENOENT\b|not found|does not exist|connect"
_BUSY = r"(?i)resource busy|\bEBUSY\b"
_OFFLINE = (
    r"(?i)network is unreachable|failure in name resolution|could not resolve|name or service not known|nodename nor"
    r"|connection refused|(?:couldn't|could not|failed to) connect|\b(?:EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)\b"
)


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
        "network": f"The sandbox has no network, not even this machine's ports. The user can set `{key}.network`.",
        "secret": f"The sandbox hides secret files: @. The user can list one under `{key}.visible`.",
        "listed": "The sandbox hides @, as `sandbox.hidden` says.",
        "socket": f"The sandbox hides services' sockets: @. The user can list one under `{key}.sockets`.",
        "protected": f"The sandbox keeps @ read-only. The user can list that very path under `{key}.writable`.",
        "own": "The sandbox closes @, which is the guards' own. No key opens it.",
    }
    return [name_some(paths).join(sentences[kind].split("@", 1)) for kind, paths in found.items()]


def _closed_paths(line: str, layout: Layout, project: Project, read_only: str) -> Iterator[tuple[str, str]]:
    """The closed paths that a line names, with an error that closing them causes."""
    for path, rule in layout.rules.items():
        if rule.kind == "open" or not os.path.exists(path):
            continue
        is_folder, signs = os.path.isdir(path), [read_only, _BUSY]
        if rule.access == "hide":
            signs += [_MISSING] if is_folder or rule.kind == "socket" else []
            signs += [] if is_folder and "not permitted" not in read_only else [_DENIED]
        if not any(re.search(sign, line) for sign in signs):
            continue
        names = {path, project.show(path), *([] if is_folder or rule.access != "hide" else [os.path.basename(path)])}
        names |= {"/var/run"} if path == "/run" else set()
        for name in names:
            start = r"(?<![\w.-])"
            if match := re.search(rf"{start}{re.escape(name)}(?![\w-]|\.\w)[^\s'\":,]*", line):
                # In an emptied folder, a file that is missing outside as well is missing for the ordinary reason.
                inside = path + match[0][len(name) :].rstrip(".")
                if os.path.lexists(inside) or not re.search(_MISSING, line):
                    is_shown = rule.access == "read" and rule.kind == "secret"
                    yield "protected" if is_shown else rule.kind, inside if rule.kind == "socket" else path
                    break
