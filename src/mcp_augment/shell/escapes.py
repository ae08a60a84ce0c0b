"""Backslash escapes, as `$'...'`, `printf` and most languages' strings read them."""

import re

_ESCAPE = r"(?s)\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|U([0-9a-fA-F]{1,8})|([0-7]{1,3})|(.))"
_NAMED = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


def _character(match: re.Match[str]) -> str:
    if match[5] is not None:
        return _NAMED.get(match[5], match[0])
    code = int(match[4], 8) if match[4] else int(match[1] or match[2] or match[3], 16)
    return "\ufffd" if code >= 0x100000 or 0xD800 <= code <= 0xDFFF else chr(code)


def unescape(text: str) -> str:
    """Replace each escape by its character. An unknown escape stays as it is."""
    return re.sub(_ESCAPE, _character, text) if "\\" in text else text
