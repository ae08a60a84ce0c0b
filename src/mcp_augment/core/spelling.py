"""Hints for misspelt names."""

import difflib
from collections.abc import Iterable

from mcp_augment.core.text import name_some


def suggest(word: str, choices: Iterable[str]) -> str:
    """`did you mean 'x'?` for the nearest choice, or the list of choices if none is near."""
    by_folded = {choice.lower(): choice for choice in choices}
    word = word[:100].lower()
    near = difflib.get_close_matches(word, by_folded, n=1) or [c for c in by_folded if c.endswith("." + word)]
    return f"did you mean '{by_folded[near[0]]}'?" if near else f"use one of: {name_some(by_folded.values(), 12)}"
