"""What a setting's name says of its value. The last word says most: `PASSWORD_HASHER` names a hasher."""

from functools import lru_cache
from itertools import pairwise
from typing import Literal

from mcp_augment.secrets.wording import words_of

Naming = Literal["credential", "perhaps", "nothing", "public"]
"""Under `perhaps`, a value is a credential unless it reads as words. Under `nothing`, only if it is long and random."""

# A word that ends in one of these names a credential wherever it stands, as in `PGPASSWORD` or `SECRET_FOR_CI`.
_CREDENTIAL_ENDINGS = tuple(
    """secret secrets password passwords passwd passphrase passcode credential credentials apikey secretkey privatekey
    accesskey mnemonic""".split()
)
_CREDENTIAL_LAST_WORDS = frozenset("pass pwd pw psw pswd psk pat pin salt pepper authorization".split())
# A name's digits are not among its words, so `NEO4J_AUTH` is three.
_CREDENTIAL_LAST_PHRASES = ("redis auth", "basic auth", "neo j auth", "seed phrase", "recovery phrase", "recovery code")
_OTHER_PASSES = frozenset("bypass compass lowpass highpass bandpass multipass overpass oldpwd".split())
_KINDS_OF_KEY = frozenset(
    """api app application secret private access encryption encrypt enc decryption signing sign master license licence
    auth jwt hmac crypto cipher aes fernet client admin deploy webhook consumer account subscription shared""".split()
)
# Before `KEY` or `TOKEN`, these make it a matter of databases or language models.
_ORDINARY_KINDS = frozenset(
    """sort partition primary foreign range cache routing object project bos eos pad unk sep cls mask stop start end
    max min num per""".split()
)
_PERHAPS_WORDS = frozenset("key keys auth private signature cookie session webhook dsn license licence".split())
# These say which copy of a credential is meant, as in `API_TOKEN_PROD`.
_QUALIFIERS = frozenset(
    """prod production dev development test staging live local old new previous current value base hex b v admin root
    readonly ro rw replica""".split()
)
# A name that ends in one of these is about a credential, as `PASSWORD_HASHER` is, and seldom holds one.
_DESCRIBING_ENDINGS = frozenset(
    """store storage backend engine manager class model field column table param parameter policy strategy hasher
    hashers encoder validator validators encoding scheme source location view route page redirect text complexity
    strength admins rounds iterations cost count limit size supply min max age seconds secs minutes hours days ms in
    enabled required rotation reset namespace project profile broker exchange env var variable claim version
    port""".split()
)
# The same, and its value may look like a password, as a pattern or `1h30m` does.
_FREE_FORM_ENDINGS = frozenset(
    """format template subject message label prompt from regex pattern chars characters filter dn time interval cron
    validity expiration expire hotkey""".split()
)
_PLAIN_ENDINGS = frozenset(
    """url uri host hostname domain endpoint path file dir name user username email type mode method provider driver
    region prefix ttl timeout expiry expires lifetime length algorithm alg issuer audience scope scopes id ids arn
    bucket image tag address plan price""".split()
)
# Some services take these in place of a key.
_IDS_THAT_OPEN = frozenset("app api role session key token".split())
_CHECKSUM_WORDS = frozenset("sha md hash checksum commit digest revision version".split())
_SWITCH_STARTS = frozenset("use enable disable require allow show skip".split())


@lru_cache(1000)
def naming_of(name: str) -> Naming:
    words = words_of(name)
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    if not words:
        return "nothing"
    last, before = words[-1], "".join(words[-2:-1])
    is_public = "public" in words or "publishable" in words
    if is_public and not any(word.endswith(("secret", "password", "private")) for word in words):
        return "public"
    if last in _FREE_FORM_ENDINGS or (before in _ORDINARY_KINDS and last in ("key", "token")):
        return "nothing"
    if _names_a_credential(words):
        return "perhaps" if _is_about_a_credential(words) else "credential"
    return _weaker_naming(words)


def _is_about_a_credential(words: list[str]) -> bool:
    last = words[-1]
    if words[-2:] in (["password", "user"], ["password", "email"]):
        return False
    is_described = last in _DESCRIBING_ENDINGS or last in _PLAIN_ENDINGS or last in ("hash", "header", "cookie")
    return is_described or words[0] in _SWITCH_STARTS


def _names_a_credential(words: list[str]) -> bool:
    last = words[-1]
    return (
        any(word.endswith(_CREDENTIAL_ENDINGS) for word in words)
        or last in _CREDENTIAL_LAST_WORDS
        or (last.endswith(("token", "pass", "pwd")) and last not in _OTHER_PASSES)
        or any(kind in _KINDS_OF_KEY and word in ("key", "keys") for kind, word in pairwise(words))
        or " ".join(words).endswith(_CREDENTIAL_LAST_PHRASES)
    )


def _weaker_naming(words: list[str]) -> Naming:
    has_token = "token" in words or "tokens" in words
    # Vite puts each setting with its prefix into the pages that it serves.
    is_served = words[0] == "vite"
    if words[-1] in _PLAIN_ENDINGS:
        may_open = has_token or (words[-1] == "id" and not _IDS_THAT_OPEN.isdisjoint(words[-2:]))
        return "nothing" if may_open and not is_served else "public"
    joined = "".join(words)
    is_hinted = has_token or "secret" in joined or "passw" in joined or joined.endswith("key")
    is_hinted = is_hinted or not _PERHAPS_WORDS.isdisjoint(words) or not _CREDENTIAL_LAST_WORDS.isdisjoint(words)
    if is_hinted and words[-1] not in _DESCRIBING_ENDINGS:
        return "perhaps"
    return "nothing" if _CHECKSUM_WORDS.isdisjoint(words) and not is_served else "public"
