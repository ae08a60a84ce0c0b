"""Finds a program's entry, the subcommand that its arguments name, and the patterns that they match.

An entry seldom lists every option that takes a value. So the word after an unlisted option is tried both as that
option's value and as a subcommand, and an option that we do not know cannot hide a subcommand.
"""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

from mcp_augment.programs.entries import Condition, GuardedUse, ProgramEntry
from mcp_augment.programs.loading import catalogue

UNKNOWN_PROGRAM = ProgramEntry()
_DRY_RUNS = "--help -help --dry-run --dryrun --what-if --preview-only --pretend --generate-cli-skeleton"
_OPTIONS_WITHOUT_VALUES = frozenset("-q --quiet -y --yes -f --force -s --script -B --debug --verbose --trace".split())
# `...` in a pattern does not reach past these, since the words after them are names: `fly logs destroy`.
_HARMLESS_VERBS = frozenset(
    """list ls describe show get read create help logs tail ssh exec view add set update search deploy invoke
    call""".split()
)


def program_name(word: str) -> str:
    """`/usr/bin/python3.12` is `python`, and `prisma@5` is `prisma`. Case is ignored, as it is by macOS's disks."""
    aliases = catalogue().aliases
    name = word.rpartition("/")[2].lower()
    # The package `@sentry/cli` is known by its scope.
    name = word[1:].partition("/")[0].lower() if word.startswith("@") and name.partition("@")[0] == "cli" else name
    name = name.partition("@")[0] or name
    stem = name.rstrip("0123456789.")
    if entry_for(aliases.get(stem, stem)).versioned:
        name = stem
    return aliases.get(name, name)


def entry_for(program: str) -> ProgramEntry:
    """The entry for a name that `program_name` gave, or the blank entry."""
    entries, _, prefixes = catalogue()
    if program not in entries and program.startswith(prefixes):
        program = next(prefix for prefix in prefixes if program.startswith(prefix)) + "*"
    return entries.get(program, UNKNOWN_PROGRAM)


class Subcommand(NamedTuple):
    path: tuple[str, ...]
    """The program's name, and the words that name the subcommand."""
    entry: ProgramEntry
    arguments: Sequence[str]
    """Those after the last word of the path."""


def find_subcommand(program: str, arguments: Sequence[str]) -> Subcommand:
    """The deepest subcommand that the arguments name and the entry lists, or else the program itself."""
    program, arguments = _spelt_out(program, arguments)
    found = Subcommand((program,), entry_for(program), arguments)
    for count, (previous, word) in enumerate(pairwise(("", *arguments)), 1):
        if not found.entry.subcommands:
            break
        if word.startswith("-") or _takes_value(previous, found.entry):
            continue
        if entry := found.entry.subcommands.get(word):
            found = Subcommand((*found.path, word), entry, arguments[count:])
        elif not _may_take_value(previous):
            break
    return found


def guarded_use(guard: str, program: str, arguments: Sequence[str]) -> GuardedUse | None:
    """The first of the entry's uses for this guard that the arguments match. Help and dry runs match none."""
    program, arguments = _spelt_out(program, arguments)
    arguments = _ps_options(arguments) if program == "ps" else arguments
    for use in entry_for(program).guard:
        if use.name == guard and matches(use.when, program, arguments) and not matches(use.unless, program, arguments):
            return None if is_help_or_dry_run(program, arguments) else use
    return None


def matches(condition: Condition, program: str, arguments: Sequence[str]) -> bool:
    """Whether the arguments meet a condition. A pattern is words in order and options in any: `compose down|rm -v`."""
    if isinstance(condition, bool):
        return condition
    for pattern in map(str.split, condition):
        words = [part.lower() for part in pattern if part[0] != "-"]
        options = (part.replace("|", " ") for part in pattern if part[0] == "-")
        if _has_words(arguments, words, entry_for(program)) and all(has_flag(arguments, each) for each in options):
            return True
    return False


def is_help_or_dry_run(program: str, arguments: Sequence[str]) -> bool:
    last = arguments[-1] if arguments else ""
    return last in ("help", "--version") or (last == "-h" and program != "shutdown") or has_flag(arguments, _DRY_RUNS)


def has_flag(arguments: Sequence[str], wanted: str) -> bool:
    """Whether any of the space-separated options is given and not set to false. `-o=json*` also names its value."""
    given = [pair for pair in pairwise((*arguments, "")) if pair[0].startswith("-")]
    return any(_is_flag(argument, following, each) for each in wanted.split() for argument, following in given)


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


def _spelt_out(program: str, arguments: Sequence[str]) -> tuple[str, Sequence[str]]:
    """`docker-compose down` as `docker compose down`."""
    program, *words = entry_for(program).short_for.split() or [program]
    return program, (*words, *arguments) if words else arguments


def _ps_options(arguments: Sequence[str]) -> list[str]:
    """The options of `ps`, one letter each. The `e` of a first word with no dash, as in `ps eww`, is `-E`."""
    words = ["-" + word.replace("e", "E") if not at and word.isalpha() else word for at, word in enumerate(arguments)]
    # The letters after one of these are its value.
    clusters = (re.match(r"-([^-oOpUgGtC]*)", word) for word in words)
    return [f"-{letter}" for cluster in clusters if cluster for letter in cluster[1] if letter != "h"]


def _takes_value(argument: str, entry: ProgramEntry) -> bool:
    return argument.startswith("-") and argument in entry.value_options.split()


def _may_take_value(argument: str) -> bool:
    return argument.startswith("-") and argument != "--" and "=" not in argument


def _has_words(arguments: Sequence[str], patterns: list[str], entry: ProgramEntry) -> bool:
    at_any_depth = patterns[:1] == ["..."]
    patterns, gaps = _without_gaps(patterns[at_any_depth:])
    # For each way to read the arguments so far, how many of the patterns it has matched.
    matched_counts, is_past_leading_options = {0}, False
    for previous, word in pairwise(("", *arguments)):
        if not matched_counts or len(patterns) in matched_counts:
            break
        if word.startswith("-") or _takes_value(previous, entry):
            continue
        may_be_value = _may_take_value(previous)
        # Under `...` any word could be the verb, so `app deploy --version delete` must be read as an option's value.
        if at_any_depth and is_past_leading_options and may_be_value and previous not in _OPTIONS_WITHOUT_VALUES:
            continue
        entry = entry.subcommands.get(word, entry)
        is_past_leading_options = is_past_leading_options or not may_be_value
        advanced = {count + 1 for count in matched_counts if _is_one_of(word.lower(), patterns[count])}
        may_be_skipped = may_be_value or (at_any_depth and word not in _HARMLESS_VERBS)
        matched_counts = advanced | (matched_counts if may_be_skipped else matched_counts & gaps)
    return len(patterns) in matched_counts


def _without_gaps(patterns: list[str]) -> tuple[list[str], set[int]]:
    """The words, and how many of them come before each `...`, which stands for any operands."""
    gaps = {at - patterns[:at].count("...") for at, pattern in enumerate(patterns) if pattern == "..."}
    return [pattern for pattern in patterns if pattern != "..."], gaps


def _is_one_of(word: str, choices: str) -> bool:
    # Most choices are plain words, and compiling a wildcard is slow.
    return any(fnmatchcase(word, choice) if "*" in choice else word == choice for choice in choices.split("|"))
