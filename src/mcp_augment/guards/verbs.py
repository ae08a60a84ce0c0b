"""Matches a step against rows that describe a program's subcommands."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from mcp_augment.shell.options import LEADING_VALUES, names
from mcp_augment.shell.step import Step

_DRY_RUNS = "--help --version --dry-run --dryrun --what-if --preview-only --pretend --generate-cli-skeleton -help"
_SWITCHES = names("-q --quiet -y --yes -f --force --debug --verbose --no-cli-pager")
# After one of these, the remaining words are names and not verbs.
_HARMLESS_VERBS = names("list ls describe show get create help logs ssh run exec view add set update search")


class Verb(NamedTuple):
    programs: str
    words: str
    """The subcommand: a pattern for each word, with `|` between alternatives. `...` first means "at any depth"."""
    loses: str = ""
    instead: str = ""
    needs: str = ""
    """Flags of which one must be given. `-o=yaml` also names the value, as a pattern."""
    unless: str = ""


def first_match(step: Step, rows: Iterable[Verb]) -> Verb | None:
    """The first row that the step fits. Asking for help or for a dry run fits none."""
    for row in rows:
        if step.program in names(row.programs) and _fits(step, row):
            return row
    return None


def _fits(step: Step, row: Verb) -> bool:
    arguments = step.arguments
    if has_flag(arguments, f"{_DRY_RUNS} {row.unless}") or arguments[-1:] in (("help",), ("-h",)):
        return False
    if row.needs and not has_flag(arguments, row.needs):
        return False
    patterns = row.words.split()
    at_any_depth = patterns[:1] == ["..."]
    del patterns[:at_any_depth]
    valued = names(LEADING_VALUES.get(step.program, ""))
    for previous, word in zip(("", *arguments), arguments, strict=False):
        if not patterns:
            break
        # Which flags take values is mostly unknown, so the word after a flag may be a value or the verb.
        may_be_value = previous.startswith("-") and "=" not in previous and previous not in _SWITCHES | {"--"}
        if word.startswith("-") or previous in valued or (may_be_value and at_any_depth):
            continue
        if any(fnmatchcase(word.lower(), choice) for choice in patterns[0].lower().split("|")):
            del patterns[0]
        elif (word in _HARMLESS_VERBS and word != "run") if at_any_depth else not (may_be_value or previous == "-f"):
            return False
    return not patterns


def has_flag(arguments: Sequence[str], wanted: str) -> bool:
    """Whether any wanted flag is given and not switched off. A one-letter flag may stand in a short cluster."""
    for argument, following in zip(arguments, (*arguments[1:], ""), strict=False):
        flag, equals, value = argument.partition("=")
        if not flag.startswith("-") or value in ("false", "none"):
            continue
        for each in names(wanted):
            name, _, value_pattern = each.partition("=")
            if value_pattern:
                given = (value if equals else following) if flag == name else argument.removeprefix(name)
                if argument.startswith(name) and fnmatchcase(given.lower(), value_pattern):
                    return True
            elif flag == name or (len(name) == 2 and len(flag) <= 4 and flag[1:].isalpha() and name[1] in flag):
                return True
    return False
