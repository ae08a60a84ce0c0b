"""Reading a file a page at a time, in constant memory."""

import codecs
import os
from collections.abc import Iterator
from io import BufferedReader

from mcp_augment.core import Call, CallError, Json, Project, Result, encodable
from mcp_augment.system.replacing import require_ordinary_file
from mcp_augment.tools.operations.encoding import BINARY, REPLACEMENT, Encoding, invalid_bytes_note, text_encoding

DEFAULT_LINES = 2000
# Gemini CLI 0.72 cuts a result at 40,000 characters, which would lose the line that says how to go on.
PAGE_CHARACTERS = 38_000
MAX_IMAGE_BYTES = 5_000_000
_MAX_COUNTED_BYTES = 32_000_000
_CHUNK_BYTES = 1 << 16
_IMAGE_STARTS = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}


def read(call: Call, project: Project) -> Result:
    path = call.input["file_path"]
    shown = project.show(path)
    require_ordinary_file(os.stat(path), shown)
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        start = file.read(_CHUNK_BYTES)
        if media_type := _image_type(start):
            if size > MAX_IMAGE_BYTES:
                raise CallError(
                    f"{shown} is an image of {size:,} bytes and the limit is {MAX_IMAGE_BYTES:,}; scale it down"
                )
            data = {"file_path": path, "content": f"[{media_type}, {size:,} bytes]", "media_type": media_type}
            return Result(data, (media_type, start + file.read()))
        encoding = text_encoding(start)
        if encoding is None:
            raise CallError(
                f"{shown} is {BINARY} ({size:,} bytes); look at it with safe_bash (file, xxd, strings, iconv)"
            )
        chunks = _decoded(start, file, encoding)
        page = _page(chunks, max(call.input.get("offset", 1), 1), call.input.get("limit", DEFAULT_LINES), size)
    content = encodable(page["content"])
    if content != page["content"] or (encoding.name != "utf-8" and REPLACEMENT in content):
        page |= {"content": content, "note": f"{invalid_bytes_note(encoding)} {page.get('note', '')}".rstrip()}
    return Result({"file_path": path, **page})


def _image_type(start: bytes) -> str | None:
    if start[:4] == b"RIFF" and start[8:12] == b"WEBP":
        return "image/webp"
    return next((f"image/{kind}" for mark, kind in _IMAGE_STARTS.items() if start.startswith(mark)), None)


def _decoded(start: bytes, file: BufferedReader, encoding: Encoding) -> Iterator[str]:
    """The file's text in chunks. A byte that is not valid UTF-8 becomes a lone surrogate, unlike a real U+FFFD."""
    decoder = codecs.getincrementaldecoder(encoding.name)("surrogateescape" if encoding.name == "utf-8" else "replace")
    yield decoder.decode(start[len(encoding.mark) :])
    while chunk := file.read(_CHUNK_BYTES):
        yield decoder.decode(chunk)
    yield decoder.decode(b"", True)


def _page(chunks: Iterator[str], offset: int, limit: int, size_bytes: int) -> Json:
    to_skip, text, last = offset - 1, "", "\n"
    for chunk in filter(None, chunks):
        last = chunk[-1]
        if to_skip and (count := chunk.count("\n")) < to_skip:
            to_skip -= count
            continue
        text += chunk.split("\n", to_skip)[-1]
        to_skip = 0
        if len(text) > PAGE_CHARACTERS:
            break
    if not text and offset > 1:
        total = offset - 1 - to_skip + (last != "\n")
        raise CallError(f"offset {offset} is past the end of the file, which has {total:,} lines")
    *whole, rest = text[:PAGE_CHARACTERS].split("\n", min(limit, PAGE_CHARACTERS))
    fits = len(text) <= PAGE_CHARACTERS and len(whole) < limit
    content = text if fits else "".join(line + "\n" for line in whole) or rest
    lines = content.count("\n") + (not content.endswith("\n") and bool(content))
    page: Json = {"content": content, "start_line": offset, "lines": lines}
    if size_bytes <= _MAX_COUNTED_BYTES or content == text:
        newlines = offset - 1 + text.count("\n")
        for chunk in filter(None, chunks):
            newlines, last = newlines + chunk.count("\n"), chunk[-1]
        page["total_lines"] = newlines + (last != "\n")
    if content == text:
        return page
    end = offset + lines - 1
    shown = f"Lines {offset} to {end}" + (f" of {page['total_lines']}" if "total_lines" in page else "") + "."
    if not whole:
        shown = f"Line {offset} is cut after {PAGE_CHARACTERS:,} characters; see the rest with safe_bash and `cut -c`."
    if end == page.get("total_lines"):
        return page | {"note": shown}
    return page | {"next_offset": end + 1, "note": f"{shown} To go on, call safe_read with offset={end + 1}."}
