"""Picks the credentials out of a secret file's text, and leaves its ordinary settings."""

import json
from collections.abc import Iterator
from itertools import pairwise

_MIN_CHARACTERS = 6
_SECRET_PARTS = ("secret", "token", "passw", "passphrase", "credential", "apikey", "privatekey", "accesskey")
_SECRET_WORDS = frozenset("key keys pass pwd pw auth salt pepper private signature cookie session webhook dsn".split())
_PLAIN_ENDINGS = frozenset(
    """url uri host hostname domain endpoint path file dir name user username email type mode method provider driver
    region header prefix ttl timeout expiry expires lifetime length algorithm alg issuer audience scope
    scopes""".split()
)
_PUBLIC_WORDS = frozenset("public publishable sha sha1 sha256 md5 hash checksum commit digest revision version".split())
# These protect nothing as passwords, and masking them would garble the many places where they are ordinary words.
_STOCK_VALUES = frozenset(
    """password secret changeme change-me change_me postgres postgresql mongodb mariadb rabbitmq minioadmin example
    default development production staging testing localhost disabled enabled required optional undefined
    placeholder""".split()
)
_PLACEHOLDER_STARTS = ("your-", "your_", "<", "${", "{{", "$(", "xxxx", "****", "/", "./", "../", "~/")


def looks_random(value: str) -> bool:
    """Whether some run of letters and digits in it is too long and too mixed to be a word."""
    for run in "".join(each if each.isalnum() else " " for each in value[:300]).split():
        kinds = ["d" if each.isdigit() else "u" if each.isupper() else "l" for each in run]
        changes = sum(a != b and a + b != "ul" for a, b in pairwise(kinds))
        if len(run) >= 12 and changes >= max(4, len(run) // 5):
            return True
    return False


def _words(name: str) -> list[str]:
    spaced = "".join(f" {b}" if b.isupper() and a.islower() else b for a, b in pairwise(f" {name}"))
    return "".join(each if each.isalnum() else " " for each in spaced).lower().split()


def credentials_in(name: str, value: str) -> Iterator[str]:
    """The parts of one setting that must not be shown."""
    words = _words(name)
    if "://" in value:
        yield from _in_address(value)
    elif "PRIVATE KEY" in value:
        yield from (line for line in value.replace("\\n", "\n").split() if len(line) >= 20 and "-----" not in line)
    elif _is_placeholder(value) or words[-2:] == ["client", "id"]:
        return
    elif _names_a_credential(words):
        is_amount = value.rstrip("smhd").isdigit() and "pass" not in "".join(words) and len(value) < 12
        yield from () if is_amount else (value,)
    elif ";" in value and "=" in value:
        # A connection string.
        yield from (found for part in value.split(";") for found in credentials_in(*part.partition("=")[::2]))
    elif _is_unlabelled_key(words, value):
        yield value


def _is_placeholder(value: str) -> bool:
    """Whether a value is too short, a stock word, a blank to fill in, or a path. Base64 can start with `/` too."""
    if len(value) < _MIN_CHARACTERS or value.lower() in _STOCK_VALUES:
        return True
    return value.lower().startswith(_PLACEHOLDER_STARTS) and not (value[0] == "/" and looks_random(value))


def _names_a_credential(words: list[str]) -> bool:
    is_named = any(part in "".join(words) for part in _SECRET_PARTS) or not _SECRET_WORDS.isdisjoint(words)
    return is_named and words[-1] not in _PLAIN_ENDINGS and not {"public", "publishable"} & set(words)


def _is_unlabelled_key(words: list[str], value: str) -> bool:
    """Whether a value looks like a key, and its name does not say that it is something else, such as a checksum."""
    is_named_otherwise = not _PUBLIC_WORDS.isdisjoint(words) or not _PLAIN_ENDINGS.isdisjoint(words[-1:])
    return len(value) >= 16 and " " not in value and not is_named_otherwise and looks_random(value)


def _in_address(url: str) -> Iterator[str]:
    address, _, query = url.partition("://")[2].partition("?")
    login, _, place = address.rpartition("@")
    user, _, password = login.partition(":")
    yield from credentials_in("password", password) if password != user else ()
    for part in (user, *place.split("/")[1:]):
        yield from credentials_in("", part)
    for pair in query.split("&"):
        yield from credentials_in(*pair.partition("=")[::2])


def settings_in(text: str, file_name: str) -> Iterator[tuple[str, str]]:
    """Each name and value, whether the file is dotenv, INI, YAML, TOML, JSON, a key or a bare token."""
    try:
        data = json.loads(text) if text.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        data = None
    if data is not None:
        yield from _in_json(file_name, data)
        return
    words = text.split()
    yield from (("password", value) for word, value in pairwise(words) if word == "password" and "netrc" in file_name)
    for line in map(str.strip, text.splitlines()):
        # A credential that is commented out may still work.
        line = line.lstrip("#; ").removeprefix("export ").removeprefix("- ")
        if line.startswith("-----"):
            continue
        if file_name.endswith("pgpass"):
            yield "password", line.split(":", 4)[-1]
        elif cuts := [at for at in (line.rstrip("=").find("="), line.find(": ")) if at > 0]:
            yield line[: min(cuts)].strip(" \"'").rpartition(":")[2], _unquoted(line[min(cuts) + 1 :].strip())
        elif line and " " not in line and not line.endswith((":", "]")) and not line.rstrip("=").isupper():
            yield ("secret" if len(words) == 1 and not file_name.startswith(".env") else ""), line.strip("\"'")


def _in_json(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        yield from (pair for key, item in value.items() for pair in _in_json(key, item))
    elif isinstance(value, list):
        yield from (pair for item in value for pair in _in_json(name, item))


def _unquoted(value: str) -> str:
    if value[:1] not in ("'", '"'):
        return value.partition(" #")[0].strip()
    inner = value[1:].replace("\\" + value[0], "\0").partition(value[0])[0]
    return inner.replace("\0", value[0])
