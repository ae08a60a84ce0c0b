"""Reads the names and values in a secret file.

One lenient reader serves every format: a file that its own parser would reject holds secrets all the same.
"""

import json
import re
from collections.abc import Iterator

from mcp_augment.core.nested import keyed_strings
from mcp_augment.secrets.wording import is_made_of_words
from mcp_augment.system.jsonc import as_plain_json

Setting = tuple[str, str]

_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
# By opening quote, the value up to its closing one. `''` is YAML's way to write a quote, and `'\''` the shell's.
_QUOTED = {
    '"""': r'"""([\s\S]*?)"""',
    "'''": r"'''([\s\S]*?)'''",
    '"': r'"((?:[^"\\]|\\[\s\S])*+)"',
    "'": r"'((?:[^'\\]|'\\''|''|\\[\s\S])*+)'",
    "`": r"`([^`]*)`",
}
_MAX_QUOTED_CHARACTERS = 1 << 16


def settings_in(text: str, file_name: str) -> Iterator[Setting]:
    """Each name and value, whether the file is dotenv, INI, YAML, TOML, JSON, a key or a bare token.

    A value that programs read in different ways is given in each.
    """
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if (found := settings_in_json(text, file_name)) is not None:
        yield from found
    elif file_name.endswith("pgpass"):
        logins = (line.split(":", 4) for line in text.split("\n") if line.count(":") >= 4)
        yield from (("password", re.sub(r"\\(.)", r"\1", login[4].strip())) for login in logins)
    else:
        if "netrc" in file_name:
            passwords = re.findall(r'(?<!\S)password\s+(?:"([^"\n]*)"|(\S+))', text)
            yield from (("password", quoted or bare) for quoted, bare in passwords)
        is_bare_token = len(text.split(None, 1)) == 1 and not file_name.startswith(".env")
        yield from _in_lines(text, "secret" if is_bare_token else "")


def settings_in_json(text: str, name: str) -> list[Setting] | None:
    """The strings and whole numbers of a JSON object or list, each under its nearest key. None if it is not one."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return list(keyed_strings(json.loads(as_plain_json(text), parse_int=str, strict=False), name))
    except (ValueError, RecursionError):
        return None


def _in_lines(text: str, bare_name: str) -> Iterator[Setting]:
    start, name, indent = 0, "", 0
    while start < len(text):
        end = _line_end(text, start)
        whole = text[start:end].rstrip()
        # A credential that is commented out may still work.
        line = whole.lstrip("#; \t").removeprefix("export ").removeprefix("export\t").removeprefix("- ")
        own_indent = len(whole) - len(whole.lstrip())
        is_comment = whole.startswith(("#", ";"), own_indent)
        if line.startswith("-----") or not line:
            pass
        elif (cut := _end_of_name(line)) > 0:
            name, indent = line[:cut].strip(" \t\"'").rpartition(":")[2], own_indent
            value_start = start + len(whole) - len(line[cut + 1 :].lstrip())
            if is_comment:
                values, _ = _value_at(text[value_start:end], 0, indent)
            else:
                values, end = _value_at(text, value_start, indent)
            yield from ((name, value) for value in dict.fromkeys(values))
        elif name and not is_comment and (own_indent > indent or whole.startswith("- ", own_indent)):
            # An item of a list, or a value that goes on in the next line.
            yield name, line.partition(" #")[0].strip(" \"',[]")
        elif " " not in line and not line.endswith("]") and not line.rstrip("=").isupper():
            yield bare_name, line.strip("\"'")
        start = end + 1


def _line_end(text: str, start: int) -> int:
    return end if (end := text.find("\n", start)) >= 0 else len(text)


def _end_of_name(line: str) -> int:
    """Where `=` or `:` follows a name, or 0. A line of base64 may end in `=`, and that is no setting."""
    cuts = (line.rstrip("=").find("="), line.find(": "), len(line) - 1 if line.endswith(":") else 0)
    return min((at for at in cuts if at > 0), default=0)


def _value_at(text: str, start: int, indent: int) -> tuple[list[str], int]:
    """The readings of the value that starts here, and the end of its last line."""
    end = _line_end(text, start)
    line = text[start:end]
    if line[:1] in _QUOTED:
        return _quoted_at(text, start, end)
    value = "" if line.startswith("# ") else line.replace("\t#", " #").partition(" #")[0].strip()
    is_block = value[:1] in ("|", ">") and not value[1:].strip("+-123456789")
    if is_block and text[max(start - 20, 0) : start].rstrip().endswith(":"):
        block = re.compile(rf"(?:\n[ \t]{{{indent + 1}}}.*|\n[ \t]*$)*+", re.MULTILINE).match(text, end)
        assert block
        return ["\n".join(map(str.strip, block[0].strip().split("\n")))], block.end()
    if value.endswith("\\") and (more := re.compile(r"(?:(?<=\\)\n(?!\s*(?:export )?[\w.]+=.).*)++").match(text, end)):
        lines = [each.strip().removesuffix("\\") for each in (value + more[0]).split("\n")]
        return [value, "\n".join(lines)], more.end()
    return _bare_readings(value), end


def _bare_readings(value: str) -> list[str]:
    if " " in value:
        # YAML may put an anchor before a value, and a shell may go on to another setting in the same line.
        return [value, re.sub(r"^&[\w-]+ |;? (?:export )?[A-Z][A-Z\d_]*=.*", "", value)]
    # To Node's dotenv, a `#` starts a comment even with no space before it.
    start = value.partition("#")[0]
    return [value] if start == value or is_made_of_words(start) else [value, start]


def _quoted_at(text: str, start: int, line_end: int) -> tuple[list[str], int]:
    quote = text[start : start + 3] if text[start : start + 3] in _QUOTED else text[start]
    match = re.compile(_QUOTED[quote]).match(text, start, max(line_end, start + _MAX_QUOTED_CHARACTERS))
    end = _line_end(text, match.end()) if match else line_end
    # A quote that is never closed must not swallow the settings up to the next one that opens.
    if not match or (end > line_end and text[match.end() : end].strip()[:1] not in "#,;"):
        return [text[start + len(quote) : line_end].partition(quote)[0].strip()], line_end
    written = match[1]
    if quote == "'":
        written = written.replace("'\\''", "'")
    if "\\" not in written:
        return [written, written.replace("''", "'") if quote == "'" else written], end
    escape = r"""\\([\\'"abfnrtv])""" if quote[0] == '"' else r"\\([\\'])"
    return [re.sub(escape, lambda each: _CONTROLS.get(each[1], each[1]), written), written], end
