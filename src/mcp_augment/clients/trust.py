"""Helps an adapter to read what its client has stored about whether to run our hook. Nothing here writes."""

from typing import Any

from mcp_augment.clients.records import TrustReport
from mcp_augment.core import Json, Project, is_within, real
from mcp_augment.system.settings import value_at


def switched_off(text: str, fix: str) -> TrustReport:
    return TrustReport("fail", text, fix, is_skipping=True)


def awaiting_approval(text: str, fix: str) -> TrustReport:
    return TrustReport("warn", text, fix, is_skipping=True)


def untrusted_folder(level: object, effect: str, fix: str) -> TrustReport:
    """A failure if the client has a trust level on record for the folder, and a warning if it has yet to ask."""
    if level:
        return switched_off(f"The folder is marked untrusted, so {effect}.", fix)
    return awaiting_approval(f"The folder is not trusted yet, so {effect}.", fix)


def is_set(project: Project, variable: str) -> bool:
    return project.env.get(variable, "").lower() in ("1", "true")


def winning_value(files: dict[str, Json], *keys: str) -> tuple[str, Any]:
    """The last file that has a value under these keys, and that value. Later files override earlier ones."""
    found = [(path, value) for path, data in files.items() if (value := value_at(data, *keys)) is not None]
    return found[-1] if found else ("", None)


def for_nearest_folder(project: Project, by_folder: Json) -> Any:
    """The value for the innermost folder that holds the project, or None."""
    around = [folder for folder in by_folder if is_within(project.root, real(folder))]
    return by_folder[max(around, key=len)] if around else None
