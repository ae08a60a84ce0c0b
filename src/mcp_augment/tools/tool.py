"""What a tool is, and what it answers."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from mcp_augment.core import Asking, Call, CallError, Decision, Json, one_line
from mcp_augment.core.arguments import Parameter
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
        self.arguments = arguments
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
        """Judge a call and take what it needs, for a tool that does not go through `begin` and `finish` whole."""
        judge = judge or self.context
        return claim(judge, (yield from admit(judge, call, obstacles)))

    def check_not_cancelled(self) -> str:
        """Raises CallError if the client has stopped waiting."""
        if self.context.cancelled():
            raise CallError("cancelled before it ran")
        return ""


class Tool(NamedTuple):
    name: str
    title: str
    description: str
    parameters: Mapping[str, Parameter]
    run: Callable[[ToolCall], Asking[Response] | Response]
    """Raises CallError."""
    effect: Literal["reads", "adds", "destroys"]
    reaches_outside: bool = False

    def input_schema(self) -> Json:
        properties = {
            name: {"type": p.kind, "description": p.description} | ({"items": p.items} if p.items else {})
            for name, p in self.parameters.items()
        }
        required = [name for name, parameter in self.parameters.items() if parameter.required]
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def bounded(arguments: Json, name: str, default: float, least: float, most: float) -> float:
    """A number among the arguments. Raises CallError."""
    value: float = arguments.get(name, default)
    if not least <= value <= most:
        raise CallError(f"{name} must be from {least:g} to {most:g}")
    return value
