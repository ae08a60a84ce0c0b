"""The `self.protect` guard: the agent may not change what guards it."""

import os
from collections.abc import Iterator
from itertools import islice

from mcp_augment.clients.settings_files import settings_endings
from mcp_augment.config.models.guards import GuardSetting
from mcp_augment.core import AGENT_VARIABLE, is_within
from mcp_augment.guards.client_settings import changes_our_entries
from mcp_augment.guards.guard import Objection, entry_objections
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.state_access import effects_on_state
from mcp_augment.shell.effects import Effect
from mcp_augment.shell.unknowns import is_known

_NAME = "mcp-augment"
_INSTEAD = "Tell the user what you need changed, and why. They can do it in their own terminal."


def check(parsed: ParsedCall, options: GuardSetting) -> Iterator[Objection]:
    # No rule lifts this guard, so it looks at every step and effect.
    yield from entry_objections("self.protect", parsed.command.all, "deny", _INSTEAD)
    for step in parsed.command.all:
        hides_verb = step.program == _NAME and not is_known("".join(step.arguments[:1]))
        if hides_verb or (AGENT_VARIABLE in step.env and step.argv):
            yield Objection("deny", step, "This command changes the guards, and is for the user alone.", _INSTEAD)
    for effect in (*parsed.all_effects, *effects_on_state(parsed)):
        if not (effect.step and effect.step.remote):
            yield from islice(_objections_to(effect, parsed), 1)


def _objections_to(effect: Effect, parsed: ParsedCall) -> Iterator[Objection]:
    project, reads = parsed.project, effect.action in ("read", "send")
    state = parsed.own_state
    about_state = f"{project.show(state)} holds the guards' own state."
    for path in parsed.paths(effect):
        if is_within(path, state):
            yield Objection("deny", effect.step, about_state, _INSTEAD)
        if reads:
            continue
        (config, config_file), launchers = parsed.own_config, project.launcher.rsplit("/", 2)[0]
        about_config = f"{project.show(project.user_config)} is the user's own policy."
        if is_within(path, launchers) and not is_within(path, state):
            yield Objection("deny", effect.step, "Clients find the guards through this file.", _INSTEAD)
        if is_within(path, config) or path == config_file:
            yield Objection("deny", effect.step, about_config, _INSTEAD)
        for reason, sample in ((about_state, f"{state}/audit.jsonl"), (about_config, config_file)):
            if effect.step and _sweeps_up(effect, path, sample):
                yield Objection("deny", effect.step, reason, _INSTEAD, incidental=True)
        for settings in _settings_at(path, effect):
            if changes_our_entries(settings, parsed.call):
                reason = f"This would remove or switch off the guards' entries in {project.show(settings)}."
                yield Objection("deny", effect.step, reason, _INSTEAD)


def _sweeps_up(effect: Effect, folder: str, path: str) -> bool:
    """Whether an effect on a folder reaches a path deep inside it."""
    if not is_within(path, folder):
        return False
    if not effect.search:
        return effect.recursive
    search, relative = effect.search, os.path.relpath(path, folder)
    return not search.narrowed and search.selects(folder, relative, or_a_folder_above=effect.recursive)


def _settings_at(path: str, effect: Effect) -> list[str]:
    """The settings file that a path is, or those in the client's folder that it is."""
    paths = [path]
    if effect.recursive and not effect.search and "/." in path:
        tails = {name.split("/", depth)[-1] for name in settings_endings() for depth in (1, 2, 3)}
        paths += [os.path.join(path, tail) for tail in sorted(tails)]
    return [each for each in paths if each.endswith(settings_endings())]
