"""Hides credentials in text that we keep or show."""

import re
from collections.abc import Mapping
from typing import Any

from mcp_augment.core.nested import with_strings_changed
from mcp_augment.secrets.escapes import Unescaped
from mcp_augment.secrets.spans import shaped_spans, with_masks

MASK = "[masked]"

_SECRET_WORDS = (
    r"(?:secret|token|passw(?:or)?d|passphrase|pgpass|api[_-]?key|access[_-]?key|private[_-]?key|credentials?)"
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


def mask(text: str, env: Mapping[str, str] = {}) -> str:
    """The text without tokens, labelled credentials or secret variables' values. It masks too much for source code."""
    if len(text) < 8:
        return text
    for name, value in env.items():
        if len(value) >= 8 and value in text and not value.startswith("/") and is_secret_name(name):
            text = text.replace(value, MASK)
    if len(text) >= 20 and (spans := list(shaped_spans(text, Unescaped(text)))):
        text = with_masks(text, spans, MASK)
    # A labelled credential has one of these between its label and its value, so a bare path needs no search.
    if "=" not in text and ":" not in text and " " not in text:
        return text
    folded = text.lower()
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
    return with_strings_changed(
        value, lambda key, text: MASK if isinstance(key, str) and is_secret_name(key) else mask(text, env)
    )
