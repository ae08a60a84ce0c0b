"""What a tool is, and what it answers."""

import tomllib
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

from pydantic import BaseModel

from mcp_augment.core import Asking, Call, CallError, Decision, Json, one_line
from mcp_augment.core.arguments import PARAMETERS, Parameter, check_arguments
from mcp_augment.pipeline.admission import Obstacles, admit, no_obstacles
from mcp_augment.pipeline.context import CallContext
from mcp_augment.pipeline.guarded_call import GuardedCall, claim


class Response(NamedTuple):
    text: str
    data: Json
    is_error: bool = False
    image: tuple[str, bytes] | None = None


class ToolCall:
    """One call of one of the server's tools."""

    def __init__(self, context: CallContext, name: str, arguments: Json) -> None:
        self.context = context
        self.project = context.project
        self.name, self.arguments = name, arguments
        self.guarded = GuardedCall(context, [Call(name, arguments, context.project.root)], tool=one_line(name, 60))

    @property
    def decision(self) -> Decision:
        """What the audit record will say was called and decided."""
        return self.guarded.parts[0].decision

    @decision.setter
    def decision(self, decision: Decision) -> None:
        self.guarded.parts[0].decision = decision

    def admit(
        self, call: Call, judge: CallContext | None = None, obstacles: Obstacles = no_obstacles
    ) -> Asking[Decision]:
        """Judge a call and claim its leases and locks. It is for tools that do not use `run_guarded`."""
        judge = judge or self.context
        return claim(judge, (yield from admit(judge, call, obstacles)))

    def check_not_cancelled(self) -> str:
        """Raises CallError if the client has stopped waiting."""
        if self.context.cancelled():
            raise CallError("cancelled before it ran")
        return ""


class ToolDeclaration(BaseModel, extra="forbid", frozen=True):
    """One tool's table in `declarations.toml`."""

    title: str
    description: str
    effect: Literal["reads", "adds", "destroys"]
    reaches_outside: bool = False
    parameters: dict[str, Parameter] = {}
    parameters_of: str = ""
    """In place of `parameters`: the tool of Claude Code's, such as `Read`, whose parameters it takes."""


@cache
def _declarations() -> dict[str, ToolDeclaration]:
    tables = tomllib.loads(files(__package__).joinpath("declarations.toml").read_text("utf-8"))
    return {name: ToolDeclaration(**table) for name, table in tables.items()}


class Tool(NamedTuple):
    """A tool's code. The rest of it is declared under its name in `declarations.toml`."""

    name: str
    run: Callable[[ToolCall], Asking[Response] | Response]
    """Raises CallError."""

    @property
    def declaration(self) -> ToolDeclaration:
        return _declarations()[self.name]

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        declared = self.declaration
        return PARAMETERS[declared.parameters_of] if declared.parameters_of else declared.parameters

    def input_schema(self) -> Json:
        properties = {
            name: {"type": p.kind, "description": p.description} | ({"items": p.items} if p.items else {})
            for name, p in self.parameters.items()
        }
        required = [name for name, parameter in self.parameters.items() if parameter.required]
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def checked_input(job: ToolCall, given: Json) -> Json:
    """Check the tool's arguments again, after a hook or a person may have changed them. Raises CallError."""
    return check_arguments(_declarations()[job.name].parameters, given)


def bounded(arguments: Json, name: str, default: float, least: float, most: float) -> float:
    """A number among the arguments. Raises CallError."""
    value: float = arguments.get(name, default)
    if not least <= value <= most:
        raise CallError(f"{name} must be from {least:g} to {most:g}")
    return value
