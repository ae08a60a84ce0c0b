"""Reads the command line of `pwsh` and `powershell`, and says when a command holds PowerShell."""

import base64
import re
from collections.abc import Sequence
from typing import NamedTuple

from mcp_augment.shell.step import Steps
from mcp_augment.shell.unknowns import blank_out

_PARTLY_READ = (
    "Only the plain destructive forms of PowerShell are read, such as Remove-Item, and the rest runs unchecked."
)
# Each option with the shortest start that stands for it. Those left out take no value and change nothing here.
_OPTIONS = {
    "command": "c", "commandwithargs": "commandw", "cwa": "cwa", "encodedcommand": "e", "ec": "ec", "file": "f",
    "workingdirectory": "wo", "wd": "wd", "help": "h", "?": "?", "executionpolicy": "ex", "ep": "ep", "version": "v",
    "inputformat": "inp", "if": "if", "outputformat": "o", "of": "of", "windowstyle": "w", "settingsfile": "settings",
    "configurationname": "config", "configurationfile": "configurationf", "custompipename": "cus",
    "encodedarguments": "encodeda", "ea": "ea", "psconsolefile": "psc",
}  # fmt: skip


class Start(NamedTuple):
    """What PowerShell is told to run. With no code and no file, it runs its input."""

    code: str | None = None
    file: Sequence[str] = ()
    """The script, and then its arguments."""
    folder: str | None = None


def read_start(arguments: Sequence[str]) -> Start:
    folder, index = None, 0
    while index < len(arguments) and (written := re.fullmatch(r"(?:--?|/)([A-Za-z?]+)", arguments[index])):
        given = written[1].lower()
        option = next(
            (name for name, start in _OPTIONS.items() if name.startswith(given) and given.startswith(start)), ""
        )
        index += 2 if option else 1
        value = arguments[index - 1] if option and index <= len(arguments) else ""
        if option in ("command", "file"):
            return _running(arguments[index - 1 :], option == "file", folder)
        if option in ("commandwithargs", "cwa"):
            return Start(value, folder=folder)
        if option in ("encodedcommand", "ec"):
            return Start(_decoded(value), folder=folder)
        if option in ("help", "?"):
            return Start("")
        folder = value if option in ("workingdirectory", "wd") else folder
    # With no option, pwsh takes a file and Windows PowerShell takes a command. A command may name a file too.
    rest = arguments[index:]
    return _running(rest, bool(rest) and re.fullmatch(r"(?i)\S+\.ps1", rest[0]) is not None, folder)


def _running(words: Sequence[str], is_file: bool, folder: str | None) -> Start:
    if not words or words[0] == "-":
        return Start(folder=folder)
    if is_file:
        return Start(file=(words[0].replace("\\", "/"), *words[1:]), folder=folder)
    return Start(" ".join(words), folder=folder)


def _decoded(text: str) -> str:
    try:
        # The code may hold the characters that we use for unknowns.
        return blank_out(base64.b64decode(text).decode("utf-16-le", "replace"), "?")
    except ValueError:
        return ""


def is_script(path: str) -> bool:
    return path[-4:].lower() == ".ps1"


def notice_for(command: Steps) -> str:
    """What to tell a person of a command that holds PowerShell. For any other command, nothing."""
    return _PARTLY_READ if any(step.program == "pwsh" or is_script(step.program) for step in command.all) else ""
