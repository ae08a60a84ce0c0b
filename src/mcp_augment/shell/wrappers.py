"""Finds the commands that a step starts: those of a wrapper such as `sudo`, of an interpreter, or of `xargs`."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from mcp_augment.programs.applescript import read_applescript
from mcp_augment.programs.entries import Interpreter, Wrapper
from mcp_augment.programs.loading import catalogue
from mcp_augment.programs.matching import entry_for, find_subcommand
from mcp_augment.shell import syntax
from mcp_augment.shell.dialect import BASH, ZSH, Dialect
from mcp_augment.shell.inline import read_inline
from mcp_augment.shell.options import Options, leading_options, read_options
from mcp_augment.shell.outputs import Outputs
from mcp_augment.shell.powershell import starting
from mcp_augment.shell.powershell.reader import read_powershell
from mcp_augment.shell.search import read_fd, read_find
from mcp_augment.shell.step import ScriptText, Step
from mcp_augment.shell.unknowns import Unknowns, is_known
from mcp_augment.shell.words import ParseBudget
from mcp_augment.shell.zsh.options import started_with

_STDIN_NAMES = ("-", "/dev/stdin", "/dev/fd/0")
_PLACEHOLDER = r"\{\d?[./]{0,2}\}"


class WrappedCommand(NamedTuple):
    """Something that a step starts: `argv`, or shell text with `argv` as its `$0`, `$1` and so on."""

    argv: Sequence[str] = ()
    script: str | None = None
    chdir: str | None = None
    env: Mapping[str, str] = {}
    remote: bool = False
    same_shell: bool = False
    keeps_stdin: bool = True
    place: ScriptText | None = None
    is_conditional: bool = False
    tree: syntax.Sequence | None = None
    """In place of `script`: what code in another language comes to."""
    dialect: Dialect = BASH
    """Of the new shell that reads `script`."""


def dialect_of(step: Step, script: str, path: str = "") -> Dialect:
    """The shell that reads a script: the one that the step starts, else the one in its first line or its name."""
    shell = step if entry_for(step.program).interpreter else step.parent if step.parent and step.parent.script else None
    if shell:
        return started_with(shell.arguments, shell.dialect) if shell.program == "zsh" else BASH
    if script.startswith("#!"):
        named = re.search(r"\bzsh\b(.*)", script.partition("\n")[0])
        return started_with(named[1].split(), BASH) if named else BASH
    return ZSH if path.endswith(".zsh") else BASH


class Unwrapper:
    def __init__(self, unknowns: Unknowns, outputs: Outputs, budget: ParseBudget) -> None:
        self._budget = budget
        self._unknowns = unknowns
        self._outputs = outputs

    def launches(self, step: Step) -> list[WrappedCommand]:
        """What the step starts. This also fills in its `code`, `script` and `only_wraps`."""
        launches = self._find_launches(step)
        runs_other_code = step.code and not any(launch.script is step.code for launch in launches)
        step.only_wraps = bool(launches) and not runs_other_code and step.program not in ("find", "fd", "git")
        return launches

    def _find_launches(self, step: Step) -> list[WrappedCommand]:
        if special := _SPECIAL.get(step.program):
            return special(self, step)
        if len(step.argv) > 1 and len(step.argv[0]) == 1 and not is_known(step.argv[0]):
            # In `$SUDO rm ...`, the unknown first word may be empty or a wrapper, so the rest is judged as a command.
            return [WrappedCommand(step.arguments)]
        entry = entry_for(step.program)
        if found := _wrapped_commands(step) or (entry.runs_packages and _package_commands(step)):
            return found
        if entry.interpreter:
            return self._interpreted(step, entry.interpreter)
        return self._script_written_earlier(step)

    def _script_written_earlier(self, step: Step) -> list[WrappedCommand]:
        """What `./run.sh` starts, if an earlier step of the same command wrote that file."""
        if not step.argv or "/" not in step.argv[0] or not (text := self._outputs.contents(step.argv[0], step.cwd)):
            return []
        if starting.is_script(step.argv[0]):
            return self._code(step, "powershell", text, step.argv)
        first_line = text.partition("\n")[0]
        named = (entry.interpreter for name, entry in catalogue().entries.items() if name in first_line)
        language = next((interpreter.language for interpreter in named if interpreter), "shell")
        is_script = is_known(first_line) or step.argv[0].endswith(".sh")
        return self._code(step, language, text, step.argv) if is_script else []

    def _interpreted(self, step: Step, interpreter: Interpreter) -> list[WrappedCommand]:
        arguments, language = step.arguments, interpreter.language
        if language == "shell":
            arguments = tuple(map(_as_ordinary_option, arguments))
        options = leading_options(step.program, arguments)
        operands = options.operands
        if language == "python" and (module := options.value("-m")):
            after = next(i for i, word in enumerate(arguments) if word.endswith(module)) + 1
            step.script = module.replace(".", "/") + ".py"
            return [WrappedCommand((module, *arguments[after:]))]
        if options.has(interpreter.nothing_with):
            return []
        if language == "shell" and options.has("-c --command"):
            return self._code(step, language, operands[0], operands[1:]) if operands else []
        if code := options.values(interpreter.code):
            return self._code(step, language, "\n".join(code), ["-c", *operands])
        if language == "shell" and options.has("-s"):
            operands = ["-", *operands]
        if not operands or operands[0] in _STDIN_NAMES:
            return [each._replace(keeps_stdin=False) for each in self._code(step, language, step.stdin, operands)]
        step.script = operands[0]
        text = self._outputs.contents(operands[0], step.cwd)
        return [WrappedCommand(operands)] if text is None else self._code(step, language, text, operands)

    def _code(self, step: Step, language: str, code: str, argv: Sequence[str]) -> list[WrappedCommand]:
        step.code = code
        if language == "shell":
            return [WrappedCommand(argv, code, dialect=dialect_of(step, code, step.argv[0]))]
        if language == "powershell":
            return [WrappedCommand(tree=read_powershell(code, self._budget))] if code else []
        found = read_inline(language, code, argv, self._unknowns, self._outputs.home)
        return [WrappedCommand(script=each) if isinstance(each, str) else WrappedCommand(each) for _, each in found]

    def _pwsh(self, step: Step) -> list[WrappedCommand]:
        code, file, folder = starting.read_start(step.arguments)
        if file:
            step.script = file[0]
            if (code := self._outputs.contents(file[0], step.cwd)) is None:
                return [WrappedCommand(file, chdir=folder)]
        launches = self._code(step, "powershell", step.stdin if code is None else code, ())
        return [each._replace(chdir=folder, keeps_stdin=code is not None) for each in launches]

    def _eval(self, step: Step) -> list[WrappedCommand]:
        step.code = " ".join(step.arguments[step.arguments[:1] == ("--",) :])
        return [WrappedCommand(script=step.code, same_shell=True)]

    def _source(self, step: Step) -> list[WrappedCommand]:
        step.script = step.arguments[0] if step.arguments else ""
        text = step.stdin if step.script in _STDIN_NAMES else self._outputs.contents(step.script, step.cwd)
        step.code = text or ""
        return [WrappedCommand(script=text, same_shell=True, keeps_stdin=False)] if text else []

    def _awk(self, step: Step) -> list[WrappedCommand]:
        options = leading_options("awk", step.arguments)
        step.script = options.value("-f --file") or ""
        code = options.values("-e --source") or ([] if step.script else options.operands[:1])
        return self._code(step, "awk", "\n".join(code), ())

    def _osascript(self, step: Step) -> list[WrappedCommand]:
        options = leading_options("osascript", step.arguments)
        code, argv = "\n".join(options.values("-e")), options.operands
        if not code:
            file, *argv = argv or ["-"]
            code = step.stdin if file in _STDIN_NAMES else self._outputs.contents(file, step.cwd) or ""
        if (options.value("-l") or "").lower() == "javascript":
            # To the reader of JavaScript, this method is the same as Node's.
            return self._code(step, "javascript", code.replace(".doShellScript(", ".execSync("), ())
        step.code, unknown = code, self._unknowns.new("(a value in the script)")
        return [WrappedCommand(each) for each in read_applescript(code, argv, unknown, self._outputs.home)]

    def _deno(self, step: Step) -> list[WrappedCommand]:
        verb, *operands = read_options(step.arguments).operands or [""]
        if verb == "run" and operands:
            step.script = operands[0]
            return self._code(step, "javascript", step.stdin, ()) if step.script == "-" else []
        return self._code(step, "javascript", operands[0], ()) if verb == "eval" and operands else []

    def _find(self, step: Step) -> list[WrappedCommand]:
        launches = []
        for search in (read_find if step.program == "find" else read_fd)(step.arguments, step.cwd):
            if search.action.name.startswith(("-exec", "-ok")) and search.action.arguments:
                found = self._unknowns.new("{}", (step,), search=search)
                argv = [re.sub(_PLACEHOLDER, found, word) for word in search.action.arguments]
                beside = self._unknowns.new("(the folder of {})") if search.action.name.endswith("dir") else None
                launches.append(WrappedCommand(argv, chdir=beside))
        return launches

    def _items(self, step: Step, list_file: str | None) -> str:
        text = self._outputs.contents(list_file, step.cwd) if list_file else step.stdin
        return text or self._unknowns.new("(its input)")

    def _xargs(self, step: Step) -> list[WrappedCommand]:
        arguments = [re.sub(r"^(-i|--replace)$", "-I{}", word) for word in step.arguments]
        options = read_options(arguments, entry_for("xargs").value_options + " -i", operands_before_rest=0)
        command, items = options.operands or ["echo"], self._items(step, options.value("-a --arg-file"))
        if placeholder := options.value("-I -J -i --replace"):
            lines = [line.strip() for line in items.splitlines() if line.strip()]
            commands = ([word.replace(placeholder, line) for word in command] for line in lines)
            return [WrappedCommand(argv, keeps_stdin=False) for argv in commands]
        return [WrappedCommand([*command, *(item.strip("'\"") for item in items.split())], keeps_stdin=False)]

    def _parallel(self, step: Step) -> list[WrappedCommand]:
        options = leading_options("parallel", step.arguments)
        if options.has("--dry-run --dryrun"):
            return []
        words = options.operands
        cut = next((i for i, word in enumerate(words) if word.startswith(":::")), len(words))
        items = [word for word in words[cut:] if not word.startswith(":::")]
        if "::::" in words or not items:
            items = self._items(step, items[-1] if items else options.value("-a --arg-file")).splitlines()
        if not cut:
            return [WrappedCommand(script=item, keeps_stdin=False) for item in items]
        script, placeholder = " ".join(words[:cut]), re.escape(options.value("-I") or "") or _PLACEHOLDER
        script, count = re.subn(placeholder, '"$1"', script)
        return [WrappedCommand(("parallel", item), script + ' "$1"' * (not count), keeps_stdin=False) for item in items]

    def _git(self, step: Step) -> list[WrappedCommand]:
        options = leading_options("git", step.arguments)
        verb, *rest = options.operands or [""]
        folders = options.values("-C")
        chdir = os.path.join(*folders) if folders else None
        for setting in options.values("-c"):
            name, _, expansion = setting.partition("=")
            if name.lower() == f"alias.{verb}":
                script = expansion[1:] if expansion.startswith("!") else f"git {expansion}"
                step.code = script
                return [WrappedCommand(("git", *rest), script + ' "$@"', chdir)]
        return _wrapped_commands(step)


def _as_ordinary_option(word: str) -> str:
    """For a shell's `+x` and the like, an option that takes as many words."""
    return "-o" if word in ("+o", "--emulate") else "-e" if re.fullmatch(r"\+\w+", word) else word


def _wrapped_commands(step: Step) -> list[WrappedCommand]:
    """What a step starts according to the `runs` table of its entry."""
    _, entry, arguments = find_subcommand(step.program, step.arguments)
    if not (wrapper := entry.runs):
        return []
    rest_from = None if wrapper.form in ("none", "each") else wrapper.skip
    options = read_options(arguments, entry.value_options, operands_before_rest=rest_from, one_dash=entry.single_dash)
    if options.has(wrapper.nothing_with):
        return []
    command, env = _command_and_environment(wrapper, options)
    base = WrappedCommand(chdir=options.value(wrapper.chdir), env=env, remote=wrapper.remote)
    scripts = options.values(wrapper.script)
    if wrapper.form == "each":
        scripts += command
    elif command and (wrapper.form == "joined" or (scripts and step.program == "env")):
        # `env -S` appends its operands to the script. Enter and C-m are the keys that end a line for `tmux send-keys`.
        scripts = [" ".join(scripts + [word for word in command if word not in ("Enter", "C-m")])]
    elif command and not scripts:
        return [base._replace(argv=command, same_shell=wrapper.same_shell)]
    elif not scripts and step.stdin and wrapper.script_on_stdin:
        scripts, step.code, base = [step.stdin], step.stdin, base._replace(keeps_stdin=False)
    return [base._replace(script=script) for script in scripts]


def _command_and_environment(wrapper: Wrapper, options: Options) -> tuple[list[str], dict[str, str]]:
    """The words of the wrapped command, and the variables that the wrapper sets for it."""
    command = options.operands[wrapper.skip :] if wrapper.form != "none" else []
    settings = options.values(wrapper.env)
    if wrapper.after_separator and "--" in command:
        command = command[command.index("--") + 1 :]
    while wrapper.form == "argv" and command and (re.match(r"\w+=", command[0]) or command[0] == "-"):
        settings.append(command.pop(0))
    return command, {name: value for name, equals, value in (each.partition("=") for each in settings) if equals}


def _package_commands(step: Step) -> list[WrappedCommand]:
    """The installed program in `yarn NAME`. Only those marked `from_package` count, since `pnpm rm` is not `rm`."""
    command = leading_options(step.program, step.arguments).operands
    if command[:1] in (["create"], ["init"]) and (rest := [word for word in command[1:] if word not in ("--", "-y")]):
        return [WrappedCommand((f"create-{rest[0].lstrip('@').partition('/')[0]}", *rest[1:]))] * (rest[0][0] != "-")
    if step.program == "npm":
        return []
    if command[:1] == ["workspace"]:
        return [WrappedCommand((step.program, *command[2:]))]
    command = command[command[:1] == ["run"] :]
    return [WrappedCommand(command)] if command and entry_for(command[0]).from_package else []


_SPECIAL: dict[str, Callable[[Unwrapper, Step], list[WrappedCommand]]] = {
    "eval": Unwrapper._eval,
    **dict.fromkeys(("source", "."), Unwrapper._source),
    "awk": Unwrapper._awk,
    "osascript": Unwrapper._osascript,
    "deno": Unwrapper._deno,
    "pwsh": Unwrapper._pwsh,
    **dict.fromkeys(("find", "fd"), Unwrapper._find),
    "xargs": Unwrapper._xargs,
    "parallel": Unwrapper._parallel,
    "git": Unwrapper._git,
}
