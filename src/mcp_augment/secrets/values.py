"""Tells the credentials among a secret file's settings from the ordinary ones."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from mcp_augment.secrets.settings import settings_in, settings_in_json
from mcp_augment.secrets.wording import is_made_of_words, looks_random, words_of

Naming = Literal["credential", "perhaps", "nothing", "public"]
"""What a setting's name says of its value. Under `perhaps`, it is a credential unless it reads as words."""

_MIN_CHARACTERS = 6
_MAX_NESTING = 3
# A word that ends in one of these names a credential wherever it stands, as in `PGPASSWORD` or `SECRET_FOR_CI`.
_CREDENTIAL_ENDINGS = tuple(
    """secret secrets password passwords passwd passphrase passcode credential credentials apikey secretkey privatekey
    accesskey""".split()
)
_CREDENTIAL_LAST_WORDS = frozenset("pass pwd pw pin salt pepper dbpass pgpass requirepass".split())
_KINDS_OF_KEY = frozenset(
    """api app application secret private access encryption encrypt decryption signing sign master license licence auth
    jwt hmac crypto cipher aes client admin deploy webhook consumer account subscription shared""".split()
)
_PERHAPS_WORDS = frozenset("key keys auth private signature cookie session webhook dsn".split())
_PERHAPS_PARTS = ("secret", "token", "passw", "credential")
# These say which copy of a credential is meant, as in `API_TOKEN_PROD`.
_QUALIFIERS = frozenset(
    "prod production dev development test staging live local old new previous current value base hex b v".split()
)
_MODEL_TOKENS = frozenset("bos eos pad unk sep cls mask stop start end".split())
# A name that ends in one of these is about a credential, as `PASSWORD_HASHER` is, and seldom holds one.
_DESCRIBING_ENDINGS = frozenset(
    """store storage backend engine manager class model field column table param parameter policy strategy hasher
    encoder validator validators format encoding scheme source location view route template subject message label prompt
    regex pattern rounds iterations cost count limit size min max age seconds secs minutes hours days ms interval
    expiration expire in enabled required rotation reset namespace project bucket env var variable claim cookie
    version port hashers id""".split()
)
_PLAIN_ENDINGS = frozenset(
    """url uri host hostname domain endpoint path file dir name user username email type mode method provider driver
    region header prefix ttl timeout expiry expires lifetime length algorithm alg issuer audience scope
    scopes""".split()
)
_CHECKSUM_WORDS = frozenset("sha md hash checksum commit digest revision version".split())
# These protect nothing as passwords, and masking them would garble the many places where they are ordinary words.
_STOCK_VALUES = frozenset(
    """password secret changeme change-me change_me postgres postgresql mongodb mariadb rabbitmq minioadmin example
    default development production staging testing localhost disabled enabled required optional undefined
    placeholder include same-origin""".split()
)
_TOP_FOLDERS = frozenset(
    "app certs config data dev etc home keys mnt opt private root run secrets srv tmp Users usr var vault".split()
)
_REFERENCE = r"\$\{[\w.]+(?::?\?.*)?\}|\$[A-Z]+(?:_[A-Z\d]+)*|\$\(.+\)|\$?\{\{.+\}\}"


def credentials_in(name: str, value: str, depth: int = 0) -> Iterator[str]:
    """The parts of one setting that must not be shown."""
    value = value.strip()
    if len(value) < _MIN_CHARACTERS or depth > _MAX_NESTING:
        return
    naming = _naming(name)
    if value[0] in "{[" and (inner := settings_in_json(value, name)) is not None:
        yield from (found for pair in inner for found in credentials_in(*pair, depth + 1))
    elif "-----BEGIN" in value:
        lines = value.replace("\\n", "\n").split() if "PRIVATE KEY" in value else ()
        yield from (line for line in lines if len(line) >= 20 and "-----" not in line)
    elif "\n" in value:
        yield from _in_lines(name, value, depth + 1)
    elif value.startswith("${") and (default := re.fullmatch(r"\$\{\w+:?[-=](.*)\}", value)):
        yield from credentials_in(name, default[1], depth + 1)
    elif "://" in value and (naming != "credential" or re.match(r"[a-z][a-z\d+:.-]+://", value)):
        yield from _in_address(value, depth + 1)
    else:
        yield from _in_plain_value(naming, value, depth + 1)


def _in_lines(name: str, value: str, depth: int) -> Iterator[str]:
    """A command may print any one line of a value, and the lines may be settings themselves."""
    if _naming(name) == "credential":
        yield value
    for line in value.splitlines():
        yield from (
            credentials_in(name, line, depth) if "=" not in line.rstrip("=") or _naming(name) != "nothing" else ()
        )
    yield from (found for pair in settings_in(value, ".env") if pair[0] for found in credentials_in(*pair, depth))


def _in_plain_value(naming: Naming, value: str, depth: int) -> Iterator[str]:
    if _is_placeholder(value) or _is_path(value):
        return
    if naming == "credential":
        yield value
    elif ";" in value and "=" in value:
        # A connection string, or a cookie's attributes.
        pairs = (part.partition("=")[::2] for part in value.split(";"))
        yield from (found for pair in pairs for found in credentials_in(*pair, depth))
    elif naming == "perhaps" or (naming == "nothing" and len(value) >= 16 and " " not in value and looks_random(value)):
        yield from () if is_made_of_words(value) else (value,)


@lru_cache(1000)
def _naming(name: str) -> Naming:
    words = words_of(name)
    if not words:
        return "nothing"
    if words[-1] in _PLAIN_ENDINGS or words[-2:] == ["client", "id"] or "public" in words or "publishable" in words:
        return "public"
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    if _names_a_credential(words):
        return "perhaps" if words[-1] in _DESCRIBING_ENDINGS else "credential"
    joined = "".join(words)
    is_hinted = any(part in joined for part in _PERHAPS_PARTS) or joined.endswith("key")
    if is_hinted or not _PERHAPS_WORDS.isdisjoint(words) or not _CREDENTIAL_LAST_WORDS.isdisjoint(words):
        return "perhaps"
    return "nothing" if _CHECKSUM_WORDS.isdisjoint(words) else "public"


def _names_a_credential(words: list[str]) -> bool:
    return (
        any(word.endswith(_CREDENTIAL_ENDINGS) for word in words)
        or words[-1] in _CREDENTIAL_LAST_WORDS
        or (words[-1].endswith("token") and _MODEL_TOKENS.isdisjoint(words[-2:]))
        or any(kind in _KINDS_OF_KEY and word in ("key", "keys") for kind, word in pairwise(words))
        or words[-2:] in (["redis", "auth"], ["basic", "auth"])
    )


def _is_placeholder(value: str) -> bool:
    """Whether the whole value is a stock word, a blank to fill in, or the name of a value that is kept elsewhere."""
    folded = value.lower()
    if folded in _STOCK_VALUES or not folded.strip("x*.-_ "):
        return True
    if value[0] + value[-1] == "<>":
        return not any(map(str.isdigit, value)) and is_made_of_words(value[1:-1])
    if value[0] in "${":
        return bool(re.fullmatch(_REFERENCE, value))
    return folded.startswith(("your-", "your_", "your ")) and is_made_of_words(value)


def _is_path(value: str) -> bool:
    """A password can start with a slash too, so this takes a usual top folder, a file's ending or a relative start."""
    if not value.startswith(("/", "./", "../", "~/")) or not re.fullmatch(r"~?[\w./ @-]+", value):
        return False
    if value[0] != "/" and is_made_of_words(value[1:]):
        return True
    is_in_usual_folder = value.count("/") > 1 and value.split("/")[1] in _TOP_FOLDERS
    return is_in_usual_folder or bool(re.search(r"\w\.(?:json|pem|key|crt|p12|p8|pfx|txt|ya?ml|toml|env|sock)$", value))


def _in_address(url: str, depth: int) -> Iterator[str]:
    rest = url.partition("://")[2]
    # People leave `/` and `?` in a password unescaped. A number after the colon, and then one of those, is a port.
    if login := re.match(r"([^/:?]*):(?!\d+[/?])([^@]*(?:@[^@/?]*)*)@", rest):
        user, password, rest = login[1], login[2], rest[login.end() :]
        yield from credentials_in("password", password, depth) if password != user else ()
        yield from credentials_in("", user, depth)
    address, _, query = rest.partition("?")
    user, _, place = address.rpartition("@")
    for part in (user, *place.split("/")[1:]):
        yield from credentials_in("", part, depth)
    for pair in query.replace(";", "&").split("&"):
        yield from credentials_in(*pair.partition("=")[::2], depth)
