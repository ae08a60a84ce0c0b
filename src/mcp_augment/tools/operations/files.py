"""Writing, editing and deleting."""

import os
import stat

from mcp_augment.core import Call, CallError, Project, Result, decode_text, diffs, real
from mcp_augment.system.replacing import hold
from mcp_augment.tools.operations.encoding import BINARY, Encoding, check_match_starts, check_new_text, text_encoding
from mcp_augment.tools.operations.substitution import substitute

MAX_EDIT_BYTES = 10_000_000
_DIFF_LINES = 40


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
