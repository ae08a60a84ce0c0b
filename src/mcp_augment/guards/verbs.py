"""Matches a step against rows that are written in Python and not in a program's entry."""

from collections.abc import Iterable
from typing import NamedTuple

from mcp_augment.programs.matching import has_flag, is_help_or_dry_run, matches
from mcp_augment.shell.step import Step


class Verb(NamedTuple):
    programs: str
    words: str
    needs: str = ""
    unless: str = ""


def first_match(step: Step, rows: Iterable[Verb]) -> Verb | None:
    for row in rows:
        pattern = f"{row.words} {'|'.join(row.needs.split())}"
        if step.program in row.programs.split() and matches((pattern,), step.program, step.arguments):
            is_excepted = has_flag(step.arguments, row.unless) or is_help_or_dry_run(step.program, step.arguments)
            return None if is_excepted else row
    return None
