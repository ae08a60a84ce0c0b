"""The scripts that a config's commands name, and whether they are still what the user trusted."""

import hashlib
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress

from mcp_augment.config.layers import CommandEntry, Pins
from mcp_augment.config.models.hooks import EditCheck, HookEntry
from mcp_augment.core import Project, is_within, is_within_on_disk, normalise
from mcp_augment.secrets.files import is_secret
from mcp_augment.shell.options import read_options
from mcp_augment.shell.step import Step, Steps
from mcp_augment.shell.steps import find_steps
from mcp_augment.shell.unknowns import is_known, locate
from mcp_augment.system import globs

_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr", "/opt/homebrew", "/nix", "/snap", "/dev")
_INSTALLED = ("/node_modules/", "/.venv/", "/venv/", "/vendor/bin/")
_SCRIPT_ENDINGS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".go", ".cs")
# In `node --check app.js` or `bun test`, the files are the project's source, which is meant to change: not pinned.
_ONLY_INSPECTS = frozenset(("--check", "--test", "test"))


def with_project_root(word: str, project: Project) -> str:
    """A word of a command that runs without a shell, with the one placeholder that Claude Code fills in."""
    return word.replace("${CLAUDE_PROJECT_DIR}", project.root)


def pin_scripts(entry: CommandEntry, project: Project) -> dict[str, str | None]:
    """The hash of each script that an entry's command runs. What those scripts go on to run is not followed."""
    if isinstance(entry, HookEntry) and entry.args is None:
        command = entry.command
    else:
        argv = (entry.command, *(entry.args or ())) if isinstance(entry, HookEntry) else entry.command
        command = shlex.join(with_project_root(word, project) for word in argv)
    paths = [path for path in files_run_by(command, project) if _is_script(path, project)]
    if isinstance(entry, EditCheck) and entry.validator_glob:
        paths += filter(os.path.isfile, globs.expand(os.path.join(project.root, entry.validator_glob)))
    return {path: digest(path) for path in paths}


def files_run_by(command: str, project: Project) -> list[str]:
    """The path of each file that a command runs as code, in order."""
    found = find_steps(command, project.root, project.child_env() | {"HOME": project.home})
    words = ((word, step) for step in found.all for word in _code_files(step, found) if word and "{" not in word)
    return list(filter(is_known, (normalise(locate(word, step.cwd)) for word, step in words)))


def _code_files(step: Step, found: Steps) -> Iterator[str]:
    """The words of a step that name a file which it runs as code."""
    first = step.argv[0] if step.argv else ""
    if not _ONLY_INSPECTS.isdisjoint(step.parent.arguments[:1] if step.parent else ()):
        return
    yield first if "/" in first or first.endswith(_SCRIPT_ENDINGS) else ""
    if step.arguments[:1] == ("run",) and step.program in ("bun", "go", "deno", "dotnet"):
        yield from [word for word in step.arguments if word.endswith(_SCRIPT_ENDINGS)][:1]
    elif _ONLY_INSPECTS.isdisjoint(step.arguments[:1]):
        yield step.script
    if step.program == "python" and "-m" in step.arguments:
        yield step.script.removesuffix(".py") + "/__main__.py"
    if step.program in ("jq", "sed"):
        yield from read_options(step.arguments, "-f --file --from-file").values("-f --file --from-file")
    # As in `bash < hook.sh` and `eval "$(cat hook.sh)"`.
    for source in found.unknowns.producers(step.code.lstrip()[:1]):
        yield from (redirect.target for redirect in source.redirects if redirect.operator == "<")
        yield from source.arguments if source.program == "cat" else ()


def _is_script(path: str, project: Project) -> bool:
    """Whether to pin a file. Not an installed program, which every upgrade changes, nor a secret or a shell profile."""
    is_installed = any(folder in path.removeprefix(project.root) for folder in _INSTALLED)
    if is_installed or os.path.exists(os.path.join(os.path.dirname(path), "../pyvenv.cfg")):
        return False
    is_profile = os.path.dirname(path) == project.home and "/." in path[len(project.home) :]
    if os.path.isdir(path) or is_secret(path) or is_profile:
        return False
    if is_within_on_disk(path, project.root):
        return True
    if any(is_within(path, folder) for folder in _SYSTEM_FOLDERS):
        return False
    with suppress(OSError), open(path, "rb") as file:
        return b"\0" not in file.read(1024)
    return True


def is_glob(path: str) -> bool:
    return "*" in path and not os.path.lexists(path)


def files_at(path: str) -> list[str]:
    """What a pinned path stands for now: a glob's matches, or the path itself if it exists."""
    return globs.expand(path) if is_glob(path) else [path] * os.path.lexists(path)


def digest_of_matches(digests: Mapping[str, str | None]) -> str | None:
    return hashlib.sha256(ascii(sorted(digests.items())).encode()).hexdigest() if digests else None


def digest(path: str) -> str | None:
    """The hash of a file; or of a glob's matches, so that a new one counts as a change. None if there is nothing."""
    if is_glob(path):
        return digest_of_matches({match: digest(match) for match in globs.expand(path)})
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def all_pins(pins: Mapping[str, Pins]) -> list[tuple[str, str | None]]:
    """Each path with its hash, once, from the pins of all commands."""
    return list(dict.fromkeys(pair for each in pins.values() for pair in each.items()))


def changed_scripts(pins: Pins) -> list[str]:
    return [path for path, trusted in pins.items() if digest(path) != trusted]
