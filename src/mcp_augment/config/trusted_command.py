"""Turns a command of the config's into one that runs the trusted copy of each script that has changed."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from mcp_augment.config import kept_scripts
from mcp_augment.config.layers import Pins
from mcp_augment.config.script_view import lay_out
from mcp_augment.config.scripts import all_pins, changed_scripts, files_run_by, is_glob, with_project_root
from mcp_augment.core import CallError, Project, ShellError, describe, name_some

_SUBSTITUTION = r"\$\([^()]*\)"
_QUOTED = re.compile(rf"""{_SUBSTITUTION}|'[^']*'|"(?:{_SUBSTITUTION}|[^"\\]|\\.)*+\"""", re.DOTALL)
_WORD = re.compile(rf"""(?s)(?:{_QUOTED.pattern}|\\.|[^\s;&|<>()='"`\\])++""")
_RUN_MODULE = "import runpy, sys; sys.path[0] = {!a}; runpy.run_module({!a}, run_name='__main__', alter_sys=True)"


def trusted_shell_command(command: str, pins: Pins, project: Project) -> str:
    """Raises CallError if a script is not as it was trusted, and its copy cannot run in its place."""
    if not (changed := changed_scripts(pins)):
        return command
    return _redirected(command, changed, pins, _view_of(changed, pins, project), project)


def trusted_argv(argv: Sequence[str], pins: Pins, project: Project) -> list[str]:
    """The same for a command that runs without a shell. The project's root is filled in."""
    words = [with_project_root(word, project) for word in argv]
    if not (changed := changed_scripts(pins)):
        return words
    view = _view_of(changed, pins, project)
    # A validator may be handed to a program of which we do not know that it runs its argument.
    handed_over = set(changed).intersection(words).difference(files_run_by(shlex.join(words), project))
    command = shlex.join(view + word if word in handed_over else word for word in words)
    return shlex.split(_redirected(command, [each for each in changed if each not in handed_over], pins, view, project))


def script_notices(pins: Mapping[str, Pins], project: Project) -> Iterator[str]:
    """For the scripts that are not as they were trusted: what happened to them, and what is in force."""
    groups: dict[tuple[str, str], list[str]] = {}
    for path, trusted in all_pins(pins):
        if changed_scripts({path: trusted}):
            if trusted is None:
                effect = "what is new does not run"
            elif kept_scripts.is_kept(project, path, trusted):
                effect = "the trusted copy stays in force"
            else:
                effect = "no copy was kept, so it does not run"
            groups.setdefault((_what_happened(path, trusted), effect), []).append(project.show(path))
    for (what, effect), names in groups.items():
        yield f"{name_some(names)} {what} since the config was trusted, and {effect}."


def _what_happened(path: str, trusted: str | None) -> str:
    return "appeared" if trusted is None else "changed" if is_glob(path) or os.path.lexists(path) else "went missing"


def _cannot_run(path: str, pins: Pins, project: Project, cause: str) -> CallError:
    what = f"{project.show(path)} {_what_happened(path, pins[path])} since the config was trusted"
    return CallError(f"did not run, because {what}, and {cause}; the user can run `mcp-augment trust`")


def _view_of(changed: Sequence[str], pins: Pins, project: Project) -> str:
    copies = {}
    for path in changed:
        if (kept := kept_scripts.load(project, path, pins[path])) is None:
            raise _cannot_run(path, pins, project, "there is no copy of it")
        copies[path] = kept
    try:
        return lay_out(copies, project)
    except (OSError, ShellError) as error:
        raise _cannot_run(changed[0], pins, project, f"its copy cannot be set up ({describe(error)})") from error


def _redirected(command: str, changed: Sequence[str], pins: Pins, view: str, project: Project) -> str:
    """The command with each of these scripts taken from the view. The shell reader checks every replacement."""
    named = files_run_by(command, project)
    names = {os.path.basename(path) for path in named if path in pins}
    for path in changed:
        if path in named:
            command = _with_module_from(view, path, command)
            # As in `cd hooks && ./guard.sh`, on a branch that has no such folder.
            gone = [str(folder) for folder in Path(path).parents if not folder.exists() and not is_glob(str(folder))]
            for target in (*reversed(gone), path):
                command = _with_path_from(view, target, command, project)
    still_named = files_run_by(command, project)
    for path in changed:
        # A worktree has a pin for its own script and for the main checkout's, and the command names one of them.
        if path in still_named or (path not in named and os.path.basename(path) not in names):
            raise _cannot_run(path, pins, project, "the command names it in a way that cannot lead to its copy")
    return command


def _with_module_from(view: str, path: str, command: str) -> str:
    """Redirect `python -m NAME`, which looks for the module in its working folder."""

    def replace(match: re.Match[str]) -> str:
        stem = "/" + match[1].replace(".", "/")
        for ending in (f"{stem}.py", f"{stem}/__main__.py"):
            if path.endswith(ending):
                return "-c " + shlex.quote(_RUN_MODULE.format(view + path.removesuffix(ending), match[1]))
        return match[0]

    return re.sub(r"(?<=\s)-m\s*([\w.]+)(?![^\s;&|<>)])", replace, command)


def _with_path_from(view: str, path: str, command: str, project: Project) -> str:
    """Try each word that ends in the path's last name. Keep a change that only moves scripts to the view."""
    for word in dict.fromkeys(_words_ending_in(os.path.basename(path), command)):
        before = files_run_by(command, project)
        for spelling in _spellings(view + path):
            tried = _replaced(command, word, spelling)
            after = files_run_by(tried, project)
            pairs = zip(before, after, strict=False)
            if after != before and len(after) == len(before) and all(new in (old, view + old) for old, new in pairs):
                command = tried
                break
    return command


def _spellings(path: str) -> Collection[str]:
    """The path as a word of the command, and of a command that is in single or in double quotes, as after `sh -c`."""
    word = "".join(part if part in ("*", "") else shlex.quote(part) for part in re.split(r"(\*)", path))
    return dict.fromkeys((word, word.replace("'", "'\\''"), re.sub(r'(["$`\\])', r"\\\1", word)))


def _words_ending_in(name: str, text: str) -> Iterator[str]:
    for word in _WORD.findall(text):
        if re.sub(r"""['"\\]""", "", word).rstrip("/").endswith(name):
            yield word
        # What is in quotes or in a substitution may be a command of its own.
        for part in _QUOTED.findall(word):
            yield from _words_ending_in(name, part.removeprefix("$")[1:-1])


def _replaced(text: str, word: str, spelling: str) -> str:
    """Every use of the word is replaced, so that `[ -x guard.sh ] && ./guard.sh` tests what it runs."""

    def in_word(match: re.Match[str]) -> str:
        if match[0].removeprefix("./") == word.removeprefix("./"):
            return spelling
        return _QUOTED.sub(in_quotes, match[0])

    def in_quotes(match: re.Match[str]) -> str:
        start = 2 if match[0][0] == "$" else 1
        return match[0][:start] + _replaced(match[0][start:-1], word, spelling) + match[0][-1]

    return _WORD.sub(in_word, text)
