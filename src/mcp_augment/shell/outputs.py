"""What a step prints, where that can be told without running it."""

import binascii
import os
import re
from collections.abc import Callable, Mapping

from mcp_augment.git import find_top
from mcp_augment.paths import normalise
from mcp_augment.shell.escapes import unescape
from mcp_augment.shell.options import names, read_options
from mcp_augment.shell.search import Search, Term, read_fd, read_find
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import Unknowns, is_known, locate

_SILENT = names("cd pushd popd export local declare set unset shift read true false : test [ exit return mkdir trap")
_PRINT_NAMES = names("date whoami id uname hostname uuidgen seq nproc arch")
_LINE_FILTERS = names("sort uniq head tail tac shuf")
_MAX_PRINTF_CHARACTERS = 1_000_000


class Outputs:
    """Predicts output, and remembers the files and folders that the command itself makes."""

    def __init__(self, unknowns: Unknowns, env: Mapping[str, str]) -> None:
        self._unknowns = unknowns
        self._temp_folder = env.get("TMPDIR") or "/tmp"
        self.home = env["HOME"]
        self.files: dict[str, str] = {}
        self.made_folders: set[str] = set()

    def contents(self, path: str, cwd: str) -> str | None:
        return self.files.get(normalise(locate(path, cwd))) if self.files else None

    def record(self, path: str, cwd: str, text: str, *, appends: bool = False) -> None:
        before = (self.contents(path, cwd) or "") if appends else ""
        self.files[normalise(locate(path, cwd))] = before + text

    def record_written_files(self, step: Step) -> None:
        """Note what `tee`, `curl` or `wget` saves, in case a later step runs it."""
        if step.program == "tee":
            options = read_options(step.arguments)
            for path in options.operands:
                self.record(path, step.cwd, step.stdin, appends=options.has("-a --append"))
        elif step.program in ("curl", "wget"):
            naming = "-o --output" if step.program == "curl" else "-O --output-document"
            options = read_options(step.arguments, naming)
            paths = options.values(naming)
            if not paths and (step.program == "wget" or options.has("-O --remote-name")):
                paths = [operand.rpartition("/")[2] for operand in options.operands if "/" in operand]
            for path in paths:
                self.record(path, step.cwd, self._unknowns.new("(a download)", (step,)))

    def of(self, step: Step) -> str:
        """The step's output, with unknowns for what cannot be told."""
        if step.program in _SILENT or not step.program:
            return ""
        predict = _PREDICTORS.get(step.program)
        known = predict(self, step) if predict else None
        if known is not None:
            return known
        is_name = step.program in _PRINT_NAMES
        search = None if step.remote else self._search(step)
        return self._unknowns.new(f"$({step.program} ...)", (step,), is_name=is_name, search=search) + "\n"

    def _search(self, step: Step) -> Search | None:
        program, arguments = step.program, step.arguments
        if program in ("find", "fd"):
            first, *others = (read_find if program == "find" else read_fd)(arguments, step.cwd)
            return first if not others and first.action.name in ("-print", "-print0") else None
        if program == "ls":
            operands = read_options(arguments).operands
            depth = ["-maxdepth", "0"] if operands else ["-mindepth", "1", "-maxdepth", "1", "!", "-name", ".*"]
            return read_find([*operands, *depth], step.cwd)[0].filtered(None)
        if program == "git" and arguments[:1] == ("ls-files",):
            return read_find(read_options(arguments[1:]).operands, step.cwd)[0].filtered(None)
        piped = self._unknowns.search_in(step.stdin)
        if program in ("grep", "rg"):
            options = read_options(arguments, "-e -f -m -g -t --include --exclude --exclude-dir")
            if options.has("-l -L --files-with-matches --files-without-match") and not piped:
                return read_find([*options.operands[1:], "-type", "f"], step.cwd)[0].filtered(None)
            if piped and len(options.operands) == 1 and {flag for flag, _ in options.flags} <= {"-E", "-v", "-z"}:
                test = Term("grep", options.operands)
                return piped.filtered(Term("not", terms=[test]) if options.has("-v") else test)
        return piped.filtered(None) if piped and program in _LINE_FILTERS else None

    def _echo(self, step: Step) -> str:
        words, flags = list(step.arguments), ""
        while words and re.fullmatch(r"-[neE]+", words[0]):
            flags += words.pop(0)
        text = " ".join(words)
        return (unescape(text) if "e" in flags else text) + ("" if "n" in flags else "\n")

    def _printf(self, step: Step) -> str | None:
        template, *values = step.arguments[step.arguments[:1] == ("--",) :] or ("",)
        pieces = re.split(r"%[-+ #0-9.]{0,9}[a-zA-Z]", unescape(template).replace("\0", "\n"))
        slots = len(pieces) - 1
        if len(template) * len(values) > _MAX_PRINTF_CHARACTERS:
            return None
        rounds = [values[i : i + slots] for i in range(0, len(values), slots)] if slots and values else [[]]
        return "".join(p + "".join(given[i : i + 1]) for given in rounds for i, p in enumerate(pieces))

    def _cat(self, step: Step) -> str | None:
        operands = read_options(step.arguments).operands or ["-"]
        texts = [step.stdin if operand == "-" else self.contents(operand, step.cwd) for operand in operands]
        return None if None in texts else "".join(filter(None, texts))

    def _base64(self, step: Step) -> str | None:
        if not (read_options(step.arguments).has("-d -D --decode") and step.stdin and step.stdin.isascii()):
            return None
        try:
            decoded = binascii.a2b_base64(step.stdin).decode()
        except ValueError:
            return None
        return decoded if is_known(decoded) else None

    def _mktemp(self, step: Step) -> str:
        options = read_options(step.arguments, "-p --suffix")
        in_temp = options.has("-t --tmpdir") or not options.operands
        folder = options.value("-p --tmpdir") or (self._temp_folder if in_temp else "")
        path = locate(options.operands[0] if options.operands else "tmp.XXXXXXXXXX", folder)
        self.made_folders.add(normalise(locate(path, step.cwd)))
        return path + "\n"

    def _path_tool(self, step: Step) -> str | None:
        operands = read_options(step.arguments).operands
        if len(operands) != 1 or not is_known(operands[0]):
            name_only = step.program == "basename"
            return self._unknowns.new(f"$({step.program} ...)", (step,), is_name=name_only) + "\n"
        if step.program in ("realpath", "readlink"):
            return locate(operands[0], step.cwd) + "\n"
        folder, name = os.path.split(operands[0].rstrip("/") or "/")
        return (name if step.program == "basename" else folder or ".") + "\n"

    def _which(self, step: Step) -> str | None:
        operands = read_options(step.arguments).operands
        return f"/usr/bin/{operands[0]}\n" if len(operands) == 1 else None

    def _git(self, step: Step) -> str | None:
        if step.arguments != ("rev-parse", "--show-toplevel") or step.remote or not is_known(step.cwd):
            return None
        top = find_top(step.cwd)
        return top and top + "\n"


_PREDICTORS: dict[str, Callable[[Outputs, Step], str | None]] = {
    "echo": Outputs._echo,
    "printf": Outputs._printf,
    "cat": Outputs._cat,
    "tee": lambda _, step: step.stdin,
    "pwd": lambda _, step: step.cwd + "\n",
    "base64": Outputs._base64,
    "mktemp": Outputs._mktemp,
    "git": Outputs._git,
    **dict.fromkeys(("which", "command"), Outputs._which),
    **dict.fromkeys(("dirname", "basename", "realpath", "readlink"), Outputs._path_tool),
}
