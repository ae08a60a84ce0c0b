"""The policy in force, put together from compiled config files."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from mcp_augment.config.rules import Pattern
from mcp_augment.core import Json, Verdict
from mcp_augment.secrets.masking import mask_url

SELF_PROTECT = "self.protect"
SECRET_GUARD = "shell.secret_exfiltration"
# From loosest to strictest.
MODES = ("off", "observe", "warn", "ask", "graded", "deny")
FEATURES = ("undo", "masking", "sandbox", "routes", "sessions", "git", "limits", "toolsets")
CHANNELS = ("elicitation", "inbox", "dialog")
_CLAUDE_TIMEOUT_SECONDS = {"prompt": 30, "agent": 60}
_CLAUDE_EVENT_TIMEOUT_SECONDS = {"UserPromptSubmit": 30, "MessageDisplay": 10, "SessionEnd": 1.5}
_DEFAULT_SETTINGS = {
    "mode": "auto",
    "ask_fallback": "deny",
    "default_timeout": 30,
    "fail_fast": True,
    "on_failure": "continue",
    "import_claude_hooks": False,
    "verbose": False,
}

Pins = Mapping[str, str | None]
"""The hash that each script had when it was trusted. None for one that did not exist."""


class GuardSpec(Protocol):
    """What the config needs to know of a guard."""

    @property
    def name(self) -> str: ...
    @property
    def recommended(self) -> str: ...
    @property
    def strict(self) -> str: ...
    @property
    def options(self) -> Mapping[str, tuple[str, str]]: ...


class GuardSetting(NamedTuple):
    mode: str
    options: Json


class Rule(NamedTuple):
    verdict: Verdict
    pattern: Pattern
    reason: str


class Handler(NamedTuple):
    """A hook, a custom guard or a check."""

    event: str
    matcher: str
    spec: Json
    """Its entry in the config, with the defaults filled in."""
    source: str
    is_imported: bool
    """From Claude Code's settings."""
    is_users: bool
    """From one of the user's own files, whose scripts are not pinned."""
    pins: Pins

    @property
    def label(self) -> str:
        spec = self.spec
        what = spec.get("command") or mask_url(spec.get("url", "")) or spec.get("prompt") or spec.get("type", "drift")
        return " ".join(what if isinstance(what, list) else [what, *spec.get("args", [])])


class Layer(NamedTuple):
    """One compiled file."""

    source: str
    config: Json
    is_users: bool = False
    may_loosen: bool = True
    may_run: bool = True
    is_imported: bool = False
    pins: Mapping[str, Pins] = {}


class Policy(NamedTuple):
    guards: Mapping[str, GuardSetting]
    rules: tuple[Rule, ...]
    hooks: tuple[Handler, ...]
    custom_guards: tuple[Handler, ...]
    checks: tuple[Handler, ...]
    settings: Json
    logging: Json
    review: Json
    features: Json
    """The table of each feature that is on, and the list of each that is a list. One that is off is absent."""
    layers: tuple[Layer, ...]
    trust: str = "none"
    """The state of the project's config: `none`, `untrusted`, `trusted` or `changed`."""
    notices: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    """Faults in config files of which no earlier, good copy is in force."""
    refusal: str = ""
    """Set when the policy cannot be known, so that no call may run."""
    off: str = ""
    """Set while the person's off switch is, to what is said about it."""

    @property
    def checks_drift(self) -> bool:
        """Whether the end of a turn reports our own files that no longer match the policy."""
        checks = [check for check in self.checks if check.event == "on_stop"]
        return bool(checks) and all(check.spec.get("project_check", True) for check in checks)

    @property
    def secret_patterns(self) -> list[str]:
        """The user's own patterns for secret files. They count even while their guard is off."""
        return list(self.guards[SECRET_GUARD].options.get("extra_secret_paths", ()))


def pin_key(spec: Json) -> str:
    return json.dumps([spec.get("command"), spec.get("args")])


def commands_in(config: Json) -> Iterator[Json]:
    """Each entry of a compiled config that runs a program."""
    hooks = (hook for groups in config.get("hooks", {}).values() for group in groups for hook in group.get("hooks", []))
    checks = (check for listed in config.get("checks", {}).values() for check in listed)
    entries = (*hooks, *config.get("custom_guards", []), *checks, config.get("settings", {}).get("model", {}))
    return (entry for entry in (*entries, *config.get("routes", [])) if "command" in entry)


def build_policy(layers: Sequence[Layer], guards: Sequence[GuardSpec]) -> Policy:
    """Later layers override earlier ones. Lists add up."""
    settings: Json = dict(_DEFAULT_SETTINGS)
    logging: Json = {"max_file_mb": 20, "keep_files": 5}
    review: Json = {"channels": list(CHANNELS), "allow_once_minutes": 10}
    for layer in (layer for layer in layers if layer.may_loosen):
        settings |= layer.config.get("settings", {})
        logging |= layer.config.get("logging", {})
        review |= layer.config.get("review", {})
        if "model" in layer.config.get("settings", {}):
            settings["model"] = {**settings["model"], "pins": layer.pins.get(pin_key(settings["model"]), {})}
    rules = (
        Rule(rule["verdict"], Pattern(*rule["pattern"]), rule["reason"])
        for layer in layers
        for rule in layer.config.get("rules", [])
        if layer.may_loosen or rule["verdict"] != "allow"
    )
    running = [layer for layer in layers if layer.may_run]
    custom = (
        _handler(g.get("on", "before_shell"), "", g, each)
        for each in running
        for g in each.config.get("custom_guards", [])
    )
    checks = (
        _handler(on, "", c, each)
        for each in running
        for on, listed in each.config.get("checks", {}).items()
        for c in listed
    )
    guard_settings = {guard.name: _guard_setting(guard, layers) for guard in guards}
    return Policy(
        guard_settings,
        tuple(rules),
        tuple(_hooks(running, settings)),
        tuple(custom),
        tuple(checks),
        settings,
        logging,
        review,
        _features(layers),
        tuple(layers),
    )


def _features(layers: Sequence[Layer]) -> Json:
    features: Json = {"undo": {}, "masking": {}}
    for layer in layers:
        given = {name: value for name, value in layer.config.items() if name in FEATURES}
        if layer.may_loosen:
            features = _merged(features, given)
        elif layer.is_users:
            # A file with an error in it may still switch a protection on.
            features = _merged(_switched_on(given), features)
    return _switched_on(features)


def _merged(old: Json, new: Json) -> Json:
    """Tables merge key by key, and lists add up."""
    merged = old | new
    for key in old.keys() & new.keys():
        if isinstance(old[key], dict) and isinstance(new[key], dict):
            merged[key] = _merged(old[key], new[key])
        elif isinstance(old[key], list) and isinstance(new[key], list):
            merged[key] = old[key] + new[key]
    return merged


def _switched_on(table: Json) -> Json:
    on = {key: value for key, value in table.items() if not isinstance(value, dict) or value.get("enabled", True)}
    return {
        key: _switched_on(value) if isinstance(value, dict) else value for key, value in on.items() if key != "enabled"
    }


def _guard_setting(guard: GuardSpec, layers: Sequence[Layer]) -> GuardSetting:
    presets = {"recommended": guard.recommended, "strict": guard.strict or guard.recommended, "none": "off"}
    mode = guard.recommended
    options: Json = {}
    for layer in layers:
        given = layer.config.get("guards", {}).get(guard.name, {})
        by_preset = presets.get(layer.config.get("preset", ""), mode) if guard.name != SELF_PROTECT else mode
        wanted = given.get("mode", by_preset)
        may_loosen = layer.may_loosen and (layer.is_users or guard.name != SELF_PROTECT)
        # `graded` may only ask where `deny` refuses, and may refuse where `ask` only asks.
        mode = wanted if may_loosen else max(mode, wanted, key=MODES.index)
        for name, value in given.items():
            if isinstance(value, list):
                options[name] = [*options.get(name, []), *value]
            elif name != "mode" and may_loosen:
                options[name] = value
    return GuardSetting(mode, options)


def _handler(event: str, matcher: str, spec: Json, layer: Layer) -> Handler:
    return Handler(
        event, matcher, spec, layer.source, layer.is_imported, layer.is_users, layer.pins.get(pin_key(spec), {})
    )


def _hooks(layers: Sequence[Layer], settings: Json) -> Iterator[Handler]:
    claude: Json = {"env": {}}
    for layer in (layer for layer in layers if layer.is_imported):
        claude = {**claude, **layer.config, "env": claude["env"] | layer.config.get("env", {})}
    imports = settings["import_claude_hooks"] and not claude.get("disableAllHooks")
    for layer in sorted(
        (each for each in layers if imports or not each.is_imported), key=lambda each: each.is_imported
    ):
        for event, groups in layer.config.get("hooks", {}).items():
            for group in groups:
                for spec in group.get("hooks", []):
                    defaults = {"timeout": settings["default_timeout"], "onFailure": settings["on_failure"]}
                    if layer.is_imported:
                        timeout = _CLAUDE_TIMEOUT_SECONDS.get(
                            spec["type"], _CLAUDE_EVENT_TIMEOUT_SECONDS.get(event, 600)
                        )
                        defaults |= {"timeout": timeout, "env": claude["env"]}
                    if spec["type"] != "mcp_tool" and spec.get("shell") != "powershell":
                        yield _handler(event, group.get("matcher", ""), defaults | spec, layer)
