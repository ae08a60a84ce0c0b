"""Hides credentials in text that we keep or show."""

import re
from collections.abc import Mapping
from typing import Any

MASK = "[masked]"

_SECRET_WORDS = (
    r"(?:secret|token|passw(?:or)?d|passphrase|pgpass|api[_-]?key|access[_-]?key|private[_-]?key|credentials?)"
)
_SHORTEST_TOKEN = 20
# Each pattern follows its prefixes. It is compiled and run only on a text that holds one of them, and few texts do.
_TOKEN_FORMATS = (
    ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\b(?:gh[pousr]_|github_pat_)[A-Za-z0-9]{16}\w*"),
    ("npm_ hf_ dop_v1_ shpat_ whsec_", r"\b(?:npm_|hf_|dop_v1_|shpat_|whsec_)[A-Za-z0-9]{30,}"),
    ("glpat- pypi-AgE", r"\b(?:glpat-|pypi-AgE)[\w-]{20,}(?:\.[\w-]+)*"),
    ("xox xapp-", r"\b(?:xox[abeprs]|xapp)-\d[\w-]{14,}"),
    ("AIza ya29.", r"\b(?:AIza|ya29\.)[\w-]{30,}"),
    ("SG.", r"\bSG\.[\w-]{16,}+\.[\w-]{16,}"),
    ("sk- sk_ rk_", r"(?<![\w-])(?:sk-|[sr]k_(?:live|test)_)(?=[\w-]{0,200}?[A-Za-z0-9]{20})[\w-]+"),
    ("AKIA ASIA", r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("eyJ", r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{5,}+\.[\w-]{8,}"),
)
_TOKEN_MARKS = [(mark, pattern) for marks, pattern in _TOKEN_FORMATS for mark in marks.split()]
# A BEGIN line with no key after it, as in code that reads keys, is left alone. The END line may have been cut off.
_PRIVATE_KEY = (
    r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:(?!-----)[\s\S]){0,200}?)(?=[A-Za-z0-9+/]{24})"
    r"(?:(?:(?!-----)[\s\S]){0,20000}[A-Za-z0-9+/=](?=(?:\\[rn]|[^A-Za-z0-9]){0,60}-----END)"
    r"|(?:[A-Za-z0-9+/=]{24,}+(?:(?:\\[rn]|[^A-Za-z0-9+/=]){1,20}(?=[A-Za-z0-9+/=]{24}))?)++)"
)
_VALUE = r"""(?:"[^"\n]{1,500}"|'[^'\n]{1,500}'|[^\s"'&;|]+)"""
# Each pattern maps to its words, and is tried only on a text that holds one of them. It keeps its first group and masks
# the rest. A value that starts with `$` only names a variable.
_LABELLED = {
    rf"""(?i)({_SECRET_WORDS}[\w-]{{0,30}}["']?(?:=|: ?)|[A-Z0-9]_(?:KEY|PASS|PWD|PW)=)(?!["']?[$\[]){_VALUE}""": (
        "secret token pass key credential _pw"
    ),
    rf"(?i)(--[\w-]{{0,20}}{_SECRET_WORDS} )(?![$-]){_VALUE}": "secret token pass key credential",
    r"(?i)(\b(?:Bearer|Authorization: ?(?:Basic|Token)) )(?!\$)[\w.~+/=-]{6,}": "bearer authorization",
    r"(://[^\s/:@]{0,100}:)(?!\$)[^\s/@]{1,200}(?=@)": "://",
    r"""((?: -u| --user)[ =]["']?[^\s:]{1,100}:)(?![$\d]+\b)[^\s"']+""": "-u",
    rf"(\b(?:mysql\w*|mariadb|sshpass|docker login)\b[^\n|;]{{0,200}}? -p ?)(?![$-]){_VALUE}": (
        "mysql mariadb sshpass login"
    ),
}
_NAME_ENDINGS = tuple(
    "_" + word + tail
    for word in """secret token password passwd passphrase pgpass pgpassword apikey api_key accesskey access_key
    privatekey private_key credential credentials authorization cookie""".split()
    for tail in ("", "_key", "_id", "_base")
)


def is_secret_name(name: str) -> bool:
    """Whether a variable or a header with this name is likely to hold a credential."""
    return ("_" + name.lower().replace("-", "_")).endswith(_NAME_ENDINGS)


def mask_tokens(text: str, mask: str = MASK) -> str:
    """The text without well-known tokens and private keys. A `{}` in the mask is given the kind."""
    if len(text) < _SHORTEST_TOKEN:
        return text
    if "PRIVATE KEY" in text:
        text = re.sub(_PRIVATE_KEY, r"\1" + mask.format("private key"), text)
    for pattern in dict.fromkeys([pattern for mark, pattern in _TOKEN_MARKS if mark in text]):
        text = re.sub(pattern, mask.format("token"), text)
    return text


def mask(text: str, env: Mapping[str, str] = {}) -> str:
    """The text without tokens, labelled credentials or secret variables' values. It masks too much for source code."""
    if len(text) < 8:
        return text
    for name, value in env.items():
        if len(value) >= 8 and value in text and not value.startswith("/") and is_secret_name(name):
            text = text.replace(value, MASK)
    text, folded = mask_tokens(text), text.lower()
    # A labelled credential has one of these between its label and its value, so a bare path needs no search.
    if "=" not in text and ":" not in text and " " not in text:
        return text
    for pattern, marks in _LABELLED.items():
        if any(mark in folded for mark in marks.split()):
            text = re.sub(pattern, rf"\1{MASK}", text)
    return text


def mask_url(url: str) -> str:
    """A URL without its query, and without the long, random part that is the key of a webhook."""
    address, question, _ = url.partition("?")
    return re.sub(r"(?<=[^/]/)(?=[^/]*[0-9A-Z])[^/]{10,}", MASK, address) + (f"?{MASK}" if question else "")


def mask_json(value: Any, env: Mapping[str, str] = {}) -> Any:
    """Applies `mask` to each string in a JSON value. A string under a secret key is hidden whole."""
    if isinstance(value, str):
        return mask(value, env)
    if isinstance(value, dict):
        return {k: MASK if isinstance(v, str) and is_secret_name(k) else mask_json(v, env) for k, v in value.items()}
    return [mask_json(item, env) for item in value] if isinstance(value, list | tuple) else value
