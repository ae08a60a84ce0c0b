"""The values that are no credential under any name: blanks to fill in, references, paths and public identifiers."""

import re

from mcp_augment.secrets.wording import is_made_of_words, words_of

# These protect nothing as passwords, and masking them would garble the many places where they are ordinary words.
_STOCK_VALUES = frozenset(
    """password secret changeme change-me change_me postgres postgresql mongodb mariadb rabbitmq minioadmin example
    default development production staging testing localhost disabled enabled required optional undefined
    placeholder include same-origin (null) (empty) not-needed not-set unused ollama lm-studio""".split()
)
_BLANK_STARTS = frozenset("your replace insert enter paste".split())
_BLANK_ENDS = frozenset("me this here key token secret password".split())
_TOP_FOLDERS = frozenset(
    "app certs config data dev etc home keys mnt opt private root run secrets srv tmp Users usr var vault".split()
)
_KEY_FILE_ENDINGS = (".json", ".pem", ".crt", ".p12", ".p8", ".pfx")
_OTHER_FILE_ENDINGS = (".key", ".txt", ".yml", ".yaml", ".toml", ".env", ".sock", "/id_rsa", "/id_ed25519")
# The shell's and Compose's forms, and those of templates, ERB, Symfony and YAML.
_REFERENCE = (
    r"(?:\$\{[\w.]+(?::?\?[^}]*)?\}[:/_-]?)+|\$[A-Z]+(?:_[A-Z\d]+)*|\$[a-z]+(?:_[a-z]+)+|\$\(.+\)|\$?\{\{.+\}\}"
    r"|<%=.+%>|%env\(.+\)%|![a-z]+ [a-z_]+|\*[a-z]+(?:_[a-z]+)+"
)
_PUBLIC_STARTS = ("pk_live_", "pk_test_", "sb_publishable_", "price_1", "arn:aws")


def is_lookalike(name: str, value: str) -> bool:
    return _is_placeholder(name, value) or _is_path(value) or value.startswith(_PUBLIC_STARTS)


def _is_placeholder(name: str, value: str) -> bool:
    """Whether the whole value is a stock word, a blank to fill in, or the name of a value that is kept elsewhere."""
    folded = value.lower()
    if folded in _STOCK_VALUES or not folded.removeprefix("sk-").strip("x*.-_ "):
        return True
    if value[0] in "${<%!*" and re.fullmatch(_REFERENCE, value):
        return True
    if value[0] + value[-1] in ("<>", "[]"):
        return not any(map(str.isdigit, value)) and is_made_of_words(value[1:-1])
    if folded.startswith(("your-", "your_", "your ")):
        return is_made_of_words(value)
    if len(value) > 100 or not folded.replace("-", "").replace("_", "").isalpha():
        return False
    words = words_of(folded.removeprefix("sk-"))
    repeats_the_name = len(words) > 1 and set(words) <= set(words_of(name))
    return repeats_the_name or (words[0] in _BLANK_STARTS and words[-1] in _BLANK_ENDS)


def _is_path(value: str) -> bool:
    """A password can start with a slash too, so this takes a usual top folder, a file's ending or a relative start."""
    has_folder = "/" in value or "\\" in value
    if value.endswith(_KEY_FILE_ENDINGS) or (has_folder and value.endswith(_OTHER_FILE_ENDINGS)):
        return bool(re.fullmatch(r"(?:[A-Z]:)?[\w./\\ +~%${}-]+", value))
    if not value.startswith(("/", "./", "../", "~/")) or not re.fullmatch(r"~?[\w./ @-]+", value):
        return False
    if value[0] != "/" and is_made_of_words(value[1:]):
        return True
    return value.count("/") > 1 and value.split("/")[1] in _TOP_FOLDERS
