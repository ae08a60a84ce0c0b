"""Reads a Taskfile far enough to list the commands of a task and of those that it calls."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import yaml

from mcp_augment.core import normalise
from mcp_augment.shell.options import read_options
from mcp_augment.shell.scripts.files import ScriptFiles
from mcp_augment.shell.step import ScriptText, Step
from mcp_augment.shell.unknowns import Unknowns, locate
from mcp_augment.shell.wrappers import WrappedCommand

_NAMES = " ".join(
    f"{stem}{dist}.{ending}"
    for dist in ("", ".dist")
    for stem in ("Taskfile", "taskfile")
    for ending in ("yml", "yaml")
)
_VALUE_OPTIONS = "-d --dir -t --taskfile -o --output -C --concurrency -I --interval"
_RUN_NOTHING = "-n --dry -l --list -a --list-all --summary --status -i --init -h --help --version"
_MAX_VALUE_CHARACTERS = 10_000


class _TaskDocument(NamedTuple):
    path: str
    data: dict[str, Any]
    folder: str
    """Where its tasks run."""


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def task_commands(step: Step, files: ScriptFiles, unknowns: Unknowns) -> list[WrappedCommand]:
    options = read_options(step.arguments, _VALUE_OPTIONS)
    words, passed_on = (
        options.operands[: options.separator],
        options.operands[len(options.operands[: options.separator]) :],
    )
    given = dict(word.split("=", 1) for word in words if "=" in word) | {"CLI_ARGS": " ".join(passed_on)}
    start = normalise(locate(options.value("-t --taskfile") or options.value("-d --dir") or ".", step.cwd))
    tasks = _Tasks(files, unknowns, given)
    if options.has(_RUN_NOTHING) or not (root := tasks.load(start, upwards=True)):
        return []
    names = [word for word in words if "=" not in word] or ["default"]
    return [command for name in names for command in tasks.commands(root, name, {"ROOT_DIR": root.folder})]


class _Tasks:
    def __init__(self, files: ScriptFiles, unknowns: Unknowns, given: Mapping[str, str]) -> None:
        self._files, self._unknowns, self._given = files, unknowns, given
        self._done: set[tuple[str, str]] = set()

    def load(self, start: str, *, upwards: bool = False) -> _TaskDocument | None:
        """`start` is the file or its folder."""
        path = self._files.find(start, _NAMES, upwards=upwards) if os.path.isdir(start) else start
        try:
            data = _table(yaml.load(self._files.read(path) or "", yaml.BaseLoader)) if path else {}
        except (yaml.YAMLError, TypeError):
            return None
        return _TaskDocument(path, data, os.path.dirname(path)) if data else None

    def _filled(self, template: object, variables: Mapping[str, str]) -> str:
        def value(match: re.Match[str]) -> str:
            plain = re.fullmatch(r"""-?\s*\.(\w+)\s*(?:\|\s*default\s+"([^"]*)"\s*)?-?""", match[1])
            found = {**variables, **self._given}.get(plain[1], plain[2]) if plain else None
            return self._unknowns.new(match[0]) if found is None or len(found) > _MAX_VALUE_CHARACTERS else found

        return (
            re.sub(r"\{\{(.*?)\}\}", value, template)
            if isinstance(template, str)
            else self._unknowns.new("(a variable)")
        )

    def _with(self, variables: Mapping[str, str], holder: object) -> dict[str, str]:
        found = dict(variables)
        for name, template in _table(_table(holder).get("vars")).items():
            found[name] = self._filled(template, found)
        return found

    def commands(self, document: _TaskDocument, name: str, passed: Mapping[str, str]) -> Iterator[WrappedCommand]:
        if (document.path, name) in self._done:
            return
        self._done.add((document.path, name))
        tasks = _table(document.data.get("tasks"))
        variables = self._with({"TASKFILE_DIR": os.path.dirname(document.path), **passed}, document.data) | dict(passed)
        key = next((key for key, task in tasks.items() if name in (key, *_items(_table(task).get("aliases")))), None)
        if key is None:
            yield from self._included(document, name, variables)
            return
        task = tasks[key] if isinstance(tasks[key], dict) else {"cmds": tasks[key]}
        variables = self._with(variables, task)
        folder = normalise(locate(self._filled(task.get("dir", "."), variables), document.folder))
        calls = [each if isinstance(each, dict) else {"task": each} for each in _items(task.get("deps"))]
        for entry in (*calls, *_items(task.get("cmds")), *_items(task.get("cmd"))):
            entry = _table(entry).get("defer") or entry
            if isinstance(called := _table(entry).get("task"), str):
                yield from self.commands(document, called.lstrip(":"), self._with(variables, entry))
            elif isinstance(template := _table(entry).get("cmd", entry), str):
                text = self._filled(template, variables)
                place = ScriptText(document.path, text, self._line_of(document, key, template))
                yield WrappedCommand(script=text, chdir=folder, place=place, is_conditional="status" in task)

    def _included(self, document: _TaskDocument, name: str, variables: Mapping[str, str]) -> Iterator[WrappedCommand]:
        namespace, _, rest = name.partition(":")
        entry = _table(document.data.get("includes")).get(namespace)
        here = os.path.dirname(document.path)
        if entry and (
            inner := self.load(normalise(locate(self._filled(_table(entry).get("taskfile", entry), variables), here)))
        ):
            folder = normalise(locate(self._filled(_table(entry).get("dir", document.folder), variables), here))
            yield from self.commands(inner._replace(folder=folder), rest or "default", self._with({}, entry))

    def _line_of(self, document: _TaskDocument, task: str, template: str) -> int:
        text = self._files.read(document.path) or ""
        heading = re.search(rf"""(?m)^\s+["']?{re.escape(task)}["']?:""", text)
        start = heading.end() if heading else 0
        return 1 + text.count("\n", 0, max(text.find(template.strip().partition("\n")[0], start), start))
