"""Finds the files in an `apply_patch` text, which Codex, OpenCode, Kilo and Cline use for every change."""

import re

from mcp_augment.core import Call, CallError

# The clients trim a header's line, so an indented one counts too.
_HEADER = r"(?m)^[^\S\n]*\*\*\* ?(Add File|Update File|Delete File|Move to):(.*)$"


def patch_calls(patch: object, cwd: str) -> tuple[Call, ...]:
    """A write, an edit or a delete for each file. A move is an edit and a write. Raises CallError."""
    parts = re.split(_HEADER, patch.replace("\r\n", "\n")) if isinstance(patch, str) else []
    calls = []
    for verb, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        given, old, new = {"file_path": path.strip()}, _side(body, "-"), _side(body, "+")
        if verb == "Delete File":
            calls.append(Call("delete_file", given, cwd))
        elif verb == "Update File":
            calls.append(Call("Edit", given | {"old_string": old, "new_string": new}, cwd))
        else:
            calls.append(Call("Write", given | {"content": new}, cwd))
    if not calls:
        raise CallError("the patch names no file; start each with a line such as `*** Update File: PATH`")
    return tuple(calls)


def _side(body: str, sign: str) -> str:
    """The text before or after the change, as far as the hunks show it."""
    return "".join(line[1:] + "\n" for line in body.split("\n")[1:-1] if line[:1] in (sign, " ", ""))
