"""One call, as the guards see it. A file tool and a shell step that do the same thing look the same here."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice

from mcp_augment.core import (
    Call,
    Project,
    ShellError,
    absolute,
    cached_property,
    is_within,
    normalise,
    real,
    resolve_parent,
    spelled,
)
from mcp_augment.core.loss import Loss, SessionFacts
from mcp_augment.git.queries import Git
from mcp_augment.git.repository import checkout_of
from mcp_augment.guards.client_plugins import PluginNeeds, plugin_needs
from mcp_augment.guards.past import Past
from mcp_augment.other_tools.meaning import SEND_FILE, Meaning
from mcp_augment.secrets.files import is_secret
from mcp_augment.shell.effects import Action, Effect, effects_of
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.scripts.reading import steps_run_by
from mcp_augment.shell.step import Step, Steps
from mcp_augment.shell.steps import find_steps
from mcp_augment.shell.unknowns import blank_out, could_be_anywhere, is_known
from mcp_augment.system import globs

_MAX_SCRIPTS = 20
_WRITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_TOOL_ACTIONS: dict[str, Action] = {"Read": "read", "delete_file": "delete", SEND_FILE: "send"}
_TOOL_ACTIONS |= dict.fromkeys(_WRITING_TOOLS, "write")


def _files_searched(call: Call, home: str) -> list[str]:
    """The files that a client's search tool is aimed at: its path, and the names that its globs spell out."""
    if call.input.get("output_mode") in ("files_with_matches", "count") or call.input.get("names_only") is True:
        return []
    paths, patterns = (each if isinstance(each, list) else [each] for each in map(call.input.get, ("path", "glob")))
    folders = [absolute(str(path or "."), call.cwd, home) for path in paths or ["."]]
    names = []
    for pattern in (each for given in patterns if isinstance(given, str) for each in given.split()):
        head, _, rest = pattern.partition("{")
        choices, _, tail = rest.partition("}")
        names += [head + choice + tail for choice in choices.split(",")] if rest else pattern.split(",")
    spelt = [name.replace("**/", "").replace("*", "") for name in names if not name.startswith("!")]
    return folders + [absolute(name, folder, home) for folder in folders for name in spelt if name]


def _effects_in(command: Steps) -> list[Effect]:
    return [effect for step in command.all for effect in effects_of(step, command.unknowns)]


class ParsedCall:
    def __init__(
        self,
        call: Call,
        project: Project,
        extra_secret_paths: Sequence[str],
        command_env: Mapping[str, str],
        session: SessionFacts | None = None,
        command: Steps | None = None,
    ) -> None:
        """`command` is one reading of a Bash call. Without it, the call is read as bash would."""
        self.call = call
        self.project = project
        self.session = session
        self.meaning = Meaning((call.tool,), (call,))
        """Of the tool use that this is, or is a part of."""
        self.secrets_in: Callable[[str], list[str]] = lambda text: []
        """The names of the project's secrets whose values a text holds."""
        self.is_allowed = False
        """A rule allows the tool use as a whole."""
        self.has_unseen_input = False
        """As in `Circumstances`. It is not set for the scripts that a command runs."""
        self.past: Past | None = None
        self.promised: list[Loss] = []
        """What the guards have taken undo to keep."""
        self.teams_scripts: dict[str, bool] = {}
        self._env = project.shell_env(command_env) if call.tool == "Bash" else {}
        self._outer: ParsedCall | None = None
        self.is_secret = cache(lambda path: is_secret(path, extra_secret_paths))
        self._paths: dict[tuple[str, bool], list[str]] = {}
        self.command = Steps()
        self.all_effects: list[Effect] = []
        if call.tool == "Bash":
            self.command = command or find_steps(call.input["command"], call.cwd, self._env)
            self.all_effects = _effects_in(self.command)
        elif call.tool in _TOOL_ACTIONS:
            self.all_effects = [Effect(_TOOL_ACTIONS[call.tool], call.input["file_path"])]
        elif call.tool == "Grep":
            self.all_effects = [Effect("read", path) for path in _files_searched(call, project.home)]
        self.steps = self.command.all
        """The steps to judge: all, less those that a rule allows."""
        self.effects = self.all_effects
        """The effects to judge: all, less those that a rule allows."""

    def scripts(self) -> Iterator[tuple[Step, "ParsedCall"]]:
        """Each step that runs something from files, with that as a call of its own."""
        found = ((step, steps) for step in self.command.all if (steps := steps_run_by(step, self.command, self._env)))
        for step, steps in islice((pair for pair in found if pair[1].all), _MAX_SCRIPTS):
            inner = ParsedCall(Call("", {}, step.cwd), self.project, (), {}, self.session)
            inner.call, inner.is_secret, inner._outer = self.call, self.is_secret, self
            inner.promised, inner.teams_scripts = self.promised, self.teams_scripts
            inner.meaning, inner.secrets_in, inner.past = self.meaning, self.secrets_in, self.past
            inner.command, inner.steps = steps, steps.all
            with suppress(ShellError):
                inner.all_effects = inner.effects = _effects_in(steps)
            yield step, inner

    def note_files_run(self) -> None:
        """For a past call, list the scripts of the steps that no rule allows."""
        if self.past and not self.is_allowed:
            readings = (steps_run_by(step, self.command, self._env) for step in self.steps)
            self.past.files_run.extend(path for each in readings if each for path in each.files)

    @cached_property
    def git(self) -> Git:
        if self.past:
            return self.past.git
        return self._outer.git if self._outer else Git(self.project.env)

    def describe(self, step: Step) -> str:
        """A step's text, and where it is written if that is in a file."""
        text = self.command.describe(step)
        return f"{text} (in {self.show(step.place.path)}:{step.place.line_of(step.source)})" if step.place else text

    @cached_property
    def own_state(self) -> str:
        """Our state directory, with symlinks followed."""
        return real(self.project.state_folder)

    @cached_property
    def own_config(self) -> tuple[str, str]:
        """The folder of the user's config and the file itself, with symlinks followed."""
        config = self.project.user_config
        folder = real(os.path.dirname(config))
        return folder, real(config) if os.path.islink(config) else f"{folder}/config.yaml"

    @cached_property
    def plugin_needs(self) -> PluginNeeds:
        return plugin_needs(self.project)

    @cached_property
    def git_commands(self) -> list[GitCommand]:
        """The git steps to judge, less dry runs and requests for help."""
        commands = (GitCommand(step) for step in self.steps if step.program == "git")
        return [command for command in commands if not command.does_nothing]

    @cached_property
    def position(self) -> dict[Step, int]:
        """Where each step comes in the command."""
        return {step: index for index, step in enumerate(self.command.all)}

    @cached_property
    def moves(self) -> list[Effect]:
        """The writes by which `mv` puts a known file in its new place."""
        movers = {effect.step for effect in self.all_effects if effect.action == "move"}
        return [each for each in self.all_effects if each.step in movers and each.source and is_known(each.source)]

    @cached_property
    def _linked_worktrees(self) -> list[str]:
        checkout = checkout_of(self.project)
        return [] if checkout.is_linked else checkout.linked_tops()

    def worktree_of(self, path: str) -> str:
        """The linked worktree that holds a resolved path, or "". For the main checkout, they count as the project."""
        is_own = is_within(path, self.project.root)
        return "" if is_own else next((top for top in self._linked_worktrees if path.startswith(top + "/")), "")

    def show(self, path: str) -> str:
        return self.command.unknowns.show(self.project.show(path))

    def paths(self, effect: Effect) -> list[str]:
        """Every name for what an effect touches: as given, as its wildcards match, and with symlinks followed."""
        if effect.search:
            patterns = [pattern.replace("*", "") for pattern in effect.search.name_patterns()]
            folders = [spelled(normalise(folder)) for folder in effect.search.folders()]
            return folders + [os.path.join(f, name) for f in folders for name in patterns if effect.action == "read"]
        given = normalise(effect.path)
        if could_be_anywhere(given) or (effect.step and effect.step.remote):
            return [given]
        acts_on_link_itself = effect.action in ("delete", "move")
        key = (effect.path, acts_on_link_itself)
        if key not in self._paths:
            matches = [effect.path]
            if effect.step and globs.has_wildcard(effect.path):
                matches += globs.expand(blank_out(effect.path, "?"))
            resolve = resolve_parent if acts_on_link_itself else real
            found = (name for match in matches for name in (spelled(normalise(match)), resolve(match)))
            self._paths[key] = list(dict.fromkeys(found))
        return self._paths[key]
