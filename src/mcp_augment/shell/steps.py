"""Flattens a command to the steps that it would run. Simple commands are handled here, compound ones in `flow`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext

from mcp_augment.core import ShellError, normalise
from mcp_augment.shell import syntax, variables
from mcp_augment.shell.builtins import Builtins
from mcp_augment.shell.dialect import BASH, Dialect
from mcp_augment.shell.expansion import Expansion
from mcp_augment.shell.flow import MAX_WORK, WORK_PER_NODE, ControlFlowWalker
from mcp_augment.shell.frames import Frame
from mcp_augment.shell.outputs import Outputs
from mcp_augment.shell.redirections import Redirections
from mcp_augment.shell.scope import Scope, ShellOutcome, Value
from mcp_augment.shell.step import Conditions, Step, Steps
from mcp_augment.shell.unknowns import Unknowns, blank_out, could_be_anywhere, is_known, locate
from mcp_augment.shell.words import MAX_TOKENS
from mcp_augment.shell.wrappers import Unwrapper, WrappedCommand
from mcp_augment.shell.zsh import builtins as zsh_builtins
from mcp_augment.shell.zsh import commands as zsh_commands
from mcp_augment.shell.zsh.expansion import ZshExpansion

MAX_STEPS = 10_000
_WORK_PER_CODE_TOKEN = 30
_JUMPS = ("break", "continue", "exit", "return")


def find_steps(
    command: str,
    cwd: str,
    env: Mapping[str, str],
    conditions: Conditions | None = None,
    *,
    dialect: Dialect = BASH,
    unknowns: Unknowns | None = None,
) -> Steps:
    """The steps of a command. If it cannot be read to its end, `problem` says why.

    `env` must hold `HOME`. If a step of another command runs this one, `conditions` are that step's.
    """
    walk = StepFinder(env, unknowns=unknowns)
    try:
        # The command may hold the characters that we use for unknowns. As `?`, they still match the same file name.
        walk.walk_command(blank_out(command, "?"), Scope((cwd,), dialect=dialect), conditions or Conditions())
    except ShellError as error:
        walk.steps.problem, walk.steps.has_syntax_error = str(error), False
    except RecursionError:
        walk.steps.problem, walk.steps.has_syntax_error = "it nests too deeply", False
    return walk.steps


class StepFinder(ControlFlowWalker):
    def __init__(self, env: Mapping[str, str], max_work: int = MAX_WORK, unknowns: Unknowns | None = None) -> None:
        super().__init__(env, max_work, unknowns)
        self._aliases: dict[str, str] = {}
        """Those that the command itself defines."""
        self._outputs = Outputs(self.unknowns, env, self.spend)
        self._builtins = Builtins(self.unknowns, self._outputs)
        self._unwrapper = Unwrapper(self.unknowns, self._outputs, self._budget)

    def substitute(self, part: syntax.Substitution, expansion: Expansion) -> str:
        # A failure inside a substitution does not stop the `&&` chain around it.
        conditions = self.frame.conditions._replace(chains=())
        frame = self.frame._replace(captured=part.kind != ">", forked=True, conditions=conditions)
        if part.kind == ">":
            frame = frame._replace(stdin=self.unknowns.made_from("(its input)", frame.stdin))
        scope = expansion.scope._replace(folders=(expansion.cwd,), exits_on_error=False)
        output = self.shell(part.body, scope, frame)
        if part.kind == "$":
            return output.rstrip("\n")
        path = f"/dev/fd/{63 + len(self._outputs.files)}"
        self._outputs.record(path, "/", output)
        return path

    def redirected(self, node: syntax.Redirected, expansion: Expansion, frame: Frame) -> ShellOutcome:
        redirections = Redirections(node, expansion, frame)
        step = self._add((), expansion.cwd, node.source, expansion.scope, frame)
        inner = redirections.connect(step, self._outputs, self.unknowns)
        return redirections.write_output(step, self.run(node.body, expansion.scope, inner), self._outputs)

    def simple(self, node: syntax.Simple, expansion: Expansion, frame: Frame) -> ShellOutcome:
        argv, typed = _words_of(node, expansion)
        declared = {each.name: _evaluate(each, expansion) for each in node.declared}
        argv = [*argv, *(f"{name}={' '.join(value)}" for name, value in declared.items())]
        redirections = Redirections(node, expansion, frame)
        before = expansion.scope
        own_env = {}
        for assignment in node.assignments:
            value = _evaluate(assignment, expansion)
            expansion.assign(assignment.name, value)
            own_env[assignment.name] = " ".join(value)
            if before.dialect.is_zsh and (tied := zsh_builtins.TIED_TO.get(assignment.name)):
                own_env[tied] = ":".join(value)
                expansion.assign(tied, (own_env[tied],))
        if argv:
            expansion.scope = before
        step = self._add(argv, expansion.cwd, node.source, before, frame)
        step.typed = typed
        step.env = _exported(expansion) | own_env | {name: " ".join(value) for name, value in declared.items()}
        inner = redirections.connect(step, self._outputs, self.unknowns)
        self._follow_alias(step, node, expansion, inner)
        if argv and (function := before.functions.get(argv[0])):
            outcome = self._call_function(function, step, before, own_env, inner)
        elif declared:
            outcome = variables.declare(step, expansion, declared)
        else:
            outcome = self._start(step, expansion, own_env, inner)
        return redirections.write_output(step, outcome, self._outputs)

    def _follow_alias(self, step: Step, node: syntax.Simple, expansion: Expansion, frame: Frame) -> None:
        """Walk the text of an alias that the parser has left alone. The step is judged as it was written, too."""
        if step.program == "alias":
            self._aliases |= {name: text for name, _, text in (word.partition("=") for word in step.arguments) if text}
        name = (step.typed or step.argv or ("",))[0]
        text = self._aliases.get(name) or step.dialect.definitions.replacements.get(name)
        if not text or not node.words or node.words[0] != [syntax.Literal(name, False)]:
            return
        if not any((each.typed or each.argv)[0] == name for each in step.wrappers()):
            launch = WrappedCommand(step.typed or step.argv, f'{text} "$@"', dialect=step.dialect)
            with self.depth:
                self._launch(launch, step, expansion, {}, frame)

    def _add(self, argv: Sequence[str], cwd: str, source: str, scope: Scope, frame: Frame) -> Step:
        if len(self.steps.all) >= MAX_STEPS:
            raise ShellError(f"it unfolds to more than {MAX_STEPS:,} steps")
        step = Step(argv, cwd, source)
        step.parent, step.remote, step.absent = frame.parent, frame.remote, scope.absent
        step.stdin, step.captured, step.conditions = frame.stdin, frame.captured, frame.conditions
        step.place, step.dialect = frame.place, scope.dialect
        self.spend(len(frame.stdin) + len(cwd) * len(argv))
        if self._outputs.files:
            contents = (self._outputs.contents(word.rpartition("@")[2], cwd) for word in step.arguments)
            step.file_input = "\n".join(filter(None, contents))
        self.steps.all.append(step)
        return step

    def _call_function(
        self, function: syntax.Function, step: Step, scope: Scope, own_env: Mapping[str, str], frame: Frame
    ) -> ShellOutcome:
        step.program = ""
        if function in frame.calling:
            step.forks_itself = frame.forked
            # One level of recursion shows what a function does with the arguments that it gives itself.
            if not step.arguments or frame.calling.count(function) > 1:
                return ShellOutcome(scope, scope)
        shadowed = {name: scope.possible(name) for name in ("@", *own_env)}
        entered = scope.exporting(own_env).assign("@", step.arguments)._replace(shadowed=shadowed)
        self.called.add(function)
        # A function goes on after one of its commands fails, even if it was called in an `&&` chain.
        conditions = frame.conditions._replace(chains=())
        frame = frame._replace(calling=(*frame.calling, function), forked=False, conditions=conditions)
        frame = frame._replace(place=self.places.get(function))
        ok, failed, output = self.run_until_return(function.body, entered, frame)

        def leave(inner: Scope | None) -> Scope | None:
            if inner is None:
                return None
            local = inner.shadowed or {}
            exported = inner.exported.difference(local) | scope.exported.intersection(local)
            return inner.assign_all(local)._replace(shadowed=scope.shadowed, exported=exported)

        left = leave(ok)
        return ShellOutcome(left, left if failed is ok else leave(failed), output)

    def _start(self, step: Step, expansion: Expansion, own_env: Mapping[str, str], frame: Frame) -> ShellOutcome:
        scope = expansion.scope
        if self._jump(step, scope):
            return ShellOutcome(None, None)
        if changed := self._builtins.apply(step, expansion):
            return changed
        self._outputs.record_written_files(step)
        launches = self.launches(step)
        if zsh_commands.passes_over_builtins(step, expansion):
            launches = [launch._replace(same_shell=False) for launch in launches]
        with self.depth if launches else nullcontext():
            outcomes = [self._launch(launch, step, expansion, own_env, frame) for launch in launches]
        outcome = outcomes[0] if outcomes and launches[0].same_shell else None
        if outcome is None:
            output = "".join(each.output for each in outcomes)
            if frame.captured and not step.only_wraps:
                output += step.stdin if step.redirects and not step.argv else self._outputs.of(step)
            outcome = ShellOutcome(scope, scope, output)
        was_read = bool(launches) and launches[0].place is not None
        if not was_read and _runs_unseen_code_here(step) and (after := self.join(outcome.ok, outcome.failed)):
            after = variables.after_unseen_code(after, self._outputs.made_folders)
            return ShellOutcome(after, after, outcome.output)
        return outcome

    def _jump(self, step: Step, scope: Scope) -> bool:
        """If the step is `break`, `continue`, `exit` or `return`, record its scope and return True."""
        name = step.argv[0] if step.argv else ""
        if name in ("break", "continue"):
            self.jumps.breaks.append((1 if step.arguments in ((), ("1",)) else MAX_STEPS, scope))
        elif name in ("exit", "return"):
            (self.jumps.exits if name == "exit" else self.jumps.returns).append(scope)
        return name in _JUMPS

    def launches(self, step: Step) -> list[WrappedCommand]:
        if step.program in ("xargs", "parallel"):
            # Each item may get a copy of the command, and each placeholder a copy of the item.
            items = len(step.stdin) + len(step.file_input) + len(step.arguments)
            self.spend(items * (1 + sum(map(len, step.arguments))))
        launches = self._unwrapper.launches(step)
        self.spend(len(step.code) + _WORK_PER_CODE_TOKEN * min(len(step.code), MAX_TOKENS))
        return launches

    def walk_launches(self, step: Step, launches: Sequence[WrappedCommand]) -> None:
        """Walk what a step starts, without listing that step."""
        expansion = self.expansion_in(Scope((step.cwd,), dialect=step.dialect), self._env, step.cwd)
        for launch in launches:
            self._launch(launch, step, expansion, step.env, Frame(captured=step.captured))

    def _launch(
        self, launch: WrappedCommand, parent: Step, expansion: Expansion, own_env: Mapping[str, str], frame: Frame
    ) -> ShellOutcome:
        cwd = self.unknowns.new("(the remote folder)") if launch.remote else parent.cwd
        if launch.chdir:
            cwd = locate(launch.chdir, cwd)
            cwd = cwd if could_be_anywhere(cwd) else normalise(cwd)
        env = launch.env if launch.remote else {**parent.env, **launch.env}
        self.spend(WORK_PER_NODE + len(cwd) + sum(map(len, launch.argv)) + 10 * (len(launch.argv) + len(env)))
        remote = parent.program if launch.remote else frame.remote
        inner = frame._replace(stdin=frame.stdin if launch.keeps_stdin else "", parent=parent, remote=remote)
        inner = (inner.in_new_branch() if launch.is_conditional else inner)._replace(place=launch.place or frame.place)
        if not launch.same_shell:
            expansion = self.expansion_in(Scope((cwd,), absent=parent.absent, dialect=launch.dialect), {}, cwd)
            inner = inner._replace(tested=False)
        if launch.script is None and launch.tree is None:
            step = self._add(
                zsh_commands.as_in_bash(launch.argv, expansion), cwd, parent.source, expansion.scope, inner
            )
            step.env = env
            # `env exit` is no builtin, and cannot leave this shell.
            is_inert = step.program in _JUMPS and not launch.same_shell
            return ShellOutcome(None, None) if is_inert else self._start(step, expansion, own_env, inner)
        if launch.same_shell:
            return self._in_this_shell(launch.script or "", parent, expansion.scope, own_env, inner)
        arguments = {"@": (tuple(launch.argv[1:]),), "0": (tuple(launch.argv[:1]) or None,)}
        scope = expansion.scope.exporting(env).assign_all(arguments)
        scope = scope.assign("BASH_SOURCE", (launch.place.path,)) if launch.place else scope
        tree = launch.tree or self.parse(launch.script or "", scope.dialect)
        return ShellOutcome(None, None, self.shell(tree, scope, inner))

    def _in_this_shell(
        self, script: str, step: Step, scope: Scope, own_env: Mapping[str, str], frame: Frame
    ) -> ShellOutcome:
        """Walk the text given to `eval` or `source`."""
        is_eval = step.program == "eval"
        temporary = {name: scope.possible(name) for name in own_env}
        inner = scope.exporting(own_env)
        if not is_eval and frame.place and frame.place is not step.place:
            temporary["BASH_SOURCE"] = scope.possible("BASH_SOURCE")
            inner = inner.assign("BASH_SOURCE", (frame.place.path,))
        if not is_eval and scope.dialect.is_zsh:
            temporary["0"] = scope.possible("0")
            inner = inner.assign("0", (step.script,))
        if not is_eval and len(step.arguments) > 1:
            temporary["@"] = scope.possible("@")
            inner = inner.assign("@", step.arguments[1:])
        tree = self.parse(script, scope.dialect)
        ok, failed, output = (self.run if is_eval else self.run_until_return)(tree, inner, frame)
        if temporary:
            ok, failed = (end and end.assign_all(temporary) for end in (ok, failed))
        return ShellOutcome(ok, failed, output)


def _words_of(node: syntax.Simple, expansion: Expansion) -> tuple[Sequence[str], Sequence[str]]:
    """A command's arguments, and those that were typed if they differ."""
    in_zsh = expansion if isinstance(expansion, ZshExpansion) else None
    fields = zsh_commands.fields_of(node, in_zsh) if in_zsh else [expansion.fields(word) for word in node.words]
    written = [field for each in fields for field in each]
    argv = zsh_commands.command_of(node, written, in_zsh) if in_zsh else written
    if node.alias:
        return argv, [node.alias[0], *(field for each in fields[node.alias[1] :] for field in each)]
    return argv, () if list(argv) == written else written


def _evaluate(assignment: syntax.Assignment, expansion: Expansion) -> Value:
    if isinstance(expansion, ZshExpansion):
        return zsh_builtins.evaluate(assignment, expansion)
    return variables.evaluate(assignment, expansion)


def _exported(expansion: Expansion) -> dict[str, str]:
    """What the command has put in the environment. A variable that was there already needs no `export`."""
    scope = expansion.scope
    names = [name for name in scope.variables if name in scope.exported or name in expansion.env]
    return {name: value[0] for name in names if name != "OLDPWD" and (value := expansion.lookup(name))}


def _runs_unseen_code_here(step: Step) -> bool:
    """Whether `source` or `eval` runs code that cannot be read, and that may change this shell's variables."""
    if step.program in ("source", "."):
        # A Python environment's `activate` sets only its own variables, and is in a great many commands.
        return os.path.basename(step.script) != "activate" and not (step.code and is_known(step.code))
    return step.program == "eval" and any(len(word) == 1 and not is_known(word) for word in step.arguments[:1])
