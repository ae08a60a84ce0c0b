"""Matches a step against rows that describe a program's subcommands."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

from mcp_augment.guards.guard import Objection
from mcp_augment.shell.options import LEADING_VALUES, names
from mcp_augment.shell.step import Step

LET_THE_USER = "List what it would remove, and let the user confirm."
_DRY_RUNS = "--help -help --dry-run --dryrun --what-if --preview-only --pretend --generate-cli-skeleton"
_SWITCHES = names("-q --quiet -y --yes -f --force -s --script -B --debug --verbose --trace")
# After one of these, the remaining words are names and not verbs.
_HARMLESS_VERBS = names("list ls describe show get read create help logs tail ssh exec view add set update search")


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


def by_rows(step: Step, rows: Iterable[Verb]) -> Iterator[Objection]:
    """Ask about a step that fits a row. A row with no loss is an exception to the rows after it."""
    if (row := first_match(step, rows)) and row.loses:
        yield Objection("ask", step, f"This {row.loses}.", row.instead or LET_THE_USER)


def _fits(step: Step, row: Verb) -> bool:
    if not _has_words(step, row.words.lower().split()):
        return False
    if row.needs and not has_flag(step.arguments, row.needs):
        return False
    return not _only_asks_for_help(step) and not has_flag(step.arguments, f"{_DRY_RUNS} {row.unless}")


def _only_asks_for_help(step: Step) -> bool:
    last = step.arguments[-1] if step.arguments else ""
    return last in ("help", "--version") or (last == "-h" and step.program != "shutdown")


def _has_words(step: Step, patterns: list[str]) -> bool:
    """Which flags take values is mostly unknown, so the word after a flag is read both as a value and as a verb."""
    at_any_depth = patterns[:1] == ["..."]
    if at_any_depth:
        patterns = patterns[1:]
    valued = names(LEADING_VALUES.get(step.program, ""))
    matched_counts, is_past_leading_flags = {0}, False
    for previous, word in pairwise(("", *step.arguments)):
        if not matched_counts or len(patterns) in matched_counts:
            break
        if word.startswith("-") or previous in valued:
            continue
        may_be_value = previous.startswith("-") and previous != "--" and "=" not in previous
        # With no fixed depth to go by, `app deploy --version delete` would otherwise be a delete.
        if at_any_depth and is_past_leading_flags and may_be_value and previous not in _SWITCHES:
            continue
        is_past_leading_flags = is_past_leading_flags or not may_be_value
        advanced = {count + 1 for count in matched_counts if _is_one_of(word, patterns[count])}
        may_be_skipped = may_be_value or (at_any_depth and word not in _HARMLESS_VERBS)
        matched_counts = advanced | matched_counts if may_be_skipped else advanced
    return len(patterns) in matched_counts


def _is_one_of(word: str, choices: str) -> bool:
    word = word.lower()
    # Most choices are plain words, and compiling a pattern is slow.
    return any(fnmatchcase(word, choice) if "*" in choice else word == choice for choice in choices.split("|"))


def has_flag(arguments: Sequence[str], wanted: str) -> bool:
    """Whether any wanted flag is given and not switched off. A one-letter flag may stand in a short cluster."""
    given = [pair for pair in pairwise((*arguments, "")) if pair[0].startswith("-")]
    return any(_is_flag(argument, following, each) for argument, following in given for each in names(wanted))


def _is_flag(argument: str, following: str, wanted: str) -> bool:
    flag, equals, value = argument.partition("=")
    name, _, value_pattern = wanted.partition("=")
    if value in ("false", "none"):
        return False
    if not value_pattern:
        is_cluster = len(flag) <= 4 and flag[1:].isalpha()
        return flag == name or (len(name) == 2 and is_cluster and name[1] in flag)
    if flag != name:
        return argument.startswith(name) and fnmatchcase(argument[len(name) :].lower(), value_pattern)
    return fnmatchcase((value if equals else following).lower(), value_pattern)
