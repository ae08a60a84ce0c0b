"""Writing, editing and deleting. An edit leaves every character outside its match as it was."""

import difflib
import os
import re
import stat
from bisect import bisect_left

from mcp_augment.core import Call, CallError, Project, Result, decode_text, diffs, name_some, real, shorten
from mcp_augment.system.replacing import hold
from mcp_augment.tools.operations.encoding import BINARY, Encoding, check_match_starts, check_new_text, text_encoding

MAX_EDIT_BYTES = 10_000_000
_DIFF_LINES = 40
_MAX_LINES_COMPARED = 20_000


def write(call: Call, project: Project) -> Result:
    """Write the text as given. A file with a byte order mark, which the agent cannot see, keeps it and its encoding."""
    path, content = call.input["file_path"], call.input["content"]
    try:
        if not os.path.isdir(folder := os.path.dirname(real(path))):
            os.makedirs(folder, exist_ok=True)
    except FileExistsError as error:
        raise CallError(f"{project.show(error.filename)} is a file, so nothing can be put inside it") from error
    with hold(path, project.show(path)) as file:
        old = file.read(MAX_EDIT_BYTES) if file.status else b""
        if encoding := text_encoding(old):
            check_new_text(old, content, project.show(path), is_whole_file=len(old) < MAX_EDIT_BYTES)
        has_mark = encoding and encoding.mark
        data = (encoding or Encoding()).encode(content.removeprefix("\ufeff") if has_mark else content)
        previous = decode_text(old) if file.status else None
        file.replace(data)
    remarks = {} if encoding else {"note": f"It was {BINARY}. It is now UTF-8."}
    return Result({"wrote": path, "bytes": len(data), **remarks}, previous=previous)


def edit(call: Call, project: Project) -> Result:
    path = call.input["file_path"]
    shown = project.show(path)
    with hold(path, shown) as file:
        if file.status is None:
            raise FileNotFoundError
        if (size := file.status.st_size) > MAX_EDIT_BYTES:
            raise CallError(f"{shown} has {size:,} bytes and the limit is {MAX_EDIT_BYTES:,}; use safe_bash")
        data = file.read()
        encoding = text_encoding(data)
        if encoding is None:
            raise CallError(f"{shown} is {BINARY}, and cannot be edited as text; use safe_bash")
        before = encoding.decode(data)
        old, new = call.input["old_string"], call.input["new_string"]
        if not check_new_text(data, old + new, shown) and encoding.name == "utf-8":
            check_match_starts(before, old, shown)
        if call.input["replace_all"] and old and before.count(old) * (len(new) - len(old)) > MAX_EDIT_BYTES:
            raise CallError(f"this would add more than {MAX_EDIT_BYTES:,} characters to {shown}")
        after, count = substitute(before, old, new, call.input["replace_all"])
        file.replace(encoding.encode(after))
    diff = diffs.unified(before, after, _DIFF_LINES)
    return Result({"edited": path, "replacements": count, "diff": diff}, previous=before)


def delete(call: Call, project: Project) -> Result:
    """Remove a file. For a symlink, that is the link and not what it points to."""
    path = call.input["file_path"]
    if stat.S_ISDIR(os.lstat(path).st_mode):
        raise CallError(f"{project.show(path)} is a folder, and safe_delete removes only files; use safe_bash")
    os.unlink(path)
    return Result({"deleted": path})


def substitute(text: str, old: str, new: str, replace_all: bool) -> tuple[str, int]:
    """The new text and the number of replacements. A plain newline in `old` matches CRLF too. Raises CallError."""
    if not old:
        raise CallError("old_string is empty; to write a whole file, use safe_write")
    if old == new:
        raise CallError("old_string and new_string are the same, so there is nothing to change")
    is_literal = "\r\n" not in text or "\r" in old
    plain = text if is_literal else text.replace("\r\n", "\n")
    first = plain.find(old)
    if first < 0:
        raise CallError(f"old_string not found in file{_nearest(plain, old)}")
    if not replace_all and plain.find(old, first + 1) >= 0:
        raise CallError(_ambiguous(plain, old))
    if is_literal:
        return text.replace(old, new), text.count(old)
    # The positions in `plain` where a carriage return was dropped. They map a match back to its place in `text`.
    dropped = [match.start() - index for index, match in enumerate(re.finditer("\r\n", text))]
    pieces, done = [], 0
    while first >= 0:
        start, end = (at + bisect_left(dropped, at) for at in (first, first + len(old)))
        pieces += [text[done:start], _with_endings_of(text, start, end, new)]
        done, first = end, plain.find(old, first + len(old))
    return "".join([*pieces, text[done:]]), len(pieces) // 2


def _with_endings_of(text: str, start: int, end: int, new: str) -> str:
    """`new` with the old text's line endings. An unchanged line keeps its own; a new one takes a neighbour's."""
    if "\r" in new or "\n" not in new:
        return new
    old_lines, new_lines = text[start:end].split("\n"), new.split("\n")
    next_newline = text.find("\n", start)
    nearby = next_newline if next_newline >= 0 else text.rfind("\n")
    endings = ["\r\n" if text[nearby - 1 : nearby] == "\r" else "\n"] * (len(new_lines) - 1)
    old_endings = ["\r\n" if line.endswith("\r") else "\n" for line in old_lines[:-1]]
    if len(set(old_endings)) > 1:
        matcher = difflib.SequenceMatcher(None, [line.removesuffix("\r") for line in old_lines[:-1]], new_lines[:-1])
        for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            count = min(old_end - old_start, new_end - new_start)
            endings[new_start : new_start + count] = old_endings[old_start : old_start + count]
    return "".join(line + ending for line, ending in zip(new_lines, [*endings, ""], strict=True))


def _ambiguous(text: str, old: str) -> str:
    lines: list[str] = []
    at = text.find(old)
    while at >= 0 and len(lines) < 10:
        lines.append(str(text.count("\n", 0, at) + 1))
        at = text.find(old, at + 1)
    where = name_some(lines, 10) + (" and later" if at >= 0 else "")
    hint = f"It is at lines {where}. Add the text around it, or set replace_all."
    return f"old_string found {max(text.count(old), 2)} times — must be unique\n{hint}"


def _nearest(text: str, old: str) -> str:
    """A hint for an `old` that was not found: the lines of the text that are most like its start."""
    wanted = [line.strip()[:200] for line in old.split("\n")[:40]]
    lines = text.split("\n", _MAX_LINES_COMPARED)[:_MAX_LINES_COMPARED]
    stripped = [line.strip()[:200] for line in lines]
    anchor = max(wanted, key=len)
    words = set(re.findall(r"\w+", anchor))

    def unlikeness(line: str) -> tuple[int, int]:
        return -len(words.intersection(re.findall(r"\w+", line))), abs(len(line) - len(anchor))

    def similarity(start: int) -> float:
        found = "\n".join(stripped[start : start + len(wanted)])
        return difflib.SequenceMatcher(None, found[:600], "\n".join(wanted)[:600]).ratio()

    likely = sorted(set(stripped), key=unlikeness)[:200]
    close = set(difflib.get_close_matches(anchor, likely, n=3, cutoff=0.4))
    close |= {line for line in likely if anchor and anchor in line}
    starts = [max(i - wanted.index(anchor), 0) for i, line in enumerate(stripped) if line and line in close]
    if not starts:
        return "\nNothing in it is similar. Read the file again."
    start = max(starts[:30], key=similarity)
    nearest = lines[start : start + min(len(wanted), 12)]
    shown = "\n".join(f"{n}: {shorten(line, 200)}" for n, line in enumerate(nearest, start + 1))
    only_spacing = " (it differs only in whitespace)" if stripped[start : start + len(wanted)] == wanted else ""
    return f"\nThe nearest text is at line {start + 1}{only_spacing}:\n{shown}"
