"""What a config file may hold, and how it is compiled to plain JSON."""

import json
import re
import shlex
from collections.abc import Sequence

from mcp_augment.clients import CLIENTS
from mcp_augment.config import features, shapes
from mcp_augment.config.document import Node, from_json, read_yaml
from mcp_augment.config.events import MATCHED_FIELD, TOOL_EVENTS
from mcp_augment.config.matchers import matcher_problem
from mcp_augment.config.policy import CHANNELS, MODES, GuardSpec
from mcp_augment.config.rules import FILE_TOOLS, compile_pattern
from mcp_augment.config.shapes import (
    ConfigReader,
    Invalid,
    Shape,
    choice,
    flag,
    list_of,
    map_of,
    number,
    table,
    text,
    text_or,
    then,
)
from mcp_augment.core import VERDICTS, Json
from mcp_augment.core.errors import ConfigError
from mcp_augment.core.spelling import suggest

_SECONDS = number(least=0.001)
_ON_FAILURE = choice(("continue", "block"))
_PATTERN = then(text, lambda given: list(compile_pattern(given)))
_ARGV = text_or(list_of(text), then(text, shlex.split))
_OPTION_SHAPES: dict[str, Shape] = {
    "patterns": list_of(shapes.regex),
    "names": list_of(text),
    "flag": flag,
    "count": number(least=0, whole=True),
    "value_commands": list_of(
        table({"binary": text, "read": list_of(text), "publish": list_of(text)}, required=["binary"])
    ),
}
_HANDLER_NEEDS = {"command": "command", "http": "url", "prompt": "prompt", "agent": "prompt", "mcp_tool": "type"}


def _finish_rule(rule: Json) -> Json:
    given = [verdict for verdict in VERDICTS if verdict in rule]
    if len(given) != 1:
        raise Invalid("a rule takes exactly one of deny, ask, warn and allow")
    tool, tools = rule[given[0]][1], ("Bash", *FILE_TOOLS)
    if tool not in tools:
        raise Invalid(f"unknown tool '{tool}'; {suggest(tool, tools)}")
    return {"verdict": given[0], "pattern": rule[given[0]], "reason": rule.get("reason", "")}


def _finish_handler(handler: Json) -> Json:
    handler.setdefault("type", "http" if "url" in handler else "command")
    if not handler.get(needed := _HANDLER_NEEDS[handler["type"]]):
        raise Invalid(f"'{needed}' is missing; a {handler['type']} hook needs one")
    if handler["type"] == "http":
        _web_address(handler["url"])
    return handler


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise Invalid("the url must start with http:// or https://")
    return url


_HANDLER = then(
    table(
        {
            "type": choice(_HANDLER_NEEDS),
            **dict.fromkeys(
                ("command", "url", "prompt", "model", "statusMessage", "description", "server", "tool"), text
            ),
            **dict.fromkeys(("async", "asyncRewake", "once", "continueOnBlock"), flag),
            "args": list_of(text),
            "shell": choice(("bash", "powershell")),
            "if": _PATTERN,
            "timeout": _SECONDS,
            "onFailure": _ON_FAILURE,
            "headers": map_of(text),
            "allowedEnvVars": list_of(text),
            "input": lambda *_: {},
        },
        all_or_nothing=True,
    ),
    _finish_handler,
)


def _groups_of(event: str) -> Shape:
    group = table({"matcher": text, "description": text, "hooks": list_of(_HANDLER)}, all_or_nothing=True)

    @shapes.accepting(shapes.schema_of(group))
    def read(reader: ConfigReader, node: Node, key: str) -> Json | None:
        value: Json | None = group(reader, node, key)
        if value is None:
            return None
        problems = [matcher_problem(value.get("matcher", ""), event)]
        for handler in value.get("hooks", []):
            if handler["type"] == "mcp_tool" or handler.get("shell") == "powershell":
                problems.append(
                    f"{handler.get('shell', 'mcp_tool')} hooks are not supported, and this one will not run"
                )
            elif "if" in handler and event not in TOOL_EVENTS:
                problems.append("`if` is only tested on tool events, so this hook will never run")
        reader.warnings += [f"{reader.place(node, key)}: {problem}" for problem in problems if problem]
        return value

    return list_of(read)


_HOOKS = table({event: _groups_of(event) for event in MATCHED_FIELD})


def _guard_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]*", name):
        raise Invalid("a name takes lower-case letters, digits and hyphens")
    return name


def _unique_names(guards: list[Json]) -> list[Json]:
    names = [guard["name"] for guard in guards]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise Invalid(f"two guards are named '{repeated[0]}'; rename one")
    return guards


def _not_empty(argv: list[str]) -> list[str]:
    if not argv:
        raise Invalid("the command is empty; name a program")
    return argv


def _finish_after_edit(check: Json) -> Json:
    if "validator_glob" not in check and any("{validator}" in word for word in check["command"]):
        raise Invalid("{validator} needs a validator_glob; add one")
    return check


_COMMAND = then(_ARGV, _not_empty)
_CUSTOM_GUARD = table(
    {
        "name": then(text, _guard_name),
        "command": _COMMAND,
        "on": choice(("before_shell", "after_edit", "prompt", "stop", "session_start")),
        "mode": choice(MODES, dict.fromkeys(shapes.FALSE_WORDS, "off")),
        "targets": list_of(choice(CLIENTS)),
        "timeout_ms": number(least=100, most=60000),
        "version": text,
    },
    required=("name", "command"),
    all_or_nothing=True,
)
_AFTER_EDIT = table(
    {
        "files": list_of(then(text, lambda glob: list(compile_pattern(f"Edit({glob})")))),
        "validator_glob": text,
        "command": _COMMAND,
        "debounce_seconds": number(least=0),
        "timeout": _SECONDS,
    },
    required=["command"],
    all_or_nothing=True,
)
_ON_STOP = text_or(
    table({"command": _COMMAND, "timeout": _SECONDS, "project_check": flag}, all_or_nothing=True),
    then(_COMMAND, lambda argv: {"command": argv}),
)


def _finish_model(model: Json) -> Json:
    if ("command" in model) == ("url" in model):
        raise Invalid("give either a url or a command")
    return model


_SETTINGS = table(
    {
        "mode": choice(("auto", "hitl", "manual")),
        "ask_fallback": choice(("deny", "warn", "refuse")),
        "default_timeout": _SECONDS,
        "on_failure": _ON_FAILURE,
        **dict.fromkeys(("fail_fast", "verbose", "import_claude_hooks"), flag),
        **dict.fromkeys(("log_file", "state_file"), text),
        "model": then(
            table(
                {
                    "api": choice(("openai", "anthropic")),
                    "url": then(text, _web_address),
                    "name": text,
                    "api_key_env": text,
                    "command": _COMMAND,
                },
                all_or_nothing=True,
            ),
            _finish_model,
        ),
    }
)


def _guard_shape(guard: GuardSpec) -> Shape:
    on = guard.recommended if guard.recommended != "off" else guard.strict
    mode = choice(MODES, dict.fromkeys(shapes.TRUE_WORDS, on) | dict.fromkeys(shapes.FALSE_WORDS, "off"))
    options = {name: _OPTION_SHAPES[kind] for name, (kind, _) in guard.options.items()}
    # Naming a guard that is off by default switches it on.
    named = then(
        table({"mode": mode, **options}), lambda given: ({"mode": on} if guard.recommended == "off" else {}) | given
    )
    return text_or(named, then(mode, lambda given: {"mode": given}))


def config_shape(guards: Sequence[GuardSpec]) -> Shape:
    return table(
        {
            "version": number(least=1, most=1, whole=True),
            "preset": choice(("recommended", "strict", "none")),
            "guards": table({guard.name: _guard_shape(guard) for guard in guards}),
            "rules": list_of(
                then(table({**dict.fromkeys(VERDICTS, _PATTERN), "reason": text}, all_or_nothing=True), _finish_rule)
            ),
            "hooks": _HOOKS,
            "custom_guards": then(list_of(_CUSTOM_GUARD), _unique_names),
            "checks": table(
                {"after_edit": list_of(then(_AFTER_EDIT, _finish_after_edit)), "on_stop": list_of(_ON_STOP)}
            ),
            "clients": list_of(choice(CLIENTS)),
            "settings": _SETTINGS,
            "review": table({"channels": list_of(choice(CHANNELS)), "allow_once_minutes": number(least=0)}),
            "logging": table({"max_file_mb": number(least=0.001), "keep_files": number(least=1, most=100, whole=True)}),
            **features.SHAPES,
            # From the original's config. Of its keys, only `mode_file` ever had an effect, through a bundled hook.
            "mode_enforcement": lambda *_: None,
        }
    )


def compile_config(source: str, name: str, guards: Sequence[GuardSpec]) -> Json:
    """The valid part of a config file under `config`, beside its `errors` and `warnings`."""
    reader = ConfigReader(name)
    try:
        config = reader.read(config_shape(guards), read_yaml(source, name), "")
    except ConfigError as error:
        return {"config": {}, "errors": [str(error)], "warnings": []}
    return {"config": config or {}, "errors": reader.errors, "warnings": reader.warnings}


def compile_claude_settings(source: str, name: str) -> Json:
    """The same for Claude Code's settings. The file is not ours, so a bad entry is a warning and the rest is used."""
    try:
        settings = json.loads(source)
    except ValueError as error:
        return {"config": {}, "errors": [f"{name}: not valid JSON: {error}; correct it"], "warnings": []}
    reader = ConfigReader(name, ignores_unknown_keys=True)
    shape = table({"hooks": _HOOKS, "env": map_of(text), "disableAllHooks": flag})
    config = reader.read(shape, from_json(settings), "") or {}
    events = settings["hooks"] if isinstance(settings, dict) and isinstance(settings.get("hooks"), dict) else {}
    unknown = [
        f"{name}: hooks.{e}: unknown event; {suggest(e, MATCHED_FIELD)}" for e in events if e not in MATCHED_FIELD
    ]
    return {
        "config": config,
        "errors": [],
        "warnings": [f"{e} (left out)" for e in reader.errors + unknown] + reader.warnings,
    }
