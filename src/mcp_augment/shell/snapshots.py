"""Reads the aliases, functions and options in a shell snapshot: the script that Claude Code runs ahead of each command.

It is only searched for the lines that the shell itself printed. Nothing in it is run.
"""

import re

from mcp_augment.programs.matching import UNKNOWN_PROGRAM, entry_for
from mcp_augment.shell.dialect import Definitions
from mcp_augment.shell.unknowns import blank_out
from mcp_augment.shell.words import unescape
from mcp_augment.shell.zsh.options import FOLLOWED, setting_of

_QUOTED = r"\$'(?:[^'\\]|\\.)*+'|'[^']*+'|\\."
_ALIAS = rf"alias (?:-- )?(?P<alias>(?:{_QUOTED}|[^\s'\\])++)"
_OPTION = r"setopt (?P<option>\w+)"
# Zsh indents each line of a body, apart from those of a here-document or a quoted text.
_ZSH_FUNCTION = r"(?P<name>[^\s=()]++) \(\) \{(?:\n(?!\}$)[^\n]*+)*+\n\}"
_BASH_FUNCTION = r"eval \$'(?P<escaped>(?:[^'\\]|\\.)*+)'[^\n]*+"
_DEFINITION = re.compile(rf"(?m)^(?:{_ALIAS}|{_OPTION}|{_BASH_FUNCTION}|{_ZSH_FUNCTION})$")
_SAME_PROGRAM = r"(?:(?:nocorrect|noglob|command|sudo|\s)\s*)*+\\?(?:\S*/)?([^\s/]*)"


def only_definitions(snapshot: str) -> str:
    """A snapshot without the rest, such as its variables. Each definition stays on its line."""
    kept, end = [], 0
    for match in _DEFINITION.finditer(snapshot):
        kept += ["\n" * snapshot.count("\n", end, match.start()), match.group()]
        end = match.end()
    return "".join(kept) + "\n"


def read_snapshot(snapshot: str, path: str) -> tuple[Definitions, dict[str, bool]]:
    """What it defines, and the state that it gives to each zsh option that we follow."""
    snapshot = blank_out(snapshot, "?")
    aliases: dict[str, str] = {}
    replacements: dict[str, str] = {}
    functions: dict[str, tuple[int, str]] = {}
    options: dict[str, bool] = {}
    line, end = 1, 0
    for match in _DEFINITION.finditer(snapshot):
        line, end = line + snapshot.count("\n", end, match.start()), match.start()
        if match["alias"]:
            name, _, text = re.sub(_QUOTED, _unquoted, match["alias"]).partition("=")
            (replacements if _replaces_a_program(name, text) else aliases)[name] = text
        elif match["option"]:
            options.update([setting_of(match["option"])])
        else:
            text = match.group() if match["name"] else unescape(match["escaped"])
            functions[text.partition(" ")[0]] = (line, text)
    followed = {option: is_on for option, is_on in options.items() if option in FOLLOWED}
    return Definitions(path, aliases, replacements, functions), followed


def _unquoted(match: re.Match[str]) -> str:
    text = match.group()
    return text[1] if text[0] == "\\" else text[1:-1] if text[0] == "'" else unescape(text[2:-1])


def _replaces_a_program(name: str, text: str) -> bool:
    if entry_for(name) is UNKNOWN_PROGRAM or name == "sudo":
        return False
    program = re.match(_SAME_PROGRAM, text)
    return not program or program[1] != name or bool(re.search("[;&|\n]", text))
