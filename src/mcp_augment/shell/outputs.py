"""What a step prints, where that can be told without running it."""

import binascii
import os
import re
from collections.abc import Callable, Mapping
from itertools import takewhile

from mcp_augment.core import normalise
from mcp_augment.git.queries import find_top
from mcp_augment.shell.options import names, read_options
from mcp_augment.shell.search import Search, Term, read_fd, read_find
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import Unknowns, is_known, locate
from mcp_augment.shell.words import unescape

_SILENT = names("cd pushd popd export local declare set unset shift read true false : test [ exit return mkdir trap")
_PRINT_NAMES = names("date whoami id uname hostname uuidgen seq nproc arch")
_LINE_FILTERS = names("sort uniq head tail tac shuf")
_WORK_PER_PATH = 50
_PRINTF_SLOT = r"(%[-+ #0-9.*]{0,9}[a-zA-Z%])"


class Outputs:
    """Predicts output, and remembers the files and folders that the command itself makes."""

    def __init__(self, unknowns: Unknowns, env: Mapping[str, str], spend: Callable[[int], None]) -> None:
        self._unknowns = unknowns
        self._spend = spend
        self._temp_count = 0
        self._extended: set[str] = set()
        """Files on disk that the command appends to. Only the appended part of their contents is known."""
        self._temp_folder = env.get("TMPDIR") or "/tmp"
        self.home = env["HOME"]
        self.files: dict[str, str] = {}
        self.made_folders: set[str] = set()

    def contents(self, path: str, cwd: str) -> str | None:
        text = self.files.get(normalise(locate(path, cwd))) if self.files else None
        self._spend(_WORK_PER_PATH + len(text or ""))
        return text

    def record(self, path: str, cwd: str, text: str, *, appends: bool = False) -> None:
        before = (self.contents(path, cwd) or "") if appends else ""
        self._spend(_WORK_PER_PATH + len(cwd) + len(text))
        path = normalise(locate(path, cwd))
        if not appends:
            self._extended.discard(path)
        elif path not in self.files and os.path.isfile(path):
            self._extended.add(path)
        self.files[path] = before + text

    def record_written_files(self, step: Step) -> None:
        """Note what a program saves or changes, in case a later step runs it."""
        if step.program == "tee":
            options = read_options(step.arguments)
            for path in options.operands:
                self.record(path, step.cwd, step.stdin, appends=options.has("-a --append"))
        elif step.program in ("cp", "mv") and self.files:
            operands = read_options(step.arguments).operands
            if len(operands) == 2 and (step.file_input or self.contents(operands[1], step.cwd) is not None):
                copied = self.contents(operands[0], step.cwd)
                self.record(operands[1], step.cwd, copied or self._unknowns.new("(a file)", (step,)))
        elif step.program in ("sed", "perl") and step.file_input and read_options(step.arguments).has("-i --in-place"):
            for path in step.arguments:
                if self.contents(path, step.cwd) is not None:
                    self.record(path, step.cwd, self._unknowns.new("(an edit)", (step,)), appends=True)
        elif step.program in ("curl", "wget"):
            for path in _download_targets(step):
                self.record(path, step.cwd, self._unknowns.new("(a download)", (step,)))

    def of(self, step: Step) -> str:
        """The step's output, with unknowns for what cannot be told."""
        if step.program in _SILENT or not step.program:
            return ""
        if (predict := _PREDICTORS.get(step.program)) and (known := predict(self, step)) is not None:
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
        flags = list(takewhile(lambda word: re.fullmatch(r"-[neE]+", word), step.arguments))
        text, letters = " ".join(step.arguments[len(flags) :]), "".join(flags)
        if letters.rfind("e") > letters.rfind("E"):
            text = self._unescape(text, leading_zero=True)
        return text if "n" in letters else text + "\n"

    def _unescape(self, text: str, *, leading_zero: bool = False) -> str:
        """Replace escapes, with a newline for each NUL. In `echo -e` and `%b`, an octal one has a leading zero."""
        self._spend(20 * text.count("\\"))
        if leading_zero:
            text = re.sub(r"\\0([0-7]{3})", r"\\\1", text)
        return unescape(text).replace("\0", "\n")

    def _printf(self, step: Step) -> str:
        template, *values = step.arguments[step.arguments[:1] == ("--",) :] or ("",)
        pieces = re.split(_PRINTF_SLOT, template)
        slots = sum(piece != "%%" for piece in pieces[1::2])
        remaining, printed = iter(values), []
        for _ in range(0, len(values), slots) if slots and values else range(1):
            self._spend(len(template) + 10 * len(pieces))
            for index, piece in enumerate(pieces):
                if index % 2 == 0:
                    printed.append(self._unescape(piece))
                else:
                    printed.append("%" if piece == "%%" else self._format(piece, next(remaining, "")))
        return "".join(printed)

    def _format(self, slot: str, value: str) -> str:
        if slot == "%s" or (slot in ("%d", "%i") and value.isdigit() and value[0] != "0"):
            return value
        if slot == "%b":
            return self._unescape(value, leading_zero=True)
        if slot == "%q":
            return "'" + value.replace("'", "'\\''") + "'"
        return self._unknowns.made_from("$(printf ...)", value, is_name=slot[-1] not in "sbqc")

    def _cat(self, step: Step) -> str | None:
        options = read_options(step.arguments)
        operands = options.operands or ["-"]
        self._spend(len(step.stdin) * operands.count("-"))
        texts = [step.stdin if operand == "-" else self.contents(operand, step.cwd) for operand in operands]
        if None in texts or options.flags:
            return None
        is_partial = any(normalise(locate(operand, step.cwd)) in self._extended for operand in operands)
        start = self._unknowns.new("$(cat ...)", (step,)) + "\n" if is_partial else ""
        return start + "".join(filter(None, texts))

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
        temp_folder = step.env.get("TMPDIR") or self._temp_folder
        folder = options.value("-p --tmpdir") or (temp_folder if in_temp else "")
        template = options.operands[0] if options.operands else "tmp.XXXXXXXXXX"
        # Each call gives a different name.
        self._temp_count += 1
        name = template + str(self._temp_count) * (self._temp_count > 1) + (options.value("--suffix") or "")
        path = locate(name, folder)
        self.made_folders.add(normalise(locate(path, step.cwd)))
        return path + "\n"

    def _path_tool(self, step: Step) -> str | None:
        options = read_options(step.arguments)
        operands, resolves = options.operands, step.program in ("realpath", "readlink")
        understood = {"-f", "-e", "-m"} if resolves else set()
        flags = {flag for flag, _ in options.flags}
        follows_one_link = step.program == "readlink" and not flags
        if len(operands) != 1 or not is_known(operands[0]) or follows_one_link or not flags <= understood:
            return self._unknowns.new(f"$({step.program} ...)", (step,), is_name=step.program == "basename") + "\n"
        if resolves:
            return normalise(locate(operands[0], step.cwd)) + "\n"
        folder, name = os.path.split(operands[0].rstrip("/") or operands[0][:1])
        return (name or folder if step.program == "basename" else folder or ".") + "\n"

    def _which(self, step: Step) -> str | None:
        operands = read_options(step.arguments).operands
        return f"/usr/bin/{operands[0]}\n" if len(operands) == 1 else None

    def _git(self, step: Step) -> str | None:
        if step.arguments != ("rev-parse", "--show-toplevel") or step.remote or not is_known(step.cwd):
            return None
        top = find_top(step.cwd)
        return top and top + "\n"


def _download_targets(step: Step) -> list[str]:
    """The files that `curl` or `wget` saves."""
    naming = "-o --output" if step.program == "curl" else "-O --output-document"
    options = read_options(step.arguments, naming)
    paths = options.values(naming)
    if not paths and (step.program == "wget" or options.has("-O --remote-name")):
        return [operand.rpartition("/")[2] for operand in options.operands if "/" in operand]
    return paths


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
