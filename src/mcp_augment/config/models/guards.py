"""`guards` and `rules`"""

import json
import re
from collections.abc import Hashable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Annotated, Any, Protocol, Self

from pydantic import AfterValidator, Field, PlainValidator, ValidateAs, ValidationInfo, WithJsonSchema, model_validator

from mcp_augment.config.reader import ConfigReader, as_data
from mcp_augment.config.rules import Pattern, compile_pattern
from mcp_augment.config.tables import ConfigTable
from mcp_augment.config.tool_names import misspelling_in
from mcp_augment.config.values import FALSE_WORDS, TRUE_WORDS, Choice, Many, no_entries
from mcp_augment.core import VERDICTS, Json, Verdict

# From loosest to strictest.
MODES = ("off", "observe", "warn", "ask", "graded", "deny")
OFF_SYNONYMS = dict.fromkeys(FALSE_WORDS, "off")
RulePattern = Annotated[Pattern, ValidateAs(str, compile_pattern)]


class GuardSetting(ConfigTable):
    """A guard's mode. A guard with options has a subclass, with a field for each."""

    short_form = "mode"

    mode: Annotated[str, Choice(MODES, dict.fromkeys(TRUE_WORDS, "on") | OFF_SYNONYMS)] = Field(
        "on", description="What happens when it objects; see the guards page. `on` keeps its usual mode."
    )


class GuardSpec(Hashable, Protocol):
    """What the config needs to know of a guard."""

    @property
    def name(self) -> str: ...
    @property
    def recommended(self) -> str: ...
    @property
    def strict(self) -> str: ...
    @property
    def options(self) -> type[GuardSetting]: ...


def _read_guard(guard: GuardSpec, reader: ConfigReader, given: object) -> GuardSetting:
    setting = guard.options.model_validate(given, context=reader)
    if guard.recommended == "off":
        # Naming a guard that is off by default switches it on.
        return setting.replace(mode=guard.strict) if setting.mode == "on" else setting
    return setting.replace(mode=guard.recommended) if setting.given().get("mode") == "on" else setting


def _read_guards(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(reader := info.context, ConfigReader):
        return MappingProxyType(given)
    nodes = reader.entries(reader.guards)
    read = {name: reader.read(partial(_read_guard, reader.guards[name], reader), node) for name, node in nodes.items()}
    return MappingProxyType({name: setting for name, setting in read.items() if setting is not None})


GuardSettings = Annotated[Mapping[str, GuardSetting], PlainValidator(_read_guards)]


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}; escape special characters with a backslash") from error
    return pattern


class ValueCommand(ConfigTable):
    binary: str = Field(description="The program.")
    read: Many[str] = Field((), description="Its verbs that show a secret.")
    publish: Many[str] = Field((), description="Its verbs that change a live secret.")


class SecretOptions(GuardSetting):
    """These are here, and not beside their guard, because undo, masking and the sandbox use the patterns too."""

    extra_secret_paths: Many[Annotated[str, AfterValidator(_regular_expression)]] = Field(
        (), description="Regular expressions for more secret files' absolute paths, ignoring case."
    )
    value_commands: Many[ValueCommand] = Field(
        (),
        description="More programs that handle credentials: `binary`, its `read` verbs (ask) and its `publish` verbs "
        "(deny).",
    )


def _read_arguments(given: Any, info: ValidationInfo) -> Any:
    if isinstance(reader := info.context, ConfigReader):
        given = {name: as_data(node) for name, node in reader.entries().items()}
    return MappingProxyType(given)


Arguments = Annotated[Mapping[str, Any], PlainValidator(_read_arguments), WithJsonSchema({"type": ["object", "null"]})]


class RuleExample(ConfigTable):
    """A call to try a rule on: a text, or a tool and its input."""

    all_or_nothing = True
    short_form = "text"

    text: str = Field("", description="What the pattern is about: a command, a path, a tool's name or a value.")
    tool: str = Field("", description="A tool, by Claude Code's name for it. The rule's own unless given.")
    input: Arguments = Field(default_factory=no_entries, description="The tool's arguments.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.text.strip()) == bool(self.tool or self.input):
            raise ValueError("write a command, a path or a tool's name, or else {tool: NAME, input: {ARGUMENT: VALUE}}")
        return self

    @property
    def label(self) -> str:
        return self.text or f"{self.tool} {json.dumps(dict(self.input), ensure_ascii=False)}".strip()


class Rule(ConfigTable):
    """A pattern in Claude Code's permission syntax, under the verdict for the calls that match it."""

    all_or_nothing = True

    allow: RulePattern | None = Field(None, description="Let these calls pass the guards.")
    warn: RulePattern | None = Field(None, description="Let these calls run, with a warning.")
    ask: RulePattern | None = Field(None, description="Ask a person about these calls.")
    deny: RulePattern | None = Field(None, description="Refuse these calls.")
    reason: str = Field("", description="What the agent is told.")
    examples: Many[RuleExample] = Field((), description="Calls that it must match. `trust` and `check` test them.")
    counterexamples: Many[RuleExample] = Field((), description="Calls that it must not match.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.model_fields_set.intersection(VERDICTS)) != 1:
            raise ValueError("a rule takes exactly one of deny, ask, warn and allow")
        if hint := misspelling_in(self.pattern.tool):
            raise ValueError(f"unknown tool '{self.pattern.tool}'; {hint}")
        return self

    @property
    def verdict(self) -> Verdict:
        return "deny" if self.deny else "ask" if self.ask else "warn" if self.warn else "allow"

    @property
    def pattern(self) -> Pattern:
        pattern: Pattern = getattr(self, self.verdict)
        return pattern

    def as_json(self) -> Json:
        entry = super().as_json()
        return {"verdict": self.verdict, "pattern": entry.pop(self.verdict), "reason": self.reason} | entry
