"""Finds the steps that could change our state directory, even where nothing is known of the program that they run.

One empty file there switches every guard off, and almost any program can make a file. So a step that is not known to
be read-only counts as changing each path of the state directory that it names.
"""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from mcp_augment.core import absolute, is_within, normalise, real
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.shell.effects import Effect
from mcp_augment.shell.read_only import is_read_only
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import blank_out, could_be_anywhere, is_known
from mcp_augment.system import globs

# The value of one of these options is prose, which may well mention the directory.
_MESSAGE_OPTION = re.compile(r"-[a-z]*m|--(message|body|title|notes|description)(=.*)?", re.DOTALL)
# What may stand between a path and the text before it, as in `--out=PATH`, `-oPATH`, `file:PATH` and `.output PATH`.
_SEPARATOR = re.compile(r"""^-[A-Za-z]+(?=[/~])|[\s=:,;"'<>]+""")
# In program text, the path as one string, or as its names in separate strings.
_IN_CODE = re.compile(r"""["'`][^\s"'`]{0,300}state(/|["'`][\s,/+]{1,9}["'`]/?)mcp-augment(?![\w.-])""")
# These write names that the command does not show.
_UNPACKERS = ("tar", "unzip", "cpio", "pax", "7z", "patch")


def effects_on_state(parsed: ParsedCall) -> Iterator[Effect]:
    """A write to the state directory for each step that may make one."""
    for step in parsed.command.all:
        # A redirection is an effect of its own, so the program is judged without it.
        if step.remote or step.only_wraps or is_read_only(Step(step.argv, step.cwd, step.source)):
            continue
        if _IN_CODE.search(step.code) or any(_is_in_state(path, step, parsed) for path in _named_paths(step, parsed)):
            yield Effect("write", parsed.own_state, step)
    for effect in parsed.all_effects:
        if effect.step and not effect.step.remote and effect.action == "write" and _copies_into_state(effect, parsed):
            yield Effect("write", parsed.own_state, effect.step)


def _named_paths(step: Step, parsed: ParsedCall) -> set[str]:
    """The step's folder, and each argument or part of one that could be a path."""
    words = [
        word
        for earlier, word in pairwise(step.argv)
        if not _MESSAGE_OPTION.fullmatch(earlier) and not _MESSAGE_OPTION.fullmatch(word)
    ]
    parts = {part for word in words for part in _SEPARATOR.split(word) if "/" in part}
    texts = (text for text in {".", *words, *parts} if 0 < len(text) < 4096 and "\0" not in text)
    return {text if could_be_anywhere(text) else absolute(text, step.cwd, parsed.project.home) for text in texts}


def _is_in_state(path: str, step: Step, parsed: ParsedCall) -> bool:
    state, project = parsed.own_state, parsed.project
    # The first part of this path may be a link that the same command makes.
    if path.endswith("/mcp-augment/off"):
        return True
    if could_be_anywhere(path):
        return "/state/mcp-augment/" in path + "/"
    if not is_known(path) or globs.has_wildcard(path):
        names = blank_out(path, "*").split("/")[1:]
        if any(_starts_with(names, folder.split("/")[1:]) for folder in (state, project.state_folder)):
            return True
    resolved = real(path)
    if step.program in _UNPACKERS and resolved == os.path.dirname(state):
        return True
    return is_within(resolved, state) and not is_within(resolved, project.no_project_root)


def _starts_with(patterns: list[str], names: list[str]) -> bool:
    pairs = zip(names, patterns, strict=False)
    return len(patterns) >= len(names) and all(name == each or globs.name_matches(name, each) for name, each in pairs)


def _copies_into_state(effect: Effect, parsed: ParsedCall) -> bool:
    """Whether a folder is copied over one above the state directory, and holds something that would land in it."""
    if not effect.source or not is_known(effect.path + effect.source):
        return False
    target, source = real(normalise(effect.path)), normalise(effect.source)
    # With a final slash, rsync copies what a folder holds, and not the folder.
    targets = [target, *[os.path.dirname(target)] * effect.source.endswith("/")]
    for folder in (each for each in targets if is_within(parsed.own_state, each)):
        # A source that an earlier step will make could hold anything.
        is_unseen = not os.path.lexists(source) and not is_within(parsed.project.home, folder)
        if is_unseen or os.path.lexists(os.path.join(source, os.path.relpath(parsed.own_state, folder))):
            return True
    return False
