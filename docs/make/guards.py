"""The guards' reference, from the registry of guards."""

import json
from collections.abc import Iterable

from docs.make.markdown import WIDTH, fill, item, paragraph
from mcp_augment.guards.guard import Guard
from mcp_augment.guards.registry import GUARDS


def _example(commands: Iterable[str]) -> str:
    return next(command for command in commands if "\n" not in command)


def _modes(guard: Guard) -> str:
    if guard.recommended == "off":
        return f"Mode: `{guard.strict}`."
    is_stricter = guard.strict not in ("", guard.recommended)
    return f"Mode: `{guard.recommended}`" + f" (strict: `{guard.strict}`)" * is_stricter + "."


def _section(guard: Guard) -> str:
    stops, passes = f"{_modes(guard)} Stops `{_example(guard.stops)}`.", f"Passes `{_example(guard.passes)}`."
    examples = stops + (" " if len(stops + passes) < WIDTH else "\n") + passes
    options = [
        item(f"`{name}`: {field.description}" + f" [`{json.dumps(field.default)}`]" * (field.default != ()))
        for name, field in guard.options.model_fields.items()
        if name != "mode"
    ]
    return "\n\n".join(filter(None, (f"### {guard.name}", paragraph(guard.summary), examples, "\n".join(options))))


def render() -> str:
    return fill(
        "guards",
        on="\n\n".join(_section(guard) for guard in GUARDS if guard.recommended != "off"),
        off="\n\n".join(_section(guard) for guard in GUARDS if guard.recommended == "off"),
    )
