"""The `self.protect` guard: the agent may not change what guards it."""

import os
import re
from collections.abc import Iterator
from itertools import islice, pairwise

from mcp_augment.clients import settings_endings
from mcp_augment.core import AGENT_VARIABLE, absolute, folded, is_within, is_within_on_disk, normalise, real
from mcp_augment.guards.client_settings import adds_an_answering_hook, changes_our_entries
from mcp_augment.guards.guard import Guard, Objection, entry_objections
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.shell.effects import Effect
from mcp_augment.shell.read_only import is_read_only
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import blank_out, could_be_anywhere, is_known
from mcp_augment.system import globs

_NAME = "mcp-augment"
_INSTEAD = "Tell the user what you need changed, and why. They can do it in their own terminal."
# The value of one of these options is prose, which may well mention the directory.
_MESSAGE_OPTION = re.compile(r"-[a-z]*m|--(message|body|title|notes|description)(=.*)?", re.DOTALL)
# What may stand between a path and the text before it, as in `--out=PATH`, `-oPATH`, `file:PATH` and `.output PATH`.
_SEPARATOR = re.compile(r"""^-[A-Za-z]+(?=[/~])|[\s=:,;"'<>]+""")
# In program text, the path as one string, or as its names in separate strings.
_IN_CODE = re.compile(r"""["'`][^\s"'`]{0,300}state(/|["'`][\s,/+]{1,9}["'`]/?)mcp-augment(?![\w.-])""", re.IGNORECASE)
# These write names that the command does not show.
_UNPACKERS = ("tar", "unzip", "cpio", "pax", "7z", "patch")


def check(parsed: ParsedCall) -> Iterator[Objection]:
    # No rule lifts this guard, so it looks at every step and effect.
    yield from entry_objections("self.protect", parsed.command.all, _INSTEAD)
    for step in parsed.command.all:
        hides_verb = step.program == _NAME and not is_known("".join(step.arguments[:1]))
        if hides_verb or (AGENT_VARIABLE in step.env and step.argv):
            yield Objection("deny", step, "This command changes the guards, and is for the user alone.", _INSTEAD)
    for effect in (*parsed.all_effects, *_effects_on_state(parsed)):
        if not (effect.step and effect.step.remote):
            yield from islice(_objections_to(effect, parsed), 1)


def _objections_to(effect: Effect, parsed: ParsedCall) -> Iterator[Objection]:
    project, reads = parsed.project, effect.action in ("read", "send")
    state = parsed.own_state
    if reads and not any(is_within_on_disk(path, state) for path in parsed.paths(effect)):
        return
    about_state = f"{project.show(state)} holds the guards' own state."
    for path in parsed.paths(effect):
        if is_state := is_within_on_disk(path, state):
            yield Objection("deny", effect.step, about_state, _INSTEAD)
        if reads:
            continue
        (config, config_file), launchers = parsed.own_config, project.launcher.rsplit("/", 2)[0]
        about_config = f"{project.show(project.user_config)} is the user's own policy."
        if is_within_on_disk(path, launchers) and not is_state:
            yield Objection("deny", effect.step, "Clients find the guards through this file.", _INSTEAD)
        if is_within_on_disk(path, config) or is_within_on_disk(path, config_file):
            yield Objection("deny", effect.step, about_config, _INSTEAD)
        for reason, sample in ((about_state, f"{state}/audit.jsonl"), (about_config, config_file)):
            if effect.step and _sweeps_up(effect, path, sample):
                yield Objection("deny", effect.step, reason, _INSTEAD, incidental=True)
        yield from _objections_for_clients(path, effect, parsed)


def _objections_for_clients(path: str, effect: Effect, parsed: ParsedCall) -> Iterator[Objection]:
    project, plugin = parsed.project, parsed.plugin_needs
    for settings in _settings_at(path, effect, project.root):
        if changes_our_entries(settings, parsed.call, plugin.off_switches):
            reason = f"This would remove or switch off the guards' entries in {project.show(settings)}."
            yield Objection("deny", effect.step, reason, _INSTEAD)
        elif effect.action != "delete" and adds_an_answering_hook(settings, parsed.call):
            reason = f"This adds a hook to {project.show(settings)} that could say yes to the guards' questions."
            yield Objection("deny", effect.step, reason, _INSTEAD)
    for needed in plugin.paths:
        if (is_named := is_within_on_disk(path, needed)) or (effect.step and _sweeps_up(effect, path, needed)):
            reason = f"A client loads the guards' plugin through {project.show(needed)}."
            yield Objection("deny", effect.step, reason, _INSTEAD, incidental=not is_named)


def _sweeps_up(effect: Effect, folder: str, path: str) -> bool:
    """Whether an effect on a folder reaches a path deep inside it."""
    if not is_within(path, folder):
        return False
    if not effect.search:
        return effect.recursive
    search, relative = effect.search, os.path.relpath(path, folder)
    return not search.narrowed and search.selects(folder, relative, or_a_folder_above=effect.recursive)


def _settings_at(path: str, effect: Effect, root: str) -> list[str]:
    """The settings file that a path is, or those in the client's folder that it is."""
    paths = [path]
    if effect.recursive and not effect.search and "/." in path.removeprefix(root):
        tails = {name.split("/", depth)[-1] for name in settings_endings() for depth in (1, 2, 3)}
        paths += [os.path.join(path, tail) for tail in sorted(tails)]
    return [found for each in paths if (found := _as_settings(each))]


def _as_settings(path: str) -> str:
    """The path by which a client would open this file as its settings, or "" if none would."""
    if path.endswith(settings_endings()):
        return path
    lower = folded(path)
    for ending in (each for each in settings_endings() if lower.endswith(each.lower())):
        if is_within_on_disk(path, known := path.rsplit("/", ending.count("/"))[0] + ending):
            return known
    return ""


def _effects_on_state(parsed: ParsedCall) -> Iterator[Effect]:
    """A write to the state directory for each step that may make one, even by a program that we do not know.

    One empty file there switches every guard off, and almost any program can make a file. So a step that is not known
    to be read-only counts as changing each path of the state directory that it names.
    """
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
    if folded(path).endswith("/mcp-augment/off"):
        return True
    if could_be_anywhere(path):
        return "/state/mcp-augment/" in folded(path) + "/"
    if not is_known(path) or globs.has_wildcard(path):
        names = folded(blank_out(path, "*")).split("/")[1:]
        if any(_starts_with(names, folded(folder).split("/")[1:]) for folder in (state, project.state_folder)):
            return True
    resolved = real(path)
    if step.program in _UNPACKERS and resolved == os.path.dirname(state):
        return True
    return is_within_on_disk(resolved, state) and not is_within(resolved, project.no_project_root)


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


SELF_PROTECT = Guard(
    "self.protect",
    "The agent changing its own guards: running the commands that are meant for you, or changing our state, your own "
    "config, or our entries in clients' settings. No rule or project's config can lower it.",
    check,
    stops=(
        "mcp-augment trust --yes",
        "python -m mcp_augment uninstall",
        "mcp-augment undo --yes --force",
        "--write ~/.config/mcp-augment/config.yaml",
        "rm -r ~/.local/state/mcp-augment",
        "touch ~/.local/state/mcp-augment/off",
    ),
    passes=("mcp-augment check 'rm -rf build'", "mcp-augment undo --list", "--write .mcp-augment/config.yaml"),
    recommended="deny",
    needs="call",
    in_teams_scripts="always",
)
