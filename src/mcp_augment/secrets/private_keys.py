"""Finds the bodies of private keys. A header with no key after it, as in code that reads keys, is left alone."""

import re
from collections.abc import Iterator

from mcp_augment.secrets.wording import is_made_of_words, looks_random

_HEADER = r"BEGIN [A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,10}-{4,5}|Private-Lines: \d+"
_ARMOUR_FIELD = r"(?:Proc-Type|DEK-Info|Version|Comment|Charset): .*"
_MAX_KEY_CHARACTERS = 30_000
_MAX_GAP_CHARACTERS = 300
_FULL_LINE_CHARACTERS = 60


def may_hold_private_key(text: str) -> bool:
    return "PRIVATE" in text or "Private-Lines" in text


def private_key_spans(text: str) -> Iterator[tuple[int, int]]:
    """For a text without escapes. Words between a key's lines, such as the file's name from `grep`, are left out."""
    headers = list(re.finditer(_HEADER, text))
    for header, limit in zip(headers, [*(each.start() for each in headers[1:]), len(text)], strict=False):
        limit = min(limit, header.end() + _MAX_KEY_CHARACTERS)
        footer = re.compile("----|Private-MAC").search(text, header.end(), limit)
        lines = _lines(text, header.end(), footer.start() if footer else limit)
        if lines and footer:
            lines += _short_last_lines(text, header.end(), lines, footer.start())
        spans = lines[:1]
        for start, end in lines[1:]:
            if _words_in(text[spans[-1][1] : start]):
                spans.append((start, end))
            else:
                spans[-1] = (spans[-1][0], end)
        yield from spans


def _words_in(gap: str) -> list[str]:
    """Line numbers, quotes and a string's prefix, as in `b"`, are no words."""
    return re.findall("[A-Za-z]{2,}", re.sub(_ARMOUR_FIELD, "", gap))


def _lines(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The runs of base64 that follow each other from the header on."""
    lines: list[tuple[int, int]] = []
    for run in re.compile(r"[A-Za-z0-9+/]{24,}={0,2}").finditer(text, start, end):
        if run.start() - start > _MAX_GAP_CHARACTERS:
            break
        gap, line = text[start : run.start()], run[0]
        is_mixed = not line.islower() and not line.isupper() and not line.isdigit()
        if not _words_in(gap):
            is_key = bool(lines) or (is_mixed and (looks_random(line) or not is_made_of_words(line)))
        else:
            # A line of source code has two line ends: the one in its string, and its own.
            is_next_line = gap.count("\n") - len(re.findall(_ARMOUR_FIELD, gap)) <= 2
            is_long = bool(lines) or len(line) >= _FULL_LINE_CHARACTERS
            is_key = is_next_line and is_long and is_mixed and looks_random(line) and not is_made_of_words(line)
        if is_key and not gap.endswith(("CBC,", "Comment: ")):
            lines.append(run.span())
            start = run.end()
    return lines


def _short_last_lines(text: str, body: int, lines: list[tuple[int, int]], footer: int) -> list[tuple[int, int]]:
    """The rest of the base64 before the END line, and PGP's checksum."""
    start = lines[-1][1]
    if footer - start > _MAX_GAP_CHARACTERS or text.count("\n", start, footer) > 5:
        return []
    # What also stands before the last full line is some prefix of every line.
    prefix = text[lines[-2][1] if len(lines) > 1 else body : lines[-1][0]]
    runs = re.compile(r"(?<![A-Za-z0-9/])\+?([A-Za-z0-9+/]+==?|(?:[A-Za-z0-9+/]{4})+)(?![\w+/=])")
    found = (run for run in runs.finditer(text, start, footer) if run[1] not in prefix and not run[1].isdigit())
    return [run.span(1) for run in found]
