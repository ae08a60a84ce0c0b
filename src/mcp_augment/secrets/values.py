"""Tells the credentials among a secret file's settings from the ordinary ones."""

import re
from collections.abc import Iterator

from mcp_augment.secrets.lookalikes import is_lookalike
from mcp_augment.secrets.naming import Naming, naming_of
from mcp_augment.secrets.settings import Setting, settings_in, settings_in_json
from mcp_augment.secrets.wording import is_made_of_words, looks_random, words_of

_MIN_CHARACTERS = 6
_MIN_RANDOM_CHARACTERS = 16
_MAX_NESTING = 4
_INNER_VALUE = r"""(?:"([^"]*+)"|'([^']*+)'|((?:Bearer |Basic |Token )?[^\s;,&}]++))"""
# `a=b` or `a: b` among others, or an option and its value.
_INNER_SETTING = rf"""(?<![\w.-])(?:([\w.-]++)["']? ?(?:= ?|: )|(--[\w-]++) (?!-)){_INNER_VALUE}"""
_STARTS_WITH_SETTING = r"""(?:\{ ?)?["']?[\w .-]{1,40}["']?(?:=[^=]|: )|--?[A-Za-z]"""
# As Go's MySQL driver, a proxy's setting and Oracle write a login.
_LOGIN_WITHOUT_SCHEME = r"(?:jdbc:oracle:\w+:\w+/|(?!mailto:|sip:)[\w.-]+:)(\S+)@(?!sha256:)[^@\s]+"
_HEX_OR_UUID = r"(?i)(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{16,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
_EMAIL_ADDRESS = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_PASSWORD_HASH_STARTS = ("$2a$", "$2b$", "$2y$", "$argon2", "$apr1$", "$6$", "pbkdf2_sha256$")


def credentials_in(name: str, value: str, depth: int = 0) -> Iterator[str]:
    """The parts of one setting that must not be shown."""
    value = value.strip()
    if len(value) < _MIN_CHARACTERS or depth > _MAX_NESTING:
        return
    naming = naming_of(name)
    if value[0] in "{[" and (inner := settings_in_json(value, name)) is not None:
        yield from (found for pair in inner for found in credentials_in(*pair, depth + 1))
    elif "-----BEGIN" in value:
        yield from _lines_of_private_key(value)
    elif "\n" in value:
        yield from _in_lines(name, value, depth + 1)
    elif value.startswith("${") and (default := re.fullmatch(r"\$\{\w+:?[-=](.*)\}", value)):
        yield from credentials_in(name, default[1], depth + 1)
    elif "://" in value and (naming != "credential" or re.match(r"[a-z][a-z\d+:.-]+://", value)):
        yield from _in_addresses(value, depth + 1)
    elif not is_lookalike(name, value):
        yield from [value] if _is_credential(naming, value) else ()
        yield from (found for pair in _parts(name, value) for found in credentials_in(*pair, depth + 1))


def _lines_of_private_key(value: str) -> list[str]:
    lines = value.replace("\\n", "\n").split() if "PRIVATE KEY" in value else ()
    return [line for line in lines if len(line) >= 20 and "-----" not in line]


def _in_lines(name: str, value: str, depth: int) -> Iterator[str]:
    """A command may print any one line of a value, and the lines may be settings themselves."""
    naming = naming_of(name)
    if naming == "credential":
        yield value
    for line in value.splitlines():
        yield from credentials_in(name, line, depth) if "=" not in line.rstrip("=") or naming != "nothing" else ()
    yield from (found for pair in settings_in(value, ".env") if pair[0] for found in credentials_in(*pair, depth))


def _is_credential(naming: Naming, value: str) -> bool:
    """Whether the value as a whole is one."""
    if naming == "credential" or value.startswith(_PASSWORD_HASH_STARTS):
        return True
    if naming == "public" or _holds_settings(value) or is_made_of_words(value):
        return False
    if naming == "perhaps":
        return "@" not in value or not re.fullmatch(_EMAIL_ADDRESS, value)
    if len(value) < _MIN_RANDOM_CHARACTERS or " " in value:
        return False
    return looks_random(value) or bool(re.fullmatch(_HEX_OR_UUID, value))


def _holds_settings(value: str) -> bool:
    """Whether it is a connection string, a list of options or headers, or a cookie with its attributes."""
    return any(mark in value for mark in "; ,") and bool(re.match(_STARTS_WITH_SETTING, value))


def _parts(name: str, value: str) -> Iterator[Setting]:
    """What a program may take out of a value and print alone, each under a name that says what it is."""
    if value.isalnum():
        return
    if value.startswith(("Bearer ", "Basic ", "Token ")):
        yield "token", value.partition(" ")[2]
    if "@" in value and (login := re.fullmatch(_LOGIN_WITHOUT_SCHEME, value[:1000])):
        yield "password", login[1]
    if "=" in value.rstrip("=") or " " in value:
        yield from _inner_settings(value)
    last_word = "".join(words_of(name)[-1:])
    if "," in value and last_word in ("keys", "tokens", "secrets", "passwords"):
        yield from ((name, each.strip(" \"'[]")) for each in value.split(","))
    elif last_word in ("auth", "credentials") and (login := re.fullmatch(r"(?:[\w.@-]+:|neo4j/)(\S+)", value)):
        yield "password", login[1]


def _inner_settings(value: str) -> Iterator[Setting]:
    # In a connection string, only a semicolon ends a value.
    is_connection_string = ";" in value and "=" in value
    for part in value.split(";") if is_connection_string else ():
        yield part.partition("=")[::2]
    for match in re.finditer(_INNER_SETTING, value):
        if not is_connection_string or not match[5] or value[match.end() : match.end() + 1] in ("", ";"):
            yield match[1] or match[2], match[3] or match[4] or match[5] or ""


def _in_addresses(value: str, depth: int) -> Iterator[str]:
    """A value may list several addresses, and have settings beside them."""
    for each in re.split(r"[,; ](?=[\w:+.=-]{1,60}://)", value) if value.count("://") > 1 else [value]:
        yield from _in_address(each, depth)
    if ";" in value or " " in value:
        pairs = (pair for pair in _inner_settings(value) if "://" not in pair[0] + pair[1])
        yield from (found for pair in pairs for found in credentials_in(*pair, depth))


def _in_address(url: str, depth: int) -> Iterator[str]:
    rest = url.partition("://")[2]
    # People leave `/` and `?` in a password unescaped. A number after the colon, and then one of those, is a port.
    if login := re.match(r"([^/:?]*):(?!\d+[/?;])([^@]*(?:@[^@/?]*)*)@", rest):
        user, password, rest = login[1], login[2], rest[login.end() :]
        yield from credentials_in("password", password, depth) if password != user else ()
        yield from credentials_in("", user, depth)
    address, _, query = rest.partition("?")
    user, _, place = address.rpartition("@")
    for part in (user, *place.split("/")[1:]):
        yield from credentials_in("", part, depth)
    for pair in query.replace(";", "&").split("&"):
        yield from credentials_in(*pair.partition("=")[::2], depth)
