"""Expands words as zsh would. It does not split a variable's value, and its patterns can do far more than match."""

import re
from collections.abc import Iterator

from mcp_augment.shell.expansion import Expansion, Piece
from mcp_augment.shell.scope import Array, Value
from mcp_augment.shell.syntax import GlobGroup, Literal, Part, Substitution, Word, ZshParameter, plain_text
from mcp_augment.shell.unknowns import is_known
from mcp_augment.shell.words import BashSyntaxError
from mcp_augment.shell.zsh import options, patterns
from mcp_augment.shell.zsh.modifiers import modified
from mcp_augment.shell.zsh.parameters import ParameterUse
from mcp_augment.shell.zsh.parser import ZshParser

_ORDINARY = re.compile(r"(?!=)[^{~*?\[#^]*+")
_WILDCARD = re.compile(r"[*?\[]")
_RANGE = re.compile(r"\{[^{}.,]+\.\.[^{},]+\}")


class ZshExpansion(Expansion):
    def is_on(self, option: str) -> bool:
        name = options.variable_of(option)
        value = self.lookup(name) if name in self.scope.variables else None
        return option in self.scope.dialect.options if value is None else bool(value)

    def lookup(self, name: str) -> Value | None:
        return super().lookup("@" if name == "argv" else name)

    def assign(self, name: str, *possible: Value | None) -> None:
        super().assign("@" if name == "argv" else name, *possible)

    def fields(self, word: Word, *, matches_files: bool = True) -> list[str]:
        if len(word) == 1 and isinstance(part := word[0], Literal) and (part.quoted or _ORDINARY.fullmatch(part.text)):
            self.spend(len(part.text) + 20)
            return [part.text]
        if not matches_files:
            return self._expanded(word)
        word, written = patterns.split_qualifiers(word, self.is_on("bareglobqual"))
        is_pattern = bool(_WILDCARD.search(plain_text(word))) or any(map(self._may_match_files, word))
        word = patterns.groups_as_braces(plain := patterns.without_operators(word, self.is_on))
        fields = self._expanded(word)
        if is_pattern or _WILDCARD.search(plain_text(plain)):
            fields = [each for field in fields for each in self._as_options_match(field.replace("***/", "**/"))]
        return fields if written is None else self._qualified(fields, self.text(written))

    def text(self, word: Word) -> str:
        # Nothing is split here, so a value keeps its blanks even under SH_WORD_SPLIT.
        return super().text([_unsplit(part) for part in self._with_program(word)])

    def operand(self, word: Word) -> Value:
        """The value of the word in `${name:-word}`."""
        is_split = self.is_on("shwordsplit")
        fields = self.split(self._tilde(word), is_operand=True) if is_split else self._expanded(word)
        return Array(fields) if len(fields) > 1 or (is_split and fields) else tuple(fields)

    def evaluated(self, text: str) -> str:
        """Text after the expansions in it, for the flag `(e)`."""
        try:
            with self._walk.depth:
                return self.text(self._walk.word_parser(text, ZshParser).double_quoted(is_heredoc=True))
        except BashSyntaxError:
            return self.unknowns.made_from("${(e)...}", text)

    def words_in(self, text: str) -> list[str]:
        """Text cut at the characters in IFS."""
        fields: list[list[str]] = [[]]
        self._split_into(fields, text)
        return ["".join(chunks) for chunks in fields if chunks]

    def _expanded(self, word: Word) -> list[str]:
        word, as_in_bash = self._with_program(word), super().fields
        if not any(isinstance(part, ZshParameter) for part in word):
            return as_in_bash(word)
        fields = [field for each in self._distributed(word) for field in as_in_bash(each)]
        if re.search(r"\{.*\.\..*\}", plain_text(word)):
            # Unlike bash, zsh expands the variables in `{1..$n}` first.
            fields = [each for field in fields for each in self._with_range(field)]
        return fields

    def _with_range(self, field: str) -> list[str]:
        if is_known(field):
            return super().fields([Literal(field, False)])
        return [_RANGE.sub(lambda match: self.unknowns.made_from("{...}", match[0], is_name=True), field)]

    def _distributed(self, word: Word) -> list[Word]:
        """One word for each item of a `${^array}`, with the rest of the word around it."""
        words: list[Word] = [[]]
        for part in word:
            choices: list[Word] = [[part]]
            if isinstance(part, ZshParameter) and len(word) > 1 and self._distributes(part):
                choices = [[Literal(item, True)] for item in next(self._parameter_pieces(part))[0] or ("",)]
            self.spend(len(words) * len(choices) * (20 + len(word)))
            words = [head + tail for head in words for tail in choices]
        return words

    def _distributes(self, part: ZshParameter) -> bool:
        return bool(part.marks.count("^") % 2) if "^" in part.marks else self.is_on("rcexpandparam")

    def _as_options_match(self, pattern: str) -> list[str]:
        pattern = re.sub(r"\*\*+(?![*/])", "**/*", pattern) if self.is_on("globstarshort") else pattern
        pattern = pattern if self.is_on("caseglob") else patterns.in_any_case(pattern)
        return patterns.with_hidden_names(pattern) if self.is_on("globdots") else [pattern]

    def _qualified(self, fields: list[str], text: str) -> list[str]:
        """Patterns that match at least what the qualifiers leave, or an unknown."""
        label = f"{fields[0] if fields else ''}({text})"
        qualifiers = patterns.read_qualifiers(text) if is_known(text) else None
        for code in qualifiers.code if qualifiers else ():
            for field in fields:
                self.assign("REPLY", (field,))
                self._walk.substitute(Substitution("$", self._walk.parse(code, self.scope.dialect), True), self)
        if not qualifiers or qualifiers.add_words or any(_may_rename(code) for code in qualifiers.code):
            return [*fields, self.unknowns.made_from(self.unknowns.show(label), label)]
        if qualifiers.narrow:
            fields = [re.sub(r"(?<![^/])\*$", patterns.SOME_NAMES, field) for field in fields]
        if qualifiers.match_dots:
            fields = [each for field in fields for each in patterns.with_hidden_names(field)]
        self.spend(len(qualifiers.modifiers) * sum(map(len, fields)))
        return [modified(field, qualifiers.modifiers, self.cwd, self.unknowns, label) for field in fields]

    def _with_program(self, word: Word) -> Word:
        """`=name` is the path of the program of that name."""
        first = word[0] if word else None
        if not isinstance(first, Literal) or first.quoted or not first.text.startswith("="):
            return word
        name = first.text[1:]
        if not (re.match(r"[\w./]", name) if name else len(word) > 1) or not self.is_on("equals"):
            return word
        return [Literal(name if "/" in name else "/usr/bin/" + name, False), *word[1:]]

    def _tilde(self, word: Word) -> Word:
        first = word[0] if word else None
        if not isinstance(first, Literal) or first.quoted or not first.text.startswith("~"):
            return word
        name, slash, rest = first.text[1:].partition("/")
        if re.match(r"[-+]?[0-9]|\[", name) or (not name and not slash and len(word) > 1):
            # A folder on the stack, or one whose name is worked out when the command runs.
            return [Literal(self.unknowns.new("~" + name) + slash + rest, True), *word[1:]]
        # `hash -d` names a folder, and so does any variable that holds an absolute path.
        named = (self.lookup("~" + name) or self.lookup(name)) if name.isidentifier() else None
        if named and (named[0].startswith("/") or not is_known(named[0][:1])):
            return [Literal(named[0], True), Literal(slash + rest, False), *word[1:]]
        return super()._tilde(word)

    def _pieces_of(self, part: Part) -> Iterator[Piece]:
        if isinstance(part, GlobGroup):
            yield (f"({self.text(part.parts)})",), True
        elif isinstance(part, ZshParameter):
            yield from self._parameter_pieces(part)
        else:
            yield from super()._pieces_of(part)

    def _parameter_pieces(self, part: ZshParameter) -> Iterator[Piece]:
        parameter = ParameterUse(part, self)
        value = parameter.value()
        if not parameter.keeps_empty_items:
            value = tuple(filter(None, value))
        elif not isinstance(value, Array):
            value = value or ("",)
        yield tuple(map(self._as_pattern, value)) if self._may_match_files(part) else value, True

    def _may_match_files(self, part: Part) -> bool:
        if not isinstance(part, ZshParameter) or part.quoted:
            return False
        return bool(part.marks.count("~") % 2) if "~" in part.marks else self.is_on("globsubst")

    def _as_pattern(self, text: str) -> str:
        """The value of `${~name}`, in which `~` and pattern operators count."""
        if "(" in text or "<" in text or (re.search("[#^]|.~", text) and self.is_on("extendedglob")):
            return self.unknowns.made_from(self.unknowns.show(text), text)
        return self.text([Literal(text, False)])


def _unsplit(part: Part) -> Part:
    return part._replace(marks=part.marks + "==") if isinstance(part, ZshParameter) and "=" not in part.marks else part


def _may_rename(code: str) -> bool:
    """Whether a qualifier's code may do more than choose among the matches, by setting REPLY or reply."""
    return not re.fullmatch(r"\s*(\[\[[^]=]*(?:[!=]=[^]=]*| = [^]=]*)*\]\])\s*", code)
