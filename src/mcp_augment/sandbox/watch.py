"""Checks after a command what no mount can prevent: creating a protected file, or changing a symlink above one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mcp_augment.core import Json, Project, describe, name_some
from mcp_augment.sandbox.writable_paths import path_and_parents

_SET_ASIDE = ".from-sandbox"


def state_of(paths: Sequence[str]) -> Json:
    """The state to record before a command. It is JSON, since another process may be the one to call `set_aside`."""
    steps = {step for path in paths for step in path_and_parents(path)}
    return {
        "absent": sorted({path for path in paths if not os.path.lexists(path)}),
        "links": {step: link for step in steps if (link := _link_at(step))},
    }


def set_aside(paths: Sequence[str], before: Json, project: Project) -> list[str]:
    """Rename what a command has put in these places. Gives what the agent should be told."""
    try:
        moved = name_some(map(project.show, _rename_new(paths, before)))
    except OSError as error:
        return [f"The sandbox could not set aside {error.filename}: {describe(error)}. Tell the user to review it."]
    text = f"The sandbox lets no command add settings for a client, for git or for the guards. Set aside: {moved}."
    return [f"{text} The user can rename it, or list the path under `sandbox.writable`."] if moved else []


def _rename_new(paths: Sequence[str], before: Json) -> Iterator[str]:
    absent = set(before["absent"])
    for path in paths:
        # From the top down, so that a new link never leads this to a file elsewhere.
        for step in path_and_parents(path):
            link = before["links"].get(step)
            if _link_at(step) == link and not (step in absent and os.path.lexists(step)):
                continue
            if os.path.lexists(step):
                yield _rename(step)
            if link:
                with suppress(FileNotFoundError):
                    os.symlink(link, step)
            break


def _link_at(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None


def _rename(path: str) -> str:
    name = path + _SET_ASIDE
    while os.path.lexists(name):
        name = f"{path}.{os.urandom(3).hex()}{_SET_ASIDE}"
    os.rename(path, name)
    return name
