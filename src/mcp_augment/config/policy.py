"""The policy in force, put together from the layers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Generic, NamedTuple, TypeVar

from mcp_augment.config.events import CUSTOM_EVENTS
from mcp_augment.config.layers import Layer, Pins
from mcp_augment.config.models.file import Features, LoggingConfig, MaskingConfig, ReviewConfig, Settings, UndoConfig
from mcp_augment.config.models.guards import MODES, GuardSetting, GuardSpec, Rule, SecretOptions
from mcp_augment.config.models.hooks import ClaudeSettings, CustomGuard, EditCheck, HookEntry, StopCheck
from mcp_augment.config.models.tools import ToolDescription
from mcp_augment.config.tables import TableT, merged, switched_on
from mcp_augment.core import Json
from mcp_augment.secrets.masking import mask_url

SELF_PROTECT = "self.protect"
SECRET_GUARD = "shell.secret_exfiltration"
_CLAUDE_TIMEOUT_SECONDS = {"prompt": 30, "agent": 60}
_CLAUDE_EVENT_TIMEOUT_SECONDS = {"UserPromptSubmit": 30, "MessageDisplay": 10, "SessionEnd": 1.5}
_DEFAULT_FEATURES = Features.model_construct(undo=UndoConfig.model_construct(), masking=MaskingConfig.model_construct())

HandlerEntry = HookEntry | CustomGuard | EditCheck | StopCheck
EntryT = TypeVar("EntryT", bound=HandlerEntry, covariant=True)
_SESSION_EVENTS = ("SessionStart", "UserPromptSubmit", "SessionEnd")
# The events that a client must send us, besides PreToolUse, while a config key is on.
_FEATURE_EVENTS = {
    "sessions": _SESSION_EVENTS,
    "sessions.leases": ("PostToolUse", "PostToolUseFailure", "Stop"),
    "git.shared_checkout": _SESSION_EVENTS,
    "git.worktrees.sync": _SESSION_EVENTS,
}


class Handler(NamedTuple, Generic[EntryT]):
    """A hook, a custom guard or a check."""

    event: str
    matcher: str
    spec: EntryT
    """Its entry in the config. A hook's `timeout` and `on_failure` are filled in."""
    source: str
    is_imported: bool
    """From Claude Code's settings."""
    is_users: bool
    """From one of the user's own files, whose scripts are not pinned."""
    pins: Pins
    env: Mapping[str, str] = MappingProxyType({})
    """For an imported hook, the variables in Claude Code's settings."""

    @property
    def label(self) -> str:
        spec: HandlerEntry = self.spec
        if isinstance(spec, HookEntry):
            return " ".join((spec.command or mask_url(spec.url) or spec.prompt or spec.type, *(spec.args or ())))
        return " ".join(spec.command) if spec.command else "drift"


Hook = Handler[HookEntry]
AnyHandler = Handler[HandlerEntry]


class Policy(NamedTuple):
    guards: Mapping[str, GuardSetting]
    rules: tuple[Rule, ...]
    tools: tuple[ToolDescription, ...]
    """The project's come before the user's. A description can make a tool look harmless, so it needs trust."""
    hooks: tuple[Hook, ...]
    custom_guards: tuple[Handler[CustomGuard], ...]
    edit_checks: tuple[Handler[EditCheck], ...]
    stop_checks: tuple[Handler[StopCheck], ...]
    settings: Settings
    model_pins: Pins
    """For the scripts of `settings.model`."""
    logging: LoggingConfig
    review: ReviewConfig
    features: Features
    layers: tuple[Layer, ...]
    trust: str = "none"
    """The state of the project's config: `none`, `untrusted`, `trusted` or `changed`."""
    notices: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    """Faults in config files of which no earlier, good copy is in force."""
    refusal: str = ""
    """Set when the policy cannot be known, so that no call may run."""
    off: str = ""
    """While the person's off switch is set, the notice that says so."""

    @property
    def checks(self) -> tuple[AnyHandler, ...]:
        return (*self.edit_checks, *self.stop_checks)

    @property
    def handlers(self) -> tuple[AnyHandler, ...]:
        return (*self.hooks, *self.custom_guards, *self.checks)

    @property
    def custom_events(self) -> set[str]:
        """The events at which custom guards and checks run, by Claude Code's names."""
        return {CUSTOM_EVENTS[each.event] for each in (*self.custom_guards, *self.checks)}

    @property
    def is_unattended(self) -> bool:
        """Whether what can be undone runs, and all else that would ask a person is refused at once."""
        presets = [layer.config.preset for layer in self.layers if layer.may_loosen and layer.config.preset]
        return presets[-1:] == ["unattended"]

    @property
    def checks_drift(self) -> bool:
        """Whether the end of a turn reports our own files that no longer match the policy."""
        return bool(self.stop_checks) and all(check.spec.project_check for check in self.stop_checks)

    @property
    def visible_settings(self) -> Sequence[str]:
        """The names of settings that the user says are no secret."""
        return self.features.masking.visible if self.features.masking else ()

    @property
    def secret_patterns(self) -> list[str]:
        """The user's own patterns for secret files. They count even while their guard is off."""
        options = self.guards[SECRET_GUARD]
        return list(options.extra_secret_paths) if isinstance(options, SecretOptions) else []


def build_policy(layers: Sequence[Layer], guards: Sequence[GuardSpec]) -> Policy:
    """Later layers override earlier ones. Lists add up."""
    trusted = [layer for layer in layers if layer.may_loosen]
    running = [layer for layer in layers if layer.may_run]
    settings = settings_of(layers)
    model_pins = [layer.pins_of(model) for layer in trusted if (model := layer.config.settings.model)]
    rules = (rule for layer in layers for rule in layer.config.rules if layer.may_loosen or not rule.allow)
    return Policy(
        guards=MappingProxyType({guard.name: _guard_setting(guard, layers) for guard in guards}),
        rules=tuple(rules),
        tools=tuple(tool for layer in reversed(trusted) for tool in layer.config.tools),
        hooks=tuple(_hooks(running, settings)),
        custom_guards=_handlers(running, lambda layer: [(guard.on, guard) for guard in layer.config.custom_guards]),
        edit_checks=_handlers(running, lambda layer: [("after_edit", each) for each in layer.config.checks.after_edit]),
        stop_checks=_handlers(running, lambda layer: [("on_stop", each) for each in layer.config.checks.on_stop]),
        settings=settings,
        model_pins=model_pins[-1] if model_pins else MappingProxyType({}),
        logging=_overridden(LoggingConfig, (layer.config.logging for layer in trusted)),
        review=_overridden(ReviewConfig, (layer.config.review for layer in trusted)),
        features=_features(layers),
        layers=tuple(layers),
    )


def settings_of(layers: Sequence[Layer]) -> Settings:
    return _overridden(Settings, (layer.config.settings for layer in layers if layer.may_loosen))


def _overridden(model: type[TableT], tables: Iterable[TableT]) -> TableT:
    """Each key has the value from the last table that gives it."""
    return model.model_construct(**{name: value for table in tables for name, value in table.given().items()})


def _features(layers: Sequence[Layer]) -> Features:
    features = _DEFAULT_FEATURES
    for layer in layers:
        if layer.may_loosen:
            features = merged(features, layer.config.features())
        elif layer.is_users:
            # A file with an error in it may still switch a protection on.
            features = merged(switched_on(layer.config.features()), features)
    return switched_on(features)


def _guard_setting(guard: GuardSpec, layers: Sequence[Layer]) -> GuardSetting:
    presets = {"strict": guard.strict or guard.recommended, "none": "off"}
    mode = guard.recommended
    options: Json = {}
    for layer in layers:
        config = layer.config
        given = config.guards[guard.name].given() if guard.name in config.guards else {}
        by_preset = (
            presets.get(config.preset, guard.recommended) if config.preset and guard.name != SELF_PROTECT else mode
        )
        wanted = given.pop("mode", by_preset)
        may_loosen = layer.may_loosen and (layer.is_users or guard.name != SELF_PROTECT)
        mode = wanted if may_loosen else max(mode, wanted, key=MODES.index)
        for name, value in given.items():
            # A list gives the guard more to stop, so even a file that may only tighten can add to it.
            if isinstance(value, tuple):
                options[name] = (*options.get(name, ()), *value)
            elif may_loosen:
                options[name] = value
    return guard.options.model_construct(mode=mode, **options)


def handler(event: str, matcher: str, spec: EntryT, layer: Layer) -> Handler[EntryT]:  # type: ignore[misc]
    return Handler(event, matcher, spec, layer.source, layer.is_imported, layer.is_users, layer.pins_of(spec))


def _handlers(
    layers: Sequence[Layer], entries_of: Callable[[Layer], Iterable[tuple[str, EntryT]]]
) -> tuple[Handler[EntryT], ...]:
    return tuple(handler(event, "", spec, layer) for layer in layers for event, spec in entries_of(layer))


def _hooks(layers: Sequence[Layer], settings: Settings) -> Iterator[Hook]:
    """Our own, and then the imported ones."""
    imported = [layer for layer in layers if layer.is_imported]
    env = MappingProxyType({name: value for layer in imported for name, value in layer.claude.env.items()})
    claude = _overridden(ClaudeSettings, (layer.claude for layer in imported))
    if claude.disable_all_hooks or not settings.import_claude_hooks:
        imported = []
    for layer in (*(layer for layer in layers if not layer.is_imported), *imported):
        for event, matcher, spec in layer.hooks():
            if spec.is_supported:
                timeout = _claude_timeout(event, spec) if layer.is_imported else settings.default_timeout
                on_failure = spec.on_failure if "on_failure" in spec.model_fields_set else settings.on_failure
                filled_in = spec.replace(timeout=spec.timeout or timeout, on_failure=on_failure)
                hook = handler(event, matcher, filled_in, layer)
                yield hook._replace(env=env) if layer.is_imported else hook


def _claude_timeout(event: str, spec: HookEntry) -> float:
    """The seconds that Claude Code gives a hook which names none."""
    return _CLAUDE_TIMEOUT_SECONDS.get(spec.type, _CLAUDE_EVENT_TIMEOUT_SECONDS.get(event, 600))


def table_at(policy: Policy, key: str) -> object:
    """The value of a feature's dotted key, or None while it is off."""
    table: object = policy.features
    for name in key.split("."):
        table = None if table is None else getattr(table, name)
    return table


def events_needed(policy: Policy) -> set[str]:
    return {event for key, events in _FEATURE_EVENTS.items() if table_at(policy, key) is not None for event in events}
