"""Lists where all the clients keep their files. Guards ask on every write, so each list is made once."""

from functools import cache

from mcp_augment.clients import load_all


@cache
def settings_endings() -> tuple[str, ...]:
    """How the paths of settings files end, each with a leading slash."""
    return tuple(dict.fromkeys(f"/{ending}" for client in load_all() for ending in client.settings_endings))


@cache
def settings_folders() -> tuple[str, ...]:
    """The folders of settings, relative to a project or the home folder."""
    return tuple(folder for client in load_all() for folder in client.settings_folders)


@cache
def work_folders() -> tuple[str, ...]:
    """Where agents keep plans, memory and scratch work, relative to the home folder."""
    return tuple(folder for client in load_all() for folder in client.work_folders)
