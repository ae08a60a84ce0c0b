"""The parameter expansions that edit a value, such as `${name%.txt}` and `${name/old/new}`."""

from fnmatch import fnmatchcase

from mcp_augment.shell.syntax import Literal, Word
from mcp_augment.shell.unknowns import is_known

_MAX_CHARACTERS = 512
# Syntax in a pattern or a replacement that bash reads and `fnmatch` or `str.replace` does not.
_UNSUPPORTED = ("[^", "[:", "(", "&", "\\")


def edit_cost(value: str, operand: str) -> int:
    """The work of an edit: a pattern is compiled, and then tried at each place in the value."""
    if len(value) + len(operand) > _MAX_CHARACTERS:
        return len(operand)
    return 100 * len(operand) + len(value) * (10 + len(value) // 8)


def edit(value: str, operator: str, written: Word, operand: str) -> str | None:
    """The result of `${value<operator><written>}`, or None if it cannot be told. `written` expands to `operand`."""
    if operator == "%" and operand == "/":
        return value.removesuffix("/")
    if len(value) + len(operand) > _MAX_CHARACTERS or not is_known(value + operand):
        return None
    if not _is_plain_pattern(operator, written, operand):
        return None
    if operator in ("#", "##", "%", "%%"):
        return _trim(value, operator, operand)
    if operator in ("/", "//") and not any(mark in operand for mark in "*?["):
        old, _, new = operand.partition("/")
        return value.replace(old, new, 1 if operator == "/" else -1) if old else None
    return None if operand else {"^^": value.upper(), ",,": value.lower()}.get(operator)


def _is_plain_pattern(operator: str, written: Word, operand: str) -> bool:
    """Whether `fnmatch` and `str.replace` would read the operand as bash does."""
    if any(mark in operand for mark in _UNSUPPORTED):
        return False
    # The expanded operand no longer shows which of its characters were quoted, or came from a variable.
    plain = "".join(part.text for part in written if isinstance(part, Literal) and not part.quoted)
    special = "*?[/" if operator[0] == "/" else "*?["
    return all(plain.count(mark) == operand.count(mark) for mark in special)


def _trim(value: str, operator: str, pattern: str) -> str:
    """Remove the shortest or longest start (`#`, `##`) or end (`%`, `%%`) that matches."""
    rising = range(len(value) + 1)
    cuts = rising if operator in ("#", "%%") else reversed(rising)
    if operator[0] == "#":
        return next((value[cut:] for cut in cuts if fnmatchcase(value[:cut], pattern)), value)
    return next((value[:cut] for cut in cuts if fnmatchcase(value[cut:], pattern)), value)
