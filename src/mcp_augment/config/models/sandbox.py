"""`sandbox` and `routes`"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidateAs, model_validator

from mcp_augment.config.rules import Pattern, compile_pattern
from mcp_augment.config.tables import ConfigTable, Feature
from mcp_augment.config.values import Flag, Many, Named, OneOf, Words, no_entries


def _without_nul(given: object) -> object:
    if isinstance(given, str) and "\0" in given:
        raise ValueError("it holds a NUL character; take that out")
    return given


def _plain_path(path: str) -> str:
    if not path.strip() or "*" in path or "$" in path or (path[0] == "~" and path[:2] not in ("~", "~/")):
        raise ValueError("expected a plain path from /, from ~ or from the project, without wildcards or variables")
    return path


def _bash_pattern(given: str) -> Pattern:
    with suppress(ValueError):
        if (pattern := compile_pattern(given)).tool == "Bash":
            return pattern
    raise ValueError("expected a pattern for commands, such as Bash(pytest *)")


_NO_NUL = BeforeValidator(_without_nul)
Paths = Many[Annotated[str, _NO_NUL, AfterValidator(_plain_path)]]


class ProfileConfig(ConfigTable):
    network: Flag = Field(False, description="Whether commands can reach the network, or this machine's ports.")
    writable: Paths = Field((), description="More places to write.")
    hidden: Paths = Field((), description="More files and folders that cannot be read.")
    visible: Paths = Field((), description="Secret files, or folders of them, that can be read.")
    sockets: Paths = Field((), description="Unix sockets, or folders of them, that can be used.")


def _free_names(profiles: Mapping[str, ProfileConfig]) -> Mapping[str, ProfileConfig]:
    if taken := [name for name in ("default", "enabled") if name in profiles]:
        raise ValueError(f"a profile cannot be named '{taken[0]}'; rename it")
    return profiles


class SandboxConfig(ProfileConfig, Feature):
    profiles: Annotated[Named[ProfileConfig], AfterValidator(_free_names)] = Field(
        default_factory=no_entries, description="Variants for routes to pick. Each adds to the lists above."
    )


class RouteEntry(ConfigTable):
    """Where the commands that match are run."""

    all_or_nothing = True

    match: Many[Annotated[Pattern, ValidateAs(str, _bash_pattern)]] = Field(description="Patterns, as in rules.")
    # It is called `command` here so that trust pins its scripts as it does a hook's.
    command: Annotated[Words[Annotated[str, _NO_NUL]], _NO_NUL] = Field(
        (),
        validation_alias="via",
        description="A command to put in front, such as `ssh devbox`. It starts outside the sandbox.",
    )
    sandbox: str = Field("", description="In place of `via`: a profile, or `default`.")
    joins: Flag | None = Field(
        None, description="Whether `via` hands its arguments to a shell as one string. True for `ssh` unless given."
    )
    workdir: Annotated[str, _NO_NUL] = Field(".", description="The project's root on the other side.")
    shell: OneOf[Literal["bash", "sh"]] = Field("bash", description="The shell on the other side.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = self.model_fields_set
        if ("command" in given) == ("sandbox" in given):
            raise ValueError("a route takes exactly one of via and sandbox")
        if not self.match:
            raise ValueError("match is empty; give a pattern such as Bash(pytest *)")
        if "sandbox" in given and (misplaced := [key for key in ("joins", "workdir", "shell") if key in given]):
            raise ValueError(f"'{misplaced[0]}' only goes with via; take it out")
        if "command" in given and not any(self.command[:1]):
            raise ValueError("via is empty; name a program")
        return self
