"""Says in which shell each client runs the commands of its own shell tool.

This was measured on Linux, with `SHELL` set to zsh. No Mac has run it.

- Claude Code runs the shell in `CLAUDE_CODE_SHELL`, else the one in `SHELL`. It alone applies the user's aliases and
  functions, from a snapshot that it makes by running their start-up files once.
- Codex runs the account's login shell, and not `SHELL`. The agent can name another.
- Gemini CLI runs bash, whatever `SHELL` is.
- OpenCode and Kilo run the shell in `SHELL`, unless a config names another.
- Cline's CLI runs bash. Its editor extension was never run, so Cline's commands are read as both shells.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial

from mcp_augment.clients import opencode
from mcp_augment.core import Project, decode_text
from mcp_augment.shell.dialect import BASH, BASH_OR_ZSH, ZSH, Dialect
from mcp_augment.shell.snapshots import only_definitions, read_snapshot
from mcp_augment.system.storage import make_private_folder, replace_file

Shells = tuple[Dialect, ...]
_MAX_SNAPSHOT_BYTES = 8_000_000
# Claude Code 2.1.358 turns these off after it has run the snapshot.
_OFF_IN_CLAUDE = frozenset(("bareglobqual", "equals", "extendedglob"))


def shells_of(client: str, project: Project) -> Shells:
    """One shell if it can be told from the hook's environment, and else both.

    It cannot for Codex, whose tool takes a `shell` argument that it does not show to hooks.
    """
    choose = _CHOOSERS.get(client)
    return choose(project) if choose else BASH_OR_ZSH


def _named_by(path: str) -> Shells:
    name = os.path.basename(path)
    is_there = os.access(path, os.X_OK)
    return (ZSH,) if is_there and "zsh" in name else (BASH,) if is_there and "bash" in name else ()


def _of_opencode(name: str, project: Project) -> Shells:
    """`SHELL`, unless a config has the key `shell`."""
    env, paths = project.env, opencode.config_paths(list(dict.fromkeys(("opencode", name))), project)
    configs = [env.get(f"{name.upper()}_CONFIG_CONTENT", ""), *map(_text_of, paths)]
    is_chosen_there = any('"shell"' in text for text in configs)
    return (() if is_chosen_there else _named_by(env.get("SHELL", ""))) or BASH_OR_ZSH


def _of_claude(project: Project) -> Shells:
    env = project.env
    shells = _named_by(env.get("CLAUDE_CODE_SHELL", "")) or _named_by(env.get("SHELL", "")) or BASH_OR_ZSH
    return tuple(_with_snapshot(shell, project) for shell in shells)


def _with_snapshot(shell: Dialect, project: Project) -> Dialect:
    """The shell with the user's aliases, functions and options.

    A session's snapshot is made after its first command has been judged, and goes when it ends. So we keep a copy.
    """
    name = "zsh" if shell.is_zsh else "bash"
    folder = (project.env.get("CLAUDE_CONFIG_DIR") or f"{project.home}/.claude") + "/shell-snapshots"
    copy = f"{project.state_folder}/claude-{name}-definitions.cache"
    for path in (_newest(folder, f"snapshot-{name}-"), copy):
        with suppress(OSError):
            status = os.stat(path)
            return _read(shell, path, copy, (status.st_mtime_ns, status.st_size))
    return shell._replace(options=shell.options - _OFF_IN_CLAUDE)


def _newest(folder: str, prefix: str) -> str:
    with suppress(OSError):
        return _newest_when(folder, prefix, os.stat(folder).st_mtime_ns)
    return ""


@lru_cache(8)
def _newest_when(folder: str, prefix: str, changed_at: int) -> str:
    """Sessions that crash leave their snapshots behind, so there may be many."""
    with os.scandir(folder) as entries:
        found = [(entry.stat().st_mtime_ns, entry.path) for entry in entries if entry.name.startswith(prefix)]
    return max(found)[1] if found else ""


@lru_cache(8)
def _read(shell: Dialect, path: str, copy: str, version: tuple[int, int]) -> Dialect:
    text = _text_of(path)
    if path != copy and (kept := only_definitions(text)) != _text_of(copy):
        with suppress(OSError):
            make_private_folder(os.path.dirname(copy))
            replace_file(copy, kept.encode(), 0o600)
    definitions, states = read_snapshot(text, path)
    options = {option for option in (*shell.options, *states) if states.get(option, True)}
    return Dialect(shell.is_zsh, frozenset(options) - _OFF_IN_CLAUDE, definitions)


def _text_of(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return decode_text(file.read(_MAX_SNAPSHOT_BYTES))
    return ""


_CHOOSERS: dict[str, Callable[[Project], Shells]] = {
    "claude": _of_claude,
    "gemini": lambda _: (BASH,),
    **{name: partial(_of_opencode, name) for name in ("opencode", "kilo")},
}
