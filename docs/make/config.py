"""The config reference, from the descriptions and defaults of the config's models."""

import typing
from collections.abc import Iterator

from mcp_augment.config.models.file import ConfigFile
from mcp_augment.config.tables import ConfigTable
from mcp_augment.config.values import Choice

INTRODUCTION = """\
# Config

No config is needed. This one changes a guard and adds a rule:

```yaml
guards:
  git.stage_all: warn
rules:
  - {deny: "Bash(npm version *)", reason: Releases go through CI.}
```

Your own config is `~/.config/mcp-augment/config.yaml`, and counts as soon as it is saved. A project's is
`.mcp-augment/config.yaml` (or `.kilo/hooks/config.yaml`), and counts once you [trust it](trust.md). The project's settings
override yours, and lists add up. `XDG_CONFIG_HOME` and `XDG_STATE_HOME` move your config and the state directory,
`~/.local/state/mcp-augment`.

Naming a feature such as `sandbox` switches it on, and `sandbox: off` switches it off. An unknown key is an error. Editors can
use the [JSON Schema](../config.schema.json), which also lists the keys that are accepted and ignored.

## Environment

- `PROJECT_DIR`: the project's root.
- `MCP_AUGMENT_MODE`: overrides `settings.mode`.
- `MCP_AUGMENT_TOKEN`: the HTTP bearer token. Commands and hooks never get it.
- `MCP_AUGMENT_REVIEW_TIMEOUT`: seconds to wait for a person. No limit unless set.
- `MCP_AUGMENT_SKIP_REVIEW=1`: accepts hooks' proposals unseen.
- `MCP_AUGMENT_RESIDENT=0`: does without the background process.
- `MCP_AUGMENT_AGENT`: set for the agent's commands, so that the person's verbs refuse.

## Keys

Defaults are in brackets.
"""


def _tables_in(annotation: object) -> Iterator[type[ConfigTable]]:
    if isinstance(annotation, type) and typing.get_origin(annotation) is None and issubclass(annotation, ConfigTable):
        yield annotation
    for inner in typing.get_args(annotation):
        yield from _tables_in(inner)


def _lines(model: type[ConfigTable], seen: set[type], depth: int = 0) -> Iterator[str]:
    """A list item for each key, with the keys of its table under it. A table is spelt out only the first time."""
    seen.add(model)
    for key, name in model.written_keys().items():
        field = model.model_fields[name]
        if key == "enabled" or "accepted and ignored" in (field.description or ""):
            continue
        value = ", ".join(field.default) if isinstance(field.default, tuple) else field.default
        is_shown = isinstance(value, bool) or (value and isinstance(value, str | int | float))
        default = f" [`{str(value).lower()}`]" if is_shown else ""
        words = [each.words or typing.get_args(field.annotation) for each in field.metadata if isinstance(each, Choice)]
        choices = f" (`{'|'.join(words[0])}`)" if words else ""
        yield f"{'  ' * depth}- `{key}`{choices}: {field.description or ''}{default}"
        for inner in _tables_in(field.annotation):
            yield from _lines(inner, seen, depth + 1) if inner not in seen else ()


def render() -> str:
    return "\n".join([INTRODUCTION, *_lines(ConfigFile, set())])
