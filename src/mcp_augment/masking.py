"""Hides credentials in text that we keep or show."""

import re
from collections.abc import Mapping
from typing import Any

MASK = "[masked]"

_SECRET_WORDS = (
    r"(?:secret|token|passw(?:or)?d|passphrase|pgpass|api[_-]?key|access[_-]?key|private[_-]?key|credentials?)"
)
_TOKEN_FORMATS = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:(?!-----END)[\s\S]){0,20000}+"
    r"(?:-----END [A-Z ]{0,50}-----)?",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|xox[abeprs]-|dop_v1_|shpat_)[\w.-]{16,}",
    r"\b(?:AIza|ya29\.|SG\.)[\w.-]{30,}",
    r"\b(?:sk|rk)[-_](?=[\w-]{0,200}\d)[\w-]{16,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}",
)
_VALUE = r"""(?:"[^"\n]{1,500}"|'[^'\n]{1,500}'|[^\s"'&;|]+)"""
# Each keeps its first group and masks the rest. A value that starts with `$` only names a variable.
_LABELLED = (
    rf"""(?i)({_SECRET_WORDS}[\w-]{{0,30}}["']?(?:=|: ?)|[A-Z0-9]_(?:KEY|PASS|PWD|PW)=)(?!["']?[$\[]){_VALUE}""",
    rf"(?i)(--[\w-]{{0,20}}{_SECRET_WORDS} )(?![$-]){_VALUE}",
    r"(?i)(\b(?:Bearer|Authorization: ?(?:Basic|Token)) )(?!\$)[\w.~+/=-]{6,}",
    r"(://[^\s/:@]{0,100}:)(?!\$)[^\s/@]{1,200}(?=@)",
    r"""((?: -u| --user)[ =]["']?[^\s:]{1,100}:)(?![$\d]+\b)[^\s"']+""",
    rf"(\b(?:mysql\w*|mariadb|sshpass|docker login)\b[^\n|;]{{0,200}}? -p ?)(?![$-]){_VALUE}",
)


def is_secret_name(name: str) -> bool:
    """Whether a variable or a header with this name is likely to hold a credential."""
    return (
        re.search(rf"(?i)(?:^|[_-]|pg)(?:{_SECRET_WORDS}|authorization|cookie)(?:[_-](?:key|id|base))?$", name)
        is not None
    )


def mask(text: str, env: Mapping[str, str] = {}) -> str:
    """The text without well-known token formats, labelled credentials, or the values of secret variables in `env`."""
    for name, value in env.items():
        if len(value) >= 8 and value in text and not value.startswith("/") and is_secret_name(name):
            text = text.replace(value, MASK)
    text = re.sub("|".join(_TOKEN_FORMATS), MASK, text)
    for pattern in _LABELLED:
        text = re.sub(pattern, rf"\1{MASK}", text)
    return text


def mask_url(url: str) -> str:
    """A URL without its query, and without the long, random part that is the key of a webhook."""
    address, question, _ = url.partition("?")
    return re.sub(r"(?<=[^/]/)(?=[^/]*[0-9A-Z])[^/]{10,}", MASK, address) + (f"?{MASK}" if question else "")


def mask_json(value: Any, env: Mapping[str, str] = {}) -> Any:
    """The same for each string in a JSON value. A string under a secret key is hidden whole."""
    if isinstance(value, str):
        return mask(value, env)
    if isinstance(value, dict):
        return {k: MASK if isinstance(v, str) and is_secret_name(k) else mask_json(v, env) for k, v in value.items()}
    return [mask_json(item, env) for item in value] if isinstance(value, list | tuple) else value
