"""What a tool is, and what it answers."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from mcp_augment.core import Asking, Decision, Json
from mcp_augment.core.arguments import Parameter
from mcp_augment.core.errors import CallError
from mcp_augment.pipeline.engine import Engine


class Response(NamedTuple):
    text: str
    data: Json
    is_error: bool = False
    image: tuple[str, bytes] | None = None


class Job:
    """One call of a tool. `decision` is kept up to date, so that the audit record is right however the call ends."""

    def __init__(self, engine: Engine, decision: Decision) -> None:
        self.engine = engine
        self.project = engine.project
        self.arguments = decision.call.input
        self.decision = decision


class Tool(NamedTuple):
    name: str
    title: str
    description: str
    parameters: Mapping[str, Parameter]
    run: Callable[[Job], Asking[Response] | Response]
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
