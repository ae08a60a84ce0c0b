"""Puts the text of the user's aliases in place of their names, as the shell does while it parses."""

import re
from abc import ABC
from collections.abc import Mapping
from typing import Self

from mcp_augment.shell.words import ParseBudget, WordParser

# A name with a quote or a backslash in it is not looked up, and nor is that of a function being defined.
_NAME = re.compile(r"""[^ \t\n;&|()<>'"\\$`=]++(?![^ \t\n;&|)<>])(?![ \t]*\(\))""")


class AliasParser(WordParser, ABC):
    def __init__(self, text: str, budget: ParseBudget, aliases: Mapping[str, str] = {}) -> None:
        super().__init__(text, budget)
        self._aliases = aliases
        self._alias_ends: dict[str, int] = {}
        """Where the text of each alias that is being read ends, outermost first. None is expanded inside itself."""
        self._after_blank = -1
        """The end of an alias whose text ends in a blank, so that the word after it is looked up too."""

    def nested(self, text: str) -> Self:
        parser = super().nested(text)
        parser._aliases = self._aliases
        parser._alias_ends = dict.fromkeys(filter(self._is_inside, self._alias_ends), len(text))
        return parser

    def _is_inside(self, alias: str) -> bool:
        return self.position < self._alias_ends.get(alias, 0)

    def _enclosing_alias(self) -> str:
        """The alias that was typed, if this place is in its text."""
        return next(filter(self._is_inside, self._alias_ends), "")

    def _expand_alias(self) -> None:
        """If an alias is named here, replace it."""
        while self._aliases and (match := _NAME.match(self.text, self.position)):
            name = match.group()
            if name not in self._aliases or self._is_inside(name):
                return
            value = self._aliases[name]
            self.spend(1 + len(self.text) // 1000)
            growth = len(value) - len(name)
            ends = {each: end + growth for each, end in self._alias_ends.items() if self._is_inside(each)}
            self._alias_ends = ends | {name: self.position + len(value)}
            if value.endswith((" ", "\t")):
                self._after_blank = self.position + len(value)
            elif self._after_blank > self.position:
                self._after_blank += growth
            self.text = self.text[: self.position] + value + self.text[match.end() :]
            self.scan(r"[ \t]+")

    def _expand_alias_after_blank(self) -> None:
        if 0 <= self._after_blank <= self.position:
            is_next_word = not self.text[self._after_blank : self.position].strip(" \t")
            self._after_blank = -1
            if is_next_word:
                self._expand_alias()
