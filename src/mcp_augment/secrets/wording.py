"""Tells text that a person made of words from text that a program drew at random."""

import re
from itertools import pairwise

_SEPARATORS = str.maketrans(dict.fromkeys("-_.:/,{}#\\", " "))


def looks_random(value: str) -> bool:
    """Whether some run of letters and digits in it is too long and too mixed to be a word."""
    if len(value) < 12:
        return False
    kinds = "".join(["d" if c.isdigit() else "u" if c.isupper() else "l" if c.isalnum() else " " for c in value[:300]])
    for run in kinds.split():
        # A capital before small letters starts a word, and is no change.
        if len(run) >= 12 and sum(map(run.count, ("du", "dl", "ud", "ld", "lu"))) >= max(4, len(run) // 5):
            return True
    return False


def words_of(name: str) -> list[str]:
    """The words of a name in any style, in lower case."""
    if not name.isupper() and not name.islower():
        name = "".join(f" {b}" if b.isupper() and a.islower() else b for a, b in pairwise(f" {name}"))
    return "".join([each if each.isalpha() else " " for each in name]).lower().split()


def is_made_of_words(value: str) -> bool:
    """Whether it reads as a word, a small number, an identifier, a dotted name, a path or a list of those."""
    return all(map(_is_identifier, value.translate(_SEPARATORS).split()))


def _is_identifier(text: str) -> bool:
    """Such as `created`, `RedisStore`, `cl100k` or `3600`."""
    if not text.isascii():
        return text.isalpha()
    if text.isdigit() or not text.isalnum():
        return text.isdigit() and len(text) < 12
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)
    numbers = [part for part in parts if part.isdigit()]
    if len(numbers) > 1 or any(len(number) > 5 for number in numbers):
        return False
    can_be_said = all(len(part) <= 20 and not re.search("[b-df-hj-np-tv-xz]{7}", part.lower()) for part in parts)
    return can_be_said and (len(parts) <= 3 or len(text) >= 3 * len(parts))
