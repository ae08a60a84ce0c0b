"""Lays out the generated parts of a page, and puts them into its template."""

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template

WIDTH = 130


def fill(name: str, **parts: str) -> str:
    """The text of `templates/NAME.txt`, with each `$part` replaced. Raises KeyError for a part that is not given."""
    return Template((Path(__file__).parent / f"templates/{name}.txt").read_text("utf-8")).substitute(parts)


def paragraph(text: str, first_indent: str = "") -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=first_indent,
        subsequent_indent=" " * len(first_indent),
        break_long_words=False,
        break_on_hyphens=False,
    )


def item(text: str, depth: int = 0) -> str:
    return paragraph(text, "  " * depth + "- ")


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def listed(words: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
