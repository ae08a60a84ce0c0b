"""`hooks`, `custom_guards`, `checks` and `settings.model`"""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, ValidateAs, ValidationInfo, model_validator

from mcp_augment.clients import CLIENTS
from mcp_augment.config.events import MATCHED_FIELD, TOOL_EVENTS
from mcp_augment.config.models.guards import MODES, OFF_SYNONYMS, RulePattern
from mcp_augment.config.reader import ConfigReader
from mcp_augment.config.rules import Pattern, compile_pattern, matcher_problem
from mcp_augment.config.tables import ConfigTable
from mcp_augment.config.values import Argv, Choice, Flag, Keys, Many, Named, Number, OneOf, Seconds, no_entries

ClientName = Annotated[str, Choice(CLIENTS)]
OnFailure = OneOf[Literal["continue", "block"]]
_NEEDED_KEY = {"command": "command", "http": "url", "prompt": "prompt", "agent": "prompt"}
_TIMEOUT = "In seconds. `settings.default_timeout` unless given."
_IGNORED = "Claude Code's key, accepted and ignored."


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("the url must start with http:// or https://")
    return url


class HookEntry(ConfigTable):
    """One hook, with the keys that Claude Code gives it."""

    all_or_nothing = True

    type: OneOf[Literal["command", "http", "prompt", "agent", "mcp_tool"]] = Field(
        "command", description="`http` if there is a `url`, unless given. An `mcp_tool` hook does not run."
    )
    command: str = Field("", description="What a command hook runs: by a shell, or without one if there are `args`.")
    url: str = Field("", description="Where an http hook posts the event.")
    prompt: str = Field("", description="What a prompt or agent hook asks. `$ARGUMENTS` stands for the event.")
    model: str = Field("", description="The name of the model to ask.")
    status_message: str = Field("", alias="statusMessage", description=_IGNORED)
    description: str = Field("", description="A note for people.")
    server: str = Field("", description=_IGNORED)
    tool: str = Field("", description=_IGNORED)
    is_async: Flag = Field(False, alias="async", description="Run in the background, and block nothing.")
    async_rewake: Flag = Field(
        False, alias="asyncRewake", description="Like `async`, and an objection comes with the next result."
    )
    once: Flag = Field(False, description=_IGNORED)
    continue_on_block: Flag = Field(False, alias="continueOnBlock", description=_IGNORED)
    args: Many[str] | None = Field(None, description="The arguments of `command`, which is then a program.")
    shell: OneOf[Literal["bash", "powershell"]] | None = Field(
        None, description="/bin/sh unless given. A `powershell` hook does not run."
    )
    condition: RulePattern | None = Field(None, alias="if", description="Run only for the calls that match this rule.")
    timeout: Seconds = Field(0, description=_TIMEOUT)
    on_failure: OnFailure = Field(
        "continue",
        alias="onFailure",
        description="What happens to the call if the hook fails. `settings.on_failure` unless given.",
    )
    headers: Named[str] = Field(default_factory=no_entries, description="An http hook's headers.")
    allowed_env_vars: Many[str] = Field((), alias="allowedEnvVars", description="The variables that headers may use.")
    input: Annotated[object, PlainValidator(lambda _: no_entries())] = Field(None, description=_IGNORED)

    @model_validator(mode="after")
    def _check(self) -> Self:
        kind = self.given().get("type", "http" if "url" in self.model_fields_set else "command")
        if kind in _NEEDED_KEY and not getattr(self, _NEEDED_KEY[kind]):
            raise ValueError(f"'{_NEEDED_KEY[kind]}' is missing; a {kind} hook needs one")
        if kind == "http":
            _web_address(self.url)
        return self.replace(type=kind)

    @property
    def is_supported(self) -> bool:
        return self.type != "mcp_tool" and self.shell != "powershell"


class HookGroup(ConfigTable):
    all_or_nothing = True

    matcher: str = Field("", description="Which tools, or other subjects of the event, the hooks are for.")
    description: str = Field("", description="A note for people.")
    hooks: Many[HookEntry] = Field((), description="The hooks, in the order in which they run.")

    @model_validator(mode="after")
    def _warn_of_hooks_that_never_run(self, info: ValidationInfo) -> Self:
        if not isinstance(reader := info.context, ConfigReader):
            return self
        event = str(reader.node.path[1])
        if problem := matcher_problem(self.matcher, event):
            reader.warn(problem)
        for hook in self.hooks:
            if not hook.is_supported:
                reader.warn(f"{hook.shell or 'mcp_tool'} hooks are not supported, and this one will not run")
            elif hook.condition and event not in TOOL_EVENTS:
                reader.warn("`if` is only tested on tool events, so this hook will never run")
        return self


HooksByEvent = Annotated[Mapping[str, Many[HookGroup]], Keys(MATCHED_FIELD)]


class ClaudeSettings(ConfigTable):
    """The part of Claude Code's settings that `import_claude_hooks` reads."""

    hooks: HooksByEvent = Field(default_factory=no_entries, description="As in our own config.")
    env: Named[str] = Field(default_factory=no_entries, description="Variables for the imported hooks.")
    disable_all_hooks: Flag = Field(False, alias="disableAllHooks", description="No imported hook runs.")


def _guard_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]*", name):
        raise ValueError("a name takes lower-case letters, digits and hyphens")
    return name


class CustomGuard(ConfigTable):
    """A program of the user's that judges like a guard."""

    all_or_nothing = True

    name: Annotated[str, AfterValidator(_guard_name)] = Field(description="Its findings come from `custom.NAME`.")
    command: Argv = Field(description="The program, which runs without a shell.")
    on: OneOf[Literal["before_shell", "after_edit", "prompt", "stop", "session_start"]] = Field(
        "before_shell", description="When it runs."
    )
    mode: Annotated[str, Choice(MODES, OFF_SYNONYMS)] = Field("graded", description="What happens when it objects.")
    targets: Many[ClientName] = Field((), description="The clients that it is for. All unless given.")
    timeout_ms: Annotated[float, Number(100, 60000)] = Field(15_000, description="How long it may take.")
    version: str | None = Field(None, description="A word that the program's `--version` must print.")


def _unique_names(guards: tuple[CustomGuard, ...]) -> tuple[CustomGuard, ...]:
    names = [guard.name for guard in guards]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two guards are named '{repeated[0]}'; rename one")
    return guards


CustomGuards = Annotated[Many[CustomGuard], AfterValidator(_unique_names)]


class EditCheck(ConfigTable):
    all_or_nothing = True

    files: Many[Annotated[Pattern, ValidateAs(str, lambda glob: compile_pattern(f"Edit({glob})"))]] = Field(
        (), description="The files that it is for, as in .gitignore. All unless given."
    )
    validator_glob: str | None = Field(
        None, description="Scripts that each check the files in their own folder. `{validator}` stands for one."
    )
    command: Argv = Field(description="What to run. `{file}` stands for the edited file.")
    debounce_seconds: Annotated[float, Number(0)] = Field(
        0, description="The same command is not run again within this time."
    )
    timeout: Seconds = Field(0, description=_TIMEOUT)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.validator_glob is None and any("{validator}" in word for word in self.command):
            raise ValueError("{validator} needs a validator_glob; add one")
        return self


class StopCheck(ConfigTable):
    all_or_nothing = True
    short_form = "command"

    command: Argv = Field((), description="What to run.")
    timeout: Seconds = Field(0, description=_TIMEOUT)
    project_check: Flag = Field(True, description="Also report wiring that is out of date.")


class Checks(ConfigTable):
    after_edit: Many[EditCheck] = Field((), description="Run after a file is edited.")
    on_stop: Many[StopCheck] = Field((), description="Run at the end of a turn.")


class HookModel(ConfigTable):
    """The language model that prompt and agent hooks ask."""

    all_or_nothing = True

    api: OneOf[Literal["openai", "anthropic"]] | None = Field(
        None, description="Unless given, `anthropic` if the url has that word, and else `openai`."
    )
    url: Annotated[str, AfterValidator(_web_address)] = Field("", description="The API's base address.")
    name: str = Field("", description="The model's name.")
    api_key_env: str = Field("", description="The variable that holds the API key.")
    command: Argv = Field((), description="In place of `url`: a client's headless command.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a url or a command")
        return self
