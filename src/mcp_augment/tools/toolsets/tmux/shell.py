"""A terminal's bash: how it is started and handed a command, and the state that it reports at each prompt."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from itertools import islice
from typing import NamedTuple

from mcp_augment.system import process

ARGUMENTS = ("--noprofile", "--norc", "--noediting", "+H", "-i")
_BEGIN, _END = "\1begin\0", "\1end\0"
# Bash changes these by itself.
_VOLATILE = (
    r"BASH\w*|COMP_\w+|EPOCH\w+|HIST\w+|S?RANDOM|SECONDS|LINE(NO|S)|COLUMNS|FUNCNAME|"
    r"PIPESTATUS|GROUPS|DIRSTACK|SHELLOPTS|PS\d|PWD|_"
)
_UNFINISHED = r"unexpected EOF|unexpected end of file|delimited by end-of-file"


class Prompt(NamedTuple):
    """The shell as it waits for a command."""

    turn: int
    exit_code: int
    folder: str
    exported: frozenset[str]
    functions: Mapping[str, str]
    variables: Mapping[str, tuple[str, ...]]
    """The variables that have changed since the shell started. One that was unset has no items."""

    def prelude(self, command: str, is_secret: Callable[[str, str], bool]) -> str:
        """A script that defines the variables and functions from earlier commands that this command may use."""
        stable = ((name, items) for name, items in self.variables.items() if not re.fullmatch(_VOLATILE, name))
        known = {name: items for name, items in stable if not is_secret(name, " ".join(items))}
        lines = {name: self._setting(name, items) for name, items in known.items()}
        wanted = [name for name in known if name in self.exported or not known[name] or name in ("IFS", "CDPATH")]
        used: dict[str, str] = {}
        texts = [command, *(lines[name] for name in wanted)]
        for text in texts:
            plain = re.sub(r"""['"\\]""", "", text)
            for word in (*re.findall(r"\w+", text), *re.findall(r"[^\s;&|()<>`=]+", plain)):
                if word not in used:
                    used[word] = "".join(each.get(word, "") for each in (lines, self.functions))
                    texts.append(used[word])
        return "".join(filter(None, ({name: lines[name] for name in wanted} | used).values()))

    def _setting(self, name: str, items: tuple[str, ...]) -> str:
        if not items:
            return f"unset {name}\n"
        if len(items) > 1:
            return f"{name}=({shlex.join(items)})\n"
        return f"{'export ' * (name in self.exported and name != 'OLDPWD')}{name}={shlex.quote(items[0])}\n"


def read_prompt(report: bytes) -> Prompt | None:
    """The last thing that the shell reported, if it is whole."""
    _, begun, text = os.fsdecode(report).rpartition(_BEGIN)
    if not begun or not text.endswith(_END):
        return None
    try:
        turn, exit_code, folder, exported, functions, *rest = text.removesuffix(_END).split("\0")[:-1]
        fields = iter(rest)
        variables = {name: tuple(islice(fields, int(next(fields, "")))) for name in fields}
        bodies = {body.partition(" ")[0]: body for body in re.split(r"(?m)^(?=\S+ \(\) \n[{(])", functions)}
        own = {name: body for name, body in bodies.items() if name and not name.startswith("__mcp_")}
        return Prompt(int(turn), int(exit_code), folder, frozenset(exported.split()), own, variables)
    except ValueError:
        return None


def start_script(argv: Sequence[str], cwd: str, env: Mapping[str, str], pipe: str, report: str) -> bytes:
    """The script that tmux starts. A file keeps the environment out of `ps`, and out of tmux's own parsing."""
    names = [name for name in env if re.fullmatch(r"(?a)[^\W\d]\w*", name)]
    exports = "".join(f"export {name}={shlex.quote(env[name])}\n" for name in names)
    return os.fsencode(
        f"unset TMUX TMUX_PANE\ncd -P -- {shlex.quote(cwd)} || exit\n{exports}unset OLDPWD\nexport PS1=\n"
        f"exec {shlex.join(argv)} 198<&0 199>>{shlex.quote(report)} 0<>{shlex.quote(pipe)}\n"
    )


def _quoted(text: bytes) -> str:
    """A bash string with every byte escaped, so that it is one line and runs nothing if only a part arrives."""
    return "$'" + "".join(f"\\x{byte:02x}" for byte in text) + "'"


def first_line() -> bytes:
    return f"eval {_quoted(files(__package__).joinpath('startup.sh').read_bytes())}\n".encode()


def command_line(turn: int, command: str) -> bytes:
    taking = f"{{ __mcp_take {turn} {_quoted(command.encode())} && :; }} 2>/dev/null"
    return f'{taking}; builtin eval -- "$__mcp_command" <&198 198<&- 199>&-\n'.encode()


def is_unfinished(bash: str, command: str) -> bool:
    """Whether bash would wait for another line. With -n it only parses."""
    if (len(command) - len(command.rstrip("\\"))) % 2:
        return True
    done = process.run([bash, "-n"], cwd="/", env={"LC_ALL": "C"}, stdin=command.encode() + b"\n", timeout_seconds=10)
    return re.search(_UNFINISHED, done.stderr.text()) is not None
