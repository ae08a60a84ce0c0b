"""Reads a justfile far enough to list the lines of a recipe and of those that it depends on."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mcp_augment.core import normalise
from mcp_augment.shell.options import read_options
from mcp_augment.shell.scripts.files import ScriptFiles
from mcp_augment.shell.scripts.programs import launches_of_text
from mcp_augment.shell.step import ScriptText, Step
from mcp_augment.shell.unknowns import Unknowns, locate
from mcp_augment.shell.wrappers import WrappedCommand

_VALUE_OPTIONS = "-f --justfile -d --working-directory --shell --color --dotenv-path --dotenv-filename -E"
_RUN_NOTHING = (
    "-n --dry-run -l --list -s --show --summary --dump --evaluate --fmt --init --variables -h --help --version"
)
_STRING = r"""(?:"[^"]*"|'[^']*')"""
_HEADER = re.compile(rf"@?([A-Za-z_][\w-]*)((?:{_STRING}|[^:'\"])*):(?!=)(.*)")
_PARAMETER = re.compile(rf"([*+]?)\$?([\w-]+)(?:\s*=\s*({_STRING}|\([^)]*\)|\S+))?")
_MAX_DEPTH = 20
_MAX_VALUE_CHARACTERS = 10_000


class _JustRecipe(NamedTuple):
    parameters: Sequence[tuple[str, str, str]]
    """Each one's mark if it takes several values, its name and its default."""
    dependencies: str
    attributes: str
    path: str
    lines: list[tuple[int, str]]


def just_commands(step: Step, files: ScriptFiles, unknowns: Unknowns) -> list[WrappedCommand]:
    options = read_options(step.arguments, _VALUE_OPTIONS, operands_before_rest=0)
    named = options.value("-f --justfile")
    path = (
        normalise(locate(named, step.cwd))
        if named
        else files.find(step.cwd, "justfile Justfile .justfile JUSTFILE", upwards=True)
    )
    if not path or options.has(_RUN_NOTHING):
        return []
    chosen = options.value("-d --working-directory")
    justfile = _Justfile(
        files, unknowns, step, normalise(locate(chosen, step.cwd)) if chosen else os.path.dirname(path)
    )
    justfile.read(path)
    return list(justfile.commands_for(options.operands))


class _Justfile:
    def __init__(self, files: ScriptFiles, unknowns: Unknowns, step: Step, folder: str) -> None:
        self._files, self._unknowns, self._step, self._folder = files, unknowns, step, folder
        self._recipes: dict[str, _JustRecipe] = {}
        self._aliases: dict[str, str] = {}
        self._expressions: dict[str, str] = {}
        self._given: dict[str, str] = {}
        self._done: set[str] = set()

    def read(self, path: str) -> None:
        if path in self._done:
            return
        self._done.add(path)
        body: list[tuple[int, str]] = []
        attributes = ""
        for number, line in enumerate((self._files.read(path) or "").split("\n"), 1):
            if line[:1] in (" ", "\t", ""):
                body.append((number, line))
            elif line[0] in "[#":
                attributes += line * (line[0] == "[")
            else:
                body = []
                if header := _HEADER.fullmatch(line.partition(" #")[0].strip()):
                    recipe = _JustRecipe(_PARAMETER.findall(header[2]), header[3], attributes, path, body)
                    self._recipes |= {} if re.search(r"\bwindows\b", attributes) else {header[1]: recipe}
                else:
                    self._read_statement(line, path)
                attributes = ""

    def _read_statement(self, line: str, path: str) -> None:
        if imported := re.match(rf"import\??\s+({_STRING})", line):
            self.read(normalise(locate(imported[1][1:-1], os.path.dirname(path))))
        elif found := re.match(r"(alias |export |set )?\s*([\w-]+)\s*:=\s*(.*)", line):
            (self._aliases if found[1] == "alias " else self._expressions)[found[2]] = (
                found[3].partition(" #")[0].strip()
            )

    def _value(self, expression: str, parameters: Mapping[str, str], depth: int = 0) -> str:
        """Strings and variables, joined by `+` and `/`. Anything else is an unknown."""
        text = ""
        for term in re.findall(rf"{_STRING}|[\w-]+(?:\(\))?|\S", expression):
            if term[0] in "'\"" or term in ("/", "+"):
                text += {"/": "/", "+": ""}.get(term, term[1:-1])
            elif term in parameters or term in self._given:
                text += {**self._given, **parameters}[term]
            elif term in ("justfile_directory()", "justfile_dir()"):
                text += self._folder
            elif term in self._expressions and depth < _MAX_DEPTH and len(text) < _MAX_VALUE_CHARACTERS:
                text += self._given.setdefault(term, self._value(self._expressions.pop(term), {}, depth + 1))
            else:
                return self._unknowns.new(f"{{{{{expression.strip()}}}}}")
        return text

    def commands_for(self, words: Sequence[str]) -> Iterator[WrappedCommand]:
        """For the words after `just`: variables, and then recipes, each with its arguments."""
        words = list(words)
        while words and re.match(r"[\w-]+=", words[0]):
            name, _, value = words.pop(0).partition("=")
            self._given[name] = value
        words = words or list(self._recipes)[:1]
        while words and (recipe := self._recipes.get(name := self._aliases.get(words[0], words[0]))):
            count = len(words) if any(mark for mark, _, _ in recipe.parameters) else len(recipe.parameters)
            yield from self._commands(name, words[1 : 1 + count])
            words = words[1 + count :]

    def _commands(self, name: str, arguments: Sequence[str]) -> Iterator[WrappedCommand]:
        if not (recipe := self._recipes.get(name)) or name in self._done:
            return
        self._done.add(name)
        values: dict[str, str] = {}
        for at, (mark, parameter, default) in enumerate(recipe.parameters):
            values[parameter] = " ".join(arguments[at : None if mark else at + 1]) or self._value(default, values)
        earlier, _, later = recipe.dependencies.partition("&&")
        yield from self._dependencies(earlier, values)
        yield from self._own_commands(recipe, values, arguments)
        yield from self._dependencies(later, values)

    def _dependencies(self, text: str, values: Mapping[str, str]) -> Iterator[WrappedCommand]:
        for with_arguments, rest, alone in re.findall(r"\(\s*([\w-]+)([^)]*)\)|([\w-]+)", text):
            arguments = [self._value(term, values) for term in re.findall(rf"{_STRING}|\S+", rest)]
            yield from self._commands(with_arguments or alone, arguments)

    def _own_commands(
        self, recipe: _JustRecipe, values: Mapping[str, str], arguments: Sequence[str]
    ) -> Iterator[WrappedCommand]:
        moved = re.search(rf"working-directory\W*?({_STRING})", recipe.attributes)
        setting = moved[1] if moved else self._expressions.get("working-directory", "")
        folder = (
            self._step.cwd if "no-cd" in recipe.attributes else os.path.join(self._folder, self._value(setting, {}))
        )
        indent = next((len(line) - len(line.lstrip()) for _, line in recipe.lines if line.strip()), 0)
        text = "\n".join(line[indent:] for _, line in recipe.lines)
        text = re.sub(r"\{\{(?!\{)(.*?)\}\}", lambda match: self._value(match[1], values), text)
        number = recipe.lines[0][0] if recipe.lines else 0
        scripts = [text] if text.startswith("#!") or "[script" in recipe.attributes else re.split(r"(?<!\\)\n", text)
        for script in scripts:
            place = ScriptText(recipe.path, script.lstrip("@-"), number)
            launches = launches_of_text(place, "", ["just", *arguments], self._unknowns, self._step) if script else ()
            yield from (each._replace(chdir=folder) for each in launches)
            number += 1 + script.count("\n")
