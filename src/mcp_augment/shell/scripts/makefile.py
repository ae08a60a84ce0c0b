"""Reads a Makefile far enough to list the recipe lines of a target. It runs nothing: even `make -n` runs code."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mcp_augment.core import normalise
from mcp_augment.shell.options import read_options
from mcp_augment.shell.scripts.files import ScriptFiles
from mcp_augment.shell.scripts.make_variables import MakeVariables
from mcp_augment.shell.step import ScriptText, Step
from mcp_augment.shell.unknowns import Unknowns, is_known, locate
from mcp_augment.shell.wrappers import WrappedCommand

_VALUE_OPTIONS = "-C --directory -f --file --makefile -I --include-dir -o -W"
_RUN_NOTHING = "-n --dry-run --just-print --recon -q --question -t --touch -h --help -v --version"
_ASSIGNMENT = re.compile(r"(?:(?:export|override|private)\s+)*([^\s:=#?+!]+)\s*(:{1,3}=|[?+!]?=)\s*(.*)", re.DOTALL)
_CONDITION = re.compile(r"(else\s+)?(ifn?(?:eq|def))\b\s*(.*)")
_MAX_TARGETS = 300


class _RecipeLine(NamedTuple):
    script: ScriptText
    is_conditional: bool


@dataclass
class _MakeRule:
    prerequisites: list[str] = field(default_factory=list)
    recipe: list[_RecipeLine] = field(default_factory=list)
    assignments: list[tuple[str, str, str]] = field(default_factory=list)


def make_commands(step: Step, files: ScriptFiles, unknowns: Unknowns) -> list[WrappedCommand]:
    options = read_options(step.arguments, _VALUE_OPTIONS)
    folder = normalise(os.path.join(step.cwd, *options.values("-C --directory")))
    paths = [normalise(locate(name, folder)) for name in options.values("-f --file --makefile")]
    if options.has(_RUN_NOTHING) or not (paths := paths or [files.find(folder, "GNUmakefile makefile Makefile")])[0]:
        return []
    given = dict(word.split("=", 1) for word in options.operands if "=" in word)
    goals = [word for word in options.operands if "=" not in word and not word.isdigit()]
    makefile = _Makefile(
        files, folder, MakeVariables(unknowns, folder, step.env, given | {"MAKECMDGOALS": " ".join(goals)})
    )
    for path in paths:
        makefile.read(path)
    return [command for goal in goals or makefile.default_goal() for command in makefile.commands(goal, False)]


class _Makefile:
    def __init__(self, files: ScriptFiles, folder: str, variables: MakeVariables) -> None:
        self._files, self._folder, self._variables = files, folder, variables
        self._rules: dict[str, _MakeRule] = {}
        self._current: list[_MakeRule] = []
        """The rules that the next recipe line belongs to."""
        self._conditions: list[tuple[bool | None, bool | None]] = []
        """For each open `if`: whether this part of it counts, and whether an earlier part did. None if unknown."""
        self._read_paths: set[str] = set()
        self._done: set[str] = set()

    def read(self, path: str) -> None:
        if path in self._read_paths:
            return
        self._read_paths.add(path)
        self._variables.assign("MAKEFILE_LIST", "+=", path, is_sure=True)
        lines = _logical_lines(self._files.read(path) or "")
        for number, line in lines:
            truths = [truth for truth, _ in self._conditions]
            is_skipped, is_sure = False in truths, None not in truths
            if line.startswith("\t") and self._current:
                for rule in self._current if not is_skipped else ():
                    rule.recipe.append(_RecipeLine(ScriptText(path, line[1:], number), not is_sure))
                continue
            text = re.sub(r"(?s)(?<!\\)#.*", "", re.sub(r"\s*\\\n\s*", " ", line)).strip()
            if defined := re.match(r"(?:(?:export|override)\s+)*define\s+([^\s:=]+)", text):
                body = "\n".join(iter(lambda: next(lines, (0, "endef"))[1].strip(), "endef"))
                text = f"{defined[1]} = {body}"
            if text and not self._read_condition(text) and not is_skipped:
                self._read_statement(text, ScriptText(path, "", number), is_sure)

    def _read_condition(self, text: str) -> bool:
        match, word = _CONDITION.fullmatch(text), text.split()[0]
        if not match and word not in ("else", "endif"):
            return False
        truth = self._variables.truth_of(match[2], match[3]) if match else True
        was_taken: bool | None = False
        if word in ("else", "endif") and self._conditions:
            earlier = self._conditions.pop()
            was_taken = True if True in earlier else None if None in earlier else False
        if word != "endif":
            self._conditions.append(
                (False if was_taken or truth is False else (truth and was_taken is False) or None, was_taken)
            )
        return True

    def _read_statement(self, text: str, place: ScriptText, is_sure: bool) -> None:
        variables, self._current = self._variables, []
        if assignment := _ASSIGNMENT.fullmatch(text):
            variables.assign(variables.expand(assignment[1]), assignment[2], assignment[3], is_sure=is_sure)
        elif included := re.fullmatch(r"[-s]?include\s+(.*)", text):
            for name in variables.expand(included[1]).split():
                self.read(normalise(locate(name, self._folder)))
            self._current = []
        elif rule := re.fullmatch(r"((?:\$\([^)]*\)|[^:])+)::?([^;]*);?(.*)", text, re.DOTALL):
            self._current = [self._rules.setdefault(name, _MakeRule()) for name in variables.expand(rule[1]).split()]
            for each in self._current:
                if own := _ASSIGNMENT.fullmatch(rule[2].strip()):
                    each.assignments.append((own[1], own[2], own[3]))
                elif ":" not in (prerequisites := variables.expand(rule[2])):
                    each.prerequisites += prerequisites.replace("|", " ").split()
                each.recipe += [_RecipeLine(place._replace(text=rule[3]), not is_sure)] * bool(rule[3].strip())

    def default_goal(self) -> list[str]:
        first = [name for name in self._rules if not name.startswith(".") and "%" not in name][:1]
        return self._variables.expand("$(.DEFAULT_GOAL)", undefined="").split() or first

    def _rule_for(self, target: str, is_goal: bool) -> tuple[_MakeRule | None, str]:
        """With the stem, for a pattern rule. Those are followed only from a goal, as in `make clean-docs`."""
        if target in self._rules and (self._rules[target].recipe or self._rules[target].prerequisites):
            return self._rules[target], ""
        for name, rule in self._rules.items() if is_goal else ():
            start, mark, end = name.partition("%")
            if mark and target.startswith(start) and target.endswith(end):
                return rule, target[len(start) : len(target) - len(end)]
        return self._rules.get(".DEFAULT") if is_goal else None, ""

    def commands(self, target: str, is_prerequisite: bool) -> Iterator[WrappedCommand]:
        rule, stem = self._rule_for(target, not is_prerequisite)
        if not rule or target in self._done or len(self._done) >= _MAX_TARGETS or not is_known(target):
            return
        self._done.add(target)
        for assignment in rule.assignments:
            self._variables.assign(*assignment, is_sure=True)
        prerequisites = [name.replace("%", stem) for name in rule.prerequisites]
        for name in prerequisites:
            yield from self.commands(name, True)
        # A file that exists is made again only if it is out of date.
        is_phony = target in self._rules.get(".PHONY", _MakeRule()).prerequisites
        may_be_current = not is_phony and os.path.lexists(os.path.join(self._folder, target))
        automatic = {"@": target, "*": stem, "<": " ".join(prerequisites[:1]), "^": " ".join(prerequisites)}
        for (place, is_conditional), text in self._scripts(rule, automatic):
            yield WrappedCommand(
                script=text,
                chdir=self._folder,
                place=place._replace(text=text, has_gaps=not self._variables.gaps.isdisjoint(text)),
                is_conditional=is_conditional or may_be_current,
            )

    def _scripts(self, rule: _MakeRule, automatic: Mapping[str, str]) -> list[tuple[_RecipeLine, str]]:
        """Each line runs in a shell of its own, unless the Makefile says `.ONESHELL`."""
        texts = [self._variables.expand_recipe(line.script.text, automatic) for line in rule.recipe]
        if ".ONESHELL" in self._rules and texts:
            return [(rule.recipe[0], "\n".join(texts))]
        return list(zip(rule.recipe, texts, strict=True))


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its continuations, after the number of its first."""
    number = 1
    for line in re.split(r"(?<!\\)\n", text):
        yield number, line
        number += 1 + line.count("\n")
