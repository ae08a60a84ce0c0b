"""`sessions`, `git` and `limits`"""

import re
from typing import Annotated, Self

from pydantic import Field, ValidateAs, model_validator

from mcp_augment.config.rules import Pattern, compile_pattern, matcher_problem
from mcp_augment.config.tables import ConfigTable, Feature
from mcp_augment.config.values import Flag, Many, Named, Number


def _command_pattern(words: tuple[str, ...]) -> Pattern:
    """`Bash(npm test *)`, or the short `npm test`, which takes any arguments."""
    given = " ".join(words)
    if not given.strip():
        raise ValueError("the command is empty; name a program")
    is_whole = re.match(r"Bash(\(|$)", given.strip())
    return compile_pattern(given if is_whole else f"Bash({given.strip()}{'' if '*' in given else ' *'})")


Commands = Many[Annotated[Pattern, ValidateAs(Many[str], _command_pattern)]]


class RegistryConfig(Feature):
    stale_minutes: Annotated[float, Number(0.001)] = Field(30, description="An agent is stale after this much silence.")


class PauseConfig(Feature):
    allow_commands: Commands = Field((), description="What may run during a pause, besides commands that only read.")


class BroadcastConfig(Feature):
    keep: Annotated[int, Number(1, 1000)] = Field(10, description="How many of the latest messages each agent gets.")


class LeaseConfig(ConfigTable):
    all_or_nothing = True
    short_form = "commands"
    short_form_types = (str, list)

    commands: Commands = Field((), description="The commands that need this lease.")
    blocks: Commands = Field((), description="Another name for `commands`, as in pmcp.")
    max_minutes: Annotated[float, Number(0.01)] = Field(
        30, description="The lease ends after this long if the client never reports the command's end."
    )

    @model_validator(mode="after")
    def _with_blocks_in_commands(self) -> Self:
        if not self.commands + self.blocks:
            raise ValueError("'commands' is missing; list the commands that need this lease")
        given = self.given()
        given["commands"] = self.commands + given.pop("blocks", ())
        return self.model_construct(**given)


class RoleConfig(Feature):
    agent_type: str | None = Field(None, description="The type of subagent. The role's name unless given.")
    allow_edits: Flag = Field(False, description="Whether it may change files.")
    allow_commands: Commands = Field((), description="The only commands that it may run.")


class SessionsConfig(Feature):
    registry: RegistryConfig | None = Field(None, description="The list of agents. On with any `sessions` table.")
    pause: PauseConfig | None = Field(None, description="What a pause lets through. Pausing itself needs no config.")
    broadcast: BroadcastConfig | None = Field(None, description="Lets you send a message to all agents.")
    leases: Named[LeaseConfig] | None = Field(None, description="Commands that one agent at a time may run.")
    roles: Named[RoleConfig] | None = Field(None, description="What each type of subagent may do.")


class SharedCheckoutConfig(Feature):
    warn_on_session: Flag = Field(True, description="Warn an agent in the main checkout while there are worktrees.")
    track_edits: Flag = Field(True, description="Warn an agent that changes a file which another has changed.")


class SyncConfig(Feature):
    fetch: Flag = Field(True, description="Fetch the mainline first.")


class WorktreesConfig(Feature):
    sync: SyncConfig | None = Field(None, description="Bring a linked worktree up to date when a session starts.")


class GitConfig(Feature):
    remote: str = Field("", description="Unless given, `origin`, else the first remote.")
    mainline: str = Field("", description="Unless given, the remote's HEAD, else `main` or `master`.")
    shared_checkout: SharedCheckoutConfig | None = Field(None, description="Warnings for agents that share files.")
    refuse_direct_push: Feature | None = Field(None, description="Refuse a push to the mainline.")
    worktrees: WorktreesConfig | None = Field(None, description="What is done for linked worktrees.")


class RateLimit(ConfigTable):
    """A token bucket that all of a repository's agents share."""

    all_or_nothing = True

    matcher: str = Field("", description="The tools that it counts, as in a hook. All unless given.")
    per_minute: Annotated[float, Number(0.001)] = Field(description="Calls a minute.")
    burst: Annotated[int, Number(1)] | None = Field(
        None, description="How many calls may come in a rush. `per_minute` unless given."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if problem := matcher_problem(self.matcher, "PreToolUse"):
            raise ValueError(problem.replace(", so put the pattern under `if`", ""))
        return self
