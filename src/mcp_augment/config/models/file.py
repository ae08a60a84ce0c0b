"""A whole config file, and its small tables."""

from typing import Annotated, Literal

from pydantic import Field, PlainValidator, TypeAdapter

from mcp_augment.config.models.agents import GitConfig, RateLimit, SessionsConfig
from mcp_augment.config.models.guards import GuardSettings, Rule
from mcp_augment.config.models.hooks import Checks, ClientName, CustomGuards, HookModel, HooksByEvent, OnFailure
from mcp_augment.config.models.sandbox import RouteEntry, SandboxConfig
from mcp_augment.config.models.tools import ToolDescription
from mcp_augment.config.reader import ConfigReader, Node
from mcp_augment.config.tables import ConfigTable, Feature
from mcp_augment.config.values import FALSE_WORDS, Choice, Flag, Many, Number, OneOf, Seconds, no_entries

CHANNELS = ("elicitation", "inbox", "dialog")


class Settings(ConfigTable):
    mode: OneOf[Literal["auto", "hitl", "manual"]] = Field(
        "auto",
        description="`hitl` (human in the loop) turns most refusals into questions. `manual` asks about every call.",
    )
    ask_fallback: OneOf[Literal["deny", "warn", "refuse"]] = Field(
        "deny", description="The verdict when nobody can answer a question. `refuse` means `deny`."
    )
    default_timeout: Seconds = Field(30, description="The timeout in seconds for hooks and checks.")
    on_failure: OnFailure = Field("continue", description="The default for hooks' `onFailure`.")
    fail_fast: Flag = Field(True, description="Once a hook refuses, the later ones do not run.")
    verbose: Flag = Field(False, description="Each result says which hooks ran.")
    import_claude_hooks: Flag = Field(False, description="Run the hooks in Claude Code's settings too.")
    log_file: str | None = Field(None, description="A text file that gets a line for each hook run.")
    state_file: str | None = Field(
        None, description="A JSON file that gets the last verdict of the `pre_validate` tool."
    )
    model: HookModel | None = Field(None, description="The model for prompt and agent hooks.")


class ReviewConfig(ConfigTable):
    channels: Many[Annotated[str, Choice(CHANNELS)]] = Field(
        CHANNELS, description="Where to ask a person, in order. `elicitation` is a form in the client."
    )
    allow_once_minutes: Annotated[float, Number(0)] = Field(
        10, description="How long an unanswered question stays open."
    )


class LoggingConfig(ConfigTable):
    max_file_mb: Annotated[float, Number(0.001)] = Field(20, description="The size at which the log is rotated.")
    keep_files: Annotated[int, Number(1, 100)] = Field(5, description="How many files the log is rotated through.")


class MaskingConfig(Feature):
    visible: Many[str] = Field((), description="The names of settings whose values may be shown.")


class UndoConfig(Feature):
    native: OneOf[Literal["destructive", "all"]] = Field(
        "all",
        description="Which of a client's own calls are recorded: all that may change files, or only those known to.",
    )
    secrets: Flag = Field(True, description="Whether secret files are kept too.")
    exclude: Many[str] = Field((), description="Patterns for files and folders that are never kept.")
    max_age_days: Annotated[float, Number(0.00001)] = Field(7, description="For how long a step is kept.")
    max_store_mb: Annotated[float, Number(0.1)] = Field(1000, description="Past this size, the oldest steps go.")
    max_file_mb: Annotated[float, Number(0.001, 1000)] | None = Field(
        None, description="A larger file is not kept. By default 10, or 100 for a database, or 250 if a call names it."
    )
    min_free_mb: Annotated[float, Number(0)] | None = Field(
        None,
        description="Nothing is copied that would leave less disk free. Unless given: 1000, or 5% if that is less.",
    )
    budget_seconds: Annotated[float, Number(0.001, 600)] = Field(5, description="How long a checkpoint may take.")


class ToolsetsConfig(Feature):
    """A table, or a list of names."""

    search: Feature | None = Field(None, description="Tools that search text and code.")
    tmux: Feature | None = Field(None, description="Tools that drive terminals.")

    @classmethod
    def nodes_by_key(cls, reader: ConfigReader) -> dict[str, Node]:
        given = reader.node.value
        if isinstance(given, tuple) or (isinstance(given, str) and given.strip().lower() in FALSE_WORDS):
            return super().nodes_by_key(reader)
        names = Choice([name for name in cls.model_fields if name != "enabled"])
        return dict.fromkeys(reader.items(TypeAdapter(Annotated[str, names]).validate_python), Node(None))


class Features(ConfigTable):
    """The keys that are merged deeply across files. In a policy, a feature that is off is None."""

    masking: MaskingConfig | None = Field(None, description="Hides secrets in what the agent sees. On by default.")
    undo: UndoConfig | None = Field(None, description="Keeps what a call changes. On by default.")
    sandbox: SandboxConfig | None = Field(None, description="Confines shell commands.")
    routes: Many[RouteEntry] = Field((), description="Sends some commands to a container, a host or a sandbox profile.")
    sessions: SessionsConfig | None = Field(None, description="Controls for several agents in one repository.")
    git: GitConfig | None = Field(None, description="Controls for the mainline and for worktrees.")
    limits: Many[RateLimit] | None = Field(None, description="How often tools may be called.")
    toolsets: ToolsetsConfig | None = Field(None, description="More tools for the server to offer.")


class _MainKeys(ConfigTable):
    """A class of their own puts these before the features, in the schema and in the hint for an unknown key."""

    version: Annotated[int, Number(1, 1)] = Field(1, description="The version of this format.")
    preset: OneOf[Literal["recommended", "strict", "unattended", "none"]] | None = Field(
        None,
        description="`recommended` unless given. `strict` refuses more, `unattended` never waits for a person, and "
        "`none` switches the guards off.",
    )
    guards: GuardSettings = Field(default_factory=no_entries, description="The built-in guards' modes and options.")
    rules: Many[Rule] = Field((), description="Verdicts of your own, by pattern.")
    tools: Many[ToolDescription] = Field((), description="What the tools of other MCP servers do.")
    hooks: HooksByEvent = Field(default_factory=no_entries, description="Hooks in Claude Code's format, by event.")
    custom_guards: CustomGuards = Field((), description="Programs of your own that judge like guards.")
    checks: Checks = Field(Checks.model_construct(), description="Commands whose complaints the agent is told.")
    clients: Many[ClientName] = Field(
        (), description="The clients that `sync` wires. Without this key, it keeps those that are wired."
    )
    settings: Settings = Field(Settings.model_construct(), description="How questions and hooks are handled.")
    review: ReviewConfig = Field(ReviewConfig.model_construct(), description="How a person is asked.")
    logging: LoggingConfig = Field(LoggingConfig.model_construct(), description="The size of the audit log.")


class ConfigFile(Features, _MainKeys):
    mode_enforcement: Annotated[object, PlainValidator(lambda _: None)] = Field(
        None, description="From the original mcp-augment. It is accepted and ignored."
    )

    def features(self) -> Features:
        given = {name: value for name, value in self.given().items() if name in Features.model_fields}
        return Features.model_construct(**given)
