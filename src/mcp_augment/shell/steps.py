"""Flattens a command's tree to the steps that it would run.

Every branch is walked, even one that looks dead, so a mistake about the flow cannot hide a step.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from mcp_augment.errors import ShellError
from mcp_augment.paths import normalise
from mcp_augment.shell import syntax
from mcp_augment.shell.builtins import Builtins, file_test
from mcp_augment.shell.expansion import Expansion
from mcp_augment.shell.outputs import Outputs
from mcp_augment.shell.parser import parse
from mcp_augment.shell.scope import Outcome, Scope, merge
from mcp_augment.shell.step import Redirect, Step, Steps
from mcp_augment.shell.unknowns import blank_out, could_be_anywhere, locate
from mcp_augment.shell.words import Budget
from mcp_augment.shell.wrappers import Launch, Unwrapper

MAX_STEPS = 10_000
MAX_DEPTH = 60
_MAX_WORK = 20_000_000
_WORK_PER_NODE = 200
_REMOTE_ENV = {"HOME": "/home/user"}
_SHOWN = ("/dev/stdout", "/dev/stderr", "/dev/tty", "1", "2")


def find_steps(command: str, cwd: str, env: Mapping[str, str]) -> Steps:
    """The steps of a command. If it cannot be read to its end, `problem` says why. `env` must hold `HOME`."""
    walk = _Walk(env)
    try:
        # A character that would pass for an unknown becomes a wildcard, which still matches the file that it names.
        walk.whole(blank_out(command, "?"), Scope((cwd,)))
    except ShellError as error:
        walk.steps.problem = str(error)
    except RecursionError:
        walk.steps.problem = "it nests too deeply"
    return walk.steps


class Frame(NamedTuple):
    """What a command inherits from those around it."""

    stdin: str = ""
    captured: bool = False
    parent: Step | None = None
    remote: str = ""
    calling: tuple[syntax.Node, ...] = ()
    forked: bool = False
    """A new process was started since the innermost function was entered."""


class _Walk:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.steps = Steps()
        self.unknowns = self.steps.unknowns
        self._env = env
        self._outputs = Outputs(self.unknowns, env)
        self._builtins = Builtins(self.unknowns, self._outputs)
        self._unwrapper = Unwrapper(self.unknowns, self._outputs)
        self._budget = Budget()
        self._work = 0
        self._depth = 0
        self._frame = Frame()
        self._uncalled: dict[syntax.Node, Scope] = {}
        self._called: set[syntax.Node] = set()
        self._early_exits: list[Scope] = []

    def whole(self, command: str, scope: Scope) -> None:
        self._shell(parse(command, self._budget), scope, Frame())
        # A function may be called in ways that cannot be followed, or by a later command in the same shell.
        while self._uncalled:
            body, defined_in = self._uncalled.popitem()
            if body not in self._called:
                self._called.add(body)
                self._run(body, defined_in.assign("@", None), Frame(calling=(body,)))

    def spend(self, characters: int) -> None:
        self._work += characters
        if self._work > _MAX_WORK or len(self.steps.all) > MAX_STEPS:
            raise ShellError(f"it unfolds to more than {MAX_STEPS:,} steps, or to too much text")

    def substitute(self, part: syntax.Substitution, expansion: Expansion) -> str:
        frame = self._frame._replace(captured=part.kind != ">", forked=True)
        if part.kind == ">":
            frame = frame._replace(stdin=self.unknowns.made_from("(its input)", frame.stdin))
        output = self._shell(part.body, expansion.scope._replace(folders=(expansion.cwd,), traps=()), frame)
        if part.kind == "$":
            return output.rstrip("\n")
        path = f"/dev/fd/{63 + len(self._outputs.files)}"
        self._outputs.record(path, "/", output)
        return path

    def _shell(self, body: syntax.Node, scope: Scope, frame: Frame) -> str:
        """Walk a shell process from start to exit, and give its output."""
        exits_before = len(self._early_exits)
        outcome = self._run(body, scope, frame)
        last = self._after(outcome, exits_before) or scope
        for trap in last.traps:
            self._run(parse(trap, self._budget), last._replace(traps=()), frame)
        return outcome.output

    def _after(self, outcome: Outcome, exits_before: int) -> Scope | None:
        """The scope after a body, counting the paths that left it by `break`, `return` and the like."""
        scope = merge(outcome.ok, outcome.failed)
        for early in self._early_exits[exits_before:]:
            self.spend(20 * len(early.variables))
            scope = merge(scope, early)
        return scope

    def _run(self, node: syntax.Node, scope: Scope, frame: Frame) -> Outcome:
        self.spend(_WORK_PER_NODE + 20 * len(scope.variables))
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ShellError(f"it nests more than {MAX_DEPTH} levels deep")
        outer, self._frame = self._frame, frame
        outcome = _WALKERS[type(node)](self, node, scope, frame)
        self._frame = outer
        self._depth -= 1
        return outcome

    def _each_way(self, scope: Scope, frame: Frame, walk: Callable[[Expansion], Outcome]) -> Outcome:
        """Walk something once for each folder that the shell may be in, and each value that its variables may have."""
        outcomes = []
        for cwd in scope.folders:
            here = scope if len(scope.folders) == 1 else scope._replace(folders=(cwd,))
            choice, choices = 0, 1
            while choice < choices:
                self.spend(_WORK_PER_NODE)
                expansion = Expansion(self, here, _REMOTE_ENV if frame.remote else self._env, cwd, choice)
                outcomes.append(walk(expansion))
                choice, choices = choice + 1, max(choices, expansion.choices)
        return self._either(outcomes)

    def _either(self, outcomes: Sequence[Outcome]) -> Outcome:
        if len(outcomes) == 1:
            return outcomes[0]
        ok = failed = None
        for outcome in outcomes:
            ok, failed = merge(ok, outcome.ok), merge(failed, outcome.failed)
        outputs = {outcome.output for outcome in outcomes} - {""}
        output = self.unknowns.made_from("(one of several)", "".join(outputs)) if len(outputs) > 1 else "".join(outputs)
        return Outcome(ok, failed, output)

    def _sequence(self, node: syntax.Sequence, scope: Scope, frame: Frame) -> Outcome:
        outcome, outputs = Outcome(scope, None), []
        for command in node.commands:
            outcome = self._run(command, scope, frame)
            outputs.append(outcome.output)
            if scope.exits_on_error and isinstance(command, syntax.Simple):
                outcome = Outcome(outcome.ok or outcome.failed, None)
            scope = merge(outcome.ok, outcome.failed) or scope
        return Outcome(outcome.ok, outcome.failed, "".join(outputs))

    def _and_or(self, node: syntax.AndOr, scope: Scope, frame: Frame) -> Outcome:
        ok, failed, output = self._run(node.first, scope, frame)
        for operator, command in node.rest:
            if operator == "&&":
                then = self._run(command, ok or failed or scope, frame)
                ok, failed, output = then.ok, merge(failed, then.failed), output + then.output
            else:
                otherwise = self._run(command, failed or ok or scope, frame)
                ok, failed, output = self._either([Outcome(ok, None, output), otherwise])
        return Outcome(ok, failed, output)

    def _pipeline(self, node: syntax.Pipeline, scope: Scope, frame: Frame) -> Outcome:
        if len(node.commands) == 1:
            ok, failed, output = self._run(node.commands[0], scope, frame)
            return Outcome(failed, ok, output)
        output = frame.stdin
        for command in node.commands:
            captured = frame.captured or command is not node.commands[-1]
            inner = frame._replace(stdin=output, captured=captured, forked=True)
            output = self._shell(command, scope._replace(traps=()) if scope.traps else scope, inner)
        return Outcome(scope, scope, output)

    def _subshell(self, node: syntax.Subshell, scope: Scope, frame: Frame) -> Outcome:
        inner = frame._replace(forked=True) if node.in_background else frame
        return Outcome(scope, scope, self._shell(node.body, scope._replace(traps=()), inner))

    def _if(self, node: syntax.If, scope: Scope, frame: Frame) -> Outcome:
        outcomes = []
        for condition, body in node.branches:
            tested = self._run(condition, scope, frame)
            outcomes.append(self._run(body, tested.ok or scope, frame))
            scope = tested.failed or scope
        outcomes.append(self._run(node.otherwise, scope, frame) if node.otherwise else Outcome(scope, None))
        return self._either(outcomes)

    def _while(self, node: syntax.While, scope: Scope, frame: Frame) -> Outcome:
        exits_before = len(self._early_exits)
        # The second round sees what the first changed, such as a `cd ..`.
        for _ in range(2):
            tested = self._run(node.condition, scope, frame)
            entered = merge(tested.ok, tested.failed) or scope
            outcome = self._run(node.body, entered, frame)
            scope = merge(entered, self._after(outcome, exits_before)) or entered
            if scope == entered:
                break
        return Outcome(scope, scope, outcome.output)

    def _for(self, node: syntax.For, scope: Scope, frame: Frame) -> Outcome:
        def loop(expansion: Expansion) -> Outcome:
            items = [field for word in node.words for field in expansion.fields(word)]
            current, outputs = expansion.scope, []
            for item in items or [self.unknowns.new("$" + node.name)]:
                exits_before = len(self._early_exits)
                outcome = self._run(node.body, current.assign(node.name, (item,)), frame)
                current = self._after(outcome, exits_before) or current
                outputs.append(outcome.output)
            return Outcome(current, current, "".join(outputs))

        return self._each_way(scope, frame, loop)

    def _case(self, node: syntax.Case, scope: Scope, frame: Frame) -> Outcome:
        self._test(syntax.Test([node.subject, *(word for words, _ in node.arms for word in words)]), scope, frame)
        return self._either([Outcome(scope, None), *(self._run(body, scope, frame) for _, body in node.arms)])

    def _test(self, node: syntax.Test, scope: Scope, frame: Frame) -> Outcome:
        return self._each_way(scope, frame, lambda e: file_test([e.text(w) for w in node.words], e.cwd, e.scope))

    def _function(self, node: syntax.Function, scope: Scope, frame: Frame) -> Outcome:
        scope = scope._replace(functions={**scope.functions, node.name: node.body})
        self.spend(20 * len(scope.functions))
        self._uncalled[node.body] = scope
        return Outcome(scope, None)

    def _redirected(self, node: syntax.Redirected, scope: Scope, frame: Frame) -> Outcome:
        def walk(expansion: Expansion) -> Outcome:
            step = self._add((), expansion.cwd, node.source, expansion.scope, frame)
            inner = self._redirect(step, node.redirections, expansion, frame)
            return self._deliver(step, self._run(node.body, expansion.scope, inner))

        return self._each_way(scope, frame, walk)

    def _simple(self, node: syntax.Simple, scope: Scope, frame: Frame) -> Outcome:
        def walk(expansion: Expansion) -> Outcome:
            argv = [field for word in node.words for field in expansion.fields(word)]
            before = expansion.scope
            settings = {each.name: _assign(each, expansion) for each in (*node.assignments, *node.declared)}
            argv += [f"{each.name}={settings[each.name]}" for each in node.declared]
            if argv and not node.declared:
                expansion.scope = before
            step = self._add(argv, expansion.cwd, node.source, before, frame)
            exported = {name: " ".join(expansion.lookup(name) or ()) for name in before.exported}
            step.env = exported | settings
            inner = self._redirect(step, node.redirections, expansion, frame)
            body = before.functions.get(argv[0]) if argv else None
            return self._deliver(
                step, self._call(body, step, expansion, inner) if body else self._start(step, expansion, inner)
            )

        return self._each_way(scope, frame, walk)

    def _add(self, argv: Sequence[str], cwd: str, source: str, scope: Scope, frame: Frame) -> Step:
        step = Step(argv, cwd, source)
        step.parent, step.remote, step.absent = frame.parent, frame.remote, scope.absent
        step.stdin, step.captured = frame.stdin, frame.captured
        self.spend(len(frame.stdin))
        if self._outputs.files:
            contents = (self._outputs.contents(word.rpartition("@")[2], cwd) for word in step.arguments)
            step.file_input = "\n".join(filter(None, contents))
            self.spend(len(step.file_input))
        self.steps.all.append(step)
        return step

    def _redirect(self, step: Step, nodes: list[syntax.Redirection], expansion: Expansion, frame: Frame) -> Frame:
        if not nodes:
            return frame
        count = len(self.steps.all)
        step.redirects = [Redirect(n.descriptor, n.operator, expansion.text(n.target)) for n in nodes]
        # Substitutions in a redirection run before the command does.
        self.steps.all.append(self.steps.all.pop(count - 1))
        for redirect in step.redirects:
            if redirect.operator.startswith("<<"):
                step.stdin = redirect.target
            elif redirect.operator == "<" and redirect.descriptor in ("", "0"):
                written = self._outputs.contents(redirect.target, step.cwd)
                step.stdin = self.unknowns.new("(a file)", (step,)) if written is None else written
            elif _takes_stdout(redirect):
                step.captured = redirect.target not in _SHOWN
        return frame._replace(stdin=step.stdin, captured=step.captured)

    def _deliver(self, step: Step, outcome: Outcome) -> Outcome:
        """Send a step's output where its redirections say."""
        for redirect in filter(_takes_stdout, step.redirects):
            if redirect.target not in (*_SHOWN, "/dev/null"):
                self.spend(len(outcome.output))
                self._outputs.record(redirect.target, step.cwd, outcome.output, appends=">>" in redirect.operator)
            outcome = outcome._replace(output="")
        return outcome

    def _call(self, body: syntax.Node, step: Step, expansion: Expansion, frame: Frame) -> Outcome:
        scope = expansion.scope
        step.program = ""
        if body in frame.calling:
            step.forks_itself = frame.forked
            return Outcome(scope, scope)
        self._called.add(body)
        exits_before, steps_before = len(self._early_exits), len(self.steps.all)
        inner = frame._replace(calling=(*frame.calling, body), forked=False)
        outcome = self._run(body, _exporting(scope, step.env).assign("@", step.arguments), inner)
        after = self._after(outcome, exits_before)
        if after is None:
            return outcome
        declared = (s.arguments for s in self.steps.all[steps_before:] if s.program == "local")
        for name in {"@", *step.env.keys() - scope.exported, *(a.partition("=")[0] for each in declared for a in each)}:
            after = after.assign(name, *scope.variables.get(name, (None,)))
        return Outcome(after, after, outcome.output)

    def _start(self, step: Step, expansion: Expansion, frame: Frame) -> Outcome:
        scope = expansion.scope
        if step.program in ("exit", "return", "break", "continue"):
            self._early_exits.append(scope)
            return Outcome(None, None)
        if changed := self._builtins.apply(step, expansion):
            return changed
        self._outputs.record_written_files(step)
        launches = self._unwrapper.launches(step)
        outcomes = [self._launch(launch, step, expansion, frame) for launch in launches]
        if outcomes and launches[0].same_shell:
            return outcomes[0]
        output = "".join(outcome.output for outcome in outcomes)
        if frame.captured and not step.only_wraps:
            output += step.stdin if step.redirects and not step.argv else self._outputs.of(step)
        return Outcome(scope, scope, output)

    def _launch(self, launch: Launch, parent: Step, expansion: Expansion, frame: Frame) -> Outcome:
        self._depth += 1
        self.spend(_WORK_PER_NODE + len(launch.script or "") + sum(map(len, launch.argv)))
        if self._depth > MAX_DEPTH:
            raise ShellError(f"it nests more than {MAX_DEPTH} levels deep")
        cwd = self.unknowns.new("(the remote folder)") if launch.remote else parent.cwd
        if launch.chdir:
            cwd = locate(launch.chdir, cwd)
            cwd = cwd if could_be_anywhere(cwd) else normalise(cwd)
        env = launch.env if launch.remote else {**parent.env, **launch.env}
        remote = parent.program if launch.remote else frame.remote
        inner = frame._replace(stdin=frame.stdin if launch.keeps_stdin else "", parent=parent, remote=remote)
        scope = expansion.scope if launch.same_shell else Scope((cwd,), absent=parent.absent)
        if launch.script is None:
            step = self._add(launch.argv, cwd, parent.source, scope, inner)
            step.env = env
            outcome = self._start(step, expansion if launch.same_shell else Expansion(self, scope, {}, cwd, 0), inner)
        elif launch.same_shell:
            outcome = self._run(parse(launch.script, self._budget), _exporting(scope, env), inner)
        else:
            scope = (
                _exporting(scope, env).assign("@", tuple(launch.argv[1:])).assign("0", tuple(launch.argv[:1]) or None)
            )
            outcome = Outcome(None, None, self._shell(parse(launch.script, self._budget), scope, inner))
        self._depth -= 1
        return outcome


def _assign(assignment: syntax.Assignment, expansion: Expansion) -> str:
    """Carry out an assignment in the expansion's scope, and give the value as text."""
    if assignment.subscript is not None:
        expansion.text(assignment.subscript)
    if assignment.is_array:
        value = tuple(field for word in assignment.words for field in expansion.fields(word))
    else:
        value = (expansion.text(assignment.words[0]),)
    if assignment.appends or assignment.subscript is not None:
        old = expansion.lookup(assignment.name) or ()
        is_text = not assignment.is_array and assignment.subscript is None
        value = ("".join(old[:1] + value),) if is_text else old + value
    expansion.scope = expansion.scope.assign(assignment.name, value)
    return " ".join(value)


def _exporting(scope: Scope, env: Mapping[str, str]) -> Scope:
    new = {name: ((value,),) for name, value in env.items() if name not in scope.exported}
    return scope._replace(variables={**scope.variables, **new}, exported=scope.exported.union(new)) if new else scope


def _takes_stdout(redirect: Redirect) -> bool:
    return redirect.operator[0] in ">&" and redirect.descriptor in ("", "1")


_WALKERS: dict[type, Callable[..., Outcome]] = {
    syntax.Simple: _Walk._simple,
    syntax.Sequence: _Walk._sequence,
    syntax.AndOr: _Walk._and_or,
    syntax.Pipeline: _Walk._pipeline,
    syntax.Subshell: _Walk._subshell,
    syntax.If: _Walk._if,
    syntax.While: _Walk._while,
    syntax.For: _Walk._for,
    syntax.Case: _Walk._case,
    syntax.Test: _Walk._test,
    syntax.Function: _Walk._function,
    syntax.Redirected: _Walk._redirected,
}
