"""One config file, compiled."""

import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from types import MappingProxyType
from typing import NamedTuple

from mcp_augment.config.events import MATCHED_FIELD
from mcp_augment.config.models.file import ConfigFile
from mcp_augment.config.models.guards import GuardSpec
from mcp_augment.config.models.hooks import ClaudeSettings, CustomGuard, EditCheck, HookEntry, HookModel, StopCheck
from mcp_augment.config.models.sandbox import RouteEntry
from mcp_augment.config.reader import ConfigReader, from_json, read_yaml
from mcp_augment.core import ConfigError, suggest

Pins = Mapping[str, str | None]
"""The hash that each script had when it was trusted. None for one that did not exist."""
CommandEntry = HookEntry | CustomGuard | EditCheck | StopCheck | HookModel | RouteEntry
"""An entry that may have a `command`."""
# pydantic builds a model's validator at its first use, and does not promise that two threads can do that at once.
_COMPILING = threading.Lock()


class Layer(NamedTuple):
    source: str
    """The file's name, as it is shown."""
    text: str
    config: ConfigFile = ConfigFile.model_construct()
    """The valid part of the file."""
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    claude: ClaudeSettings = ClaudeSettings.model_construct()
    """For a file of Claude Code's. Its hooks are in `config` too."""
    is_users: bool = False
    may_loosen: bool = True
    may_run: bool = True
    pins: Mapping[str, Pins] = MappingProxyType({})
    """By `pin_key`."""

    @property
    def is_imported(self) -> bool:
        return self.source.endswith(".json")

    def pins_of(self, entry: CommandEntry) -> Pins:
        return self.pins.get(pin_key(entry), MappingProxyType({}))

    def hooks(self) -> Iterator[tuple[str, str, HookEntry]]:
        """Each hook, after its event and its matcher."""
        for event, groups in self.config.hooks.items():
            yield from ((event, group.matcher, hook) for group in groups for hook in group.hooks)

    def commands(self) -> list[CommandEntry]:
        """Each entry that runs a program."""
        config, hooks = self.config, [hook for _, _, hook in self.hooks()]
        entries: list[CommandEntry | None] = [*hooks, *config.custom_guards, *config.checks.after_edit]
        entries += [*config.checks.on_stop, config.settings.model, *config.routes]
        return [entry for entry in entries if entry and entry.command]


def pin_key(entry: CommandEntry) -> str:
    """The name under which the hashes of an entry's scripts are stored in trusted.json. It must never change."""
    return json.dumps([entry.command, entry.args if isinstance(entry, HookEntry) else None])


def compile_sources(sources: Mapping[str, str], guards: Sequence[GuardSpec]) -> list[Layer]:
    """A layer for each file, given its name and its text."""
    return [_compile(name, text, tuple(guards)) for name, text in sources.items()]


def errors_in(layers: Sequence[Layer]) -> list[str]:
    return [line for layer in layers for line in layer.errors]


def warnings_in(layers: Sequence[Layer]) -> list[str]:
    return [line for layer in layers for line in layer.warnings]


@lru_cache(maxsize=128)
def _compile(name: str, text: str, guards: tuple[GuardSpec, ...]) -> Layer:
    try:
        with _COMPILING:
            if name.endswith(".json"):
                return _compile_claude_settings(name, text)
            return _compile_config(name, text, guards)
    except ConfigError as error:
        return Layer(name, text, errors=(str(error),))


def _compile_config(name: str, text: str, guards: Sequence[GuardSpec]) -> Layer:
    reader = ConfigReader(name, {guard.name: guard for guard in guards})
    config = reader.read(partial(ConfigFile.model_validate, context=reader), read_yaml(text, name))
    return Layer(name, text, config or ConfigFile.model_construct(), reader.errors_in_order(), tuple(reader.warnings))


def _compile_claude_settings(name: str, text: str) -> Layer:
    """The file is not ours, so a bad entry is only a warning."""
    try:
        settings = json.loads(text)
        root = from_json(settings)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{name}: not valid JSON: {error}; correct it") from error
    reader = ConfigReader(name, {}, ignores_unknown_keys=True)
    read = reader.read(partial(ClaudeSettings.model_validate, context=reader), root) or ClaudeSettings.model_construct()
    events = settings["hooks"] if isinstance(settings, dict) and isinstance(settings.get("hooks"), dict) else {}
    unknown = [
        f"{name}: hooks.{e}: unknown event; {suggest(e, MATCHED_FIELD)}" for e in events if e not in MATCHED_FIELD
    ]
    warnings = [f"{error} (left out)" for error in (*reader.errors_in_order(), *unknown)] + reader.warnings
    return Layer(name, text, ConfigFile.model_construct(hooks=read.hooks), warnings=tuple(warnings), claude=read)
