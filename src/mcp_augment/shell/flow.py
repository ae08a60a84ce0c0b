"""Follows a command's control flow: lists, branches, loops, subshells, functions and traps.

In a typed command every branch is walked, even one that looks dead, so a mistake about the flow cannot hide a step.
A script often has many verbs, of which its arguments choose one. So there, a dead branch is skipped.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from mcp_augment.shell import known_tests, syntax
from mcp_augment.shell.budget import Budget
from mcp_augment.shell.builtins import file_test
from mcp_augment.shell.dialect import Dialect
from mcp_augment.shell.expansion import Expansion, may_be_several
from mcp_augment.shell.frames import Frame, Jumps
from mcp_augment.shell.parser import Parser, parse
from mcp_augment.shell.scope import MAX_POSSIBILITIES, Scope, ShellOutcome, merge, widen
from mcp_augment.shell.step import Conditions, ScriptText, Steps
from mcp_augment.shell.unknowns import Unknowns, is_known
from mcp_augment.shell.words import BashSyntaxError, ParseBudget
from mcp_augment.shell.zsh.expansion import ZshExpansion
from mcp_augment.shell.zsh.parser import ZshParser

MAX_DEPTH = 60
# A unit of work is about what it costs to copy and scan one character. It bounds both time and memory.
MAX_WORK = 20_000_000
WORK_PER_NODE = 200
_WORK_PER_SCOPE_ENTRY = 6
_REMOTE_ENV = {"HOME": "/home/user"}


class ControlFlowWalker(ABC):
    """Walks compound commands. A subclass turns the simple commands in them into steps."""

    def __init__(self, env: Mapping[str, str], max_work: int, unknowns: Unknowns | None = None) -> None:
        self.steps = Steps(unknowns)
        self.unknowns = self.steps.unknowns
        self.frame = Frame()
        self.jumps = Jumps()
        self._env = env
        self._budget = ParseBudget()
        self.work = Budget(max_work, "its loops, calls and variables unfold to too much text")
        self.spend = self.work.spend
        self.depth = Budget(MAX_DEPTH, f"it nests more than {MAX_DEPTH} levels deep")
        self._defined: dict[syntax.Function, tuple[Scope, Conditions]] = {}
        self.skips_dead_branches = False
        self.places: dict[syntax.Function, ScriptText | None] = {}
        self.called: set[syntax.Function] = set()
        self._alternatives: dict[str, tuple[str, ...]] = {}
        """For each unknown that stands for one of several outputs, those outputs."""

    @abstractmethod
    def simple(self, node: syntax.Simple, expansion: Expansion, frame: Frame) -> ShellOutcome:
        """Walk a command and its arguments."""

    @abstractmethod
    def redirected(self, node: syntax.Redirected, expansion: Expansion, frame: Frame) -> ShellOutcome:
        """Walk a compound command and its redirections."""

    @abstractmethod
    def substitute(self, part: syntax.Substitution, expansion: Expansion) -> str:
        """Walk a substitution, and give the text that takes its place."""

    def walk_command(self, command: str, scope: Scope, conditions: Conditions) -> None:
        self.shell(self.parse(command, scope.dialect), scope, Frame(conditions=conditions))
        # A function may be called in ways that cannot be followed, or by a later command in the same shell.
        while self._defined:
            function, (defined_in, conditions) = self._defined.popitem()
            if function not in self.called:
                self.called.add(function)
                frame = Frame(calling=(function,), optional=True, conditions=conditions)
                self.shell(function.body, defined_in.assign("@", None), frame)

    def word_parser(self, text: str, grammar: type[Parser]) -> Parser:
        """For text that is expanded a second time."""
        self.spend(len(text))
        return grammar(text, self._budget)

    def expansion_in(self, scope: Scope, env: Mapping[str, str], cwd: str) -> Expansion:
        return (ZshExpansion if scope.dialect.is_zsh else Expansion)(self, scope, env, cwd)

    def parse(self, script: str, dialect: Dialect) -> syntax.Sequence:
        self.spend(len(script))
        try:
            return parse(script, self._budget, ZshParser if dialect.is_zsh else Parser, dialect.definitions.aliases)
        except BashSyntaxError as error:
            self.steps.has_syntax_error = True
            self.steps.problem = self.steps.problem or str(error)
            return error.readable

    def run(self, node: syntax.Node, scope: Scope, frame: Frame) -> ShellOutcome:
        """Walk a node with the `_walk_` method that is named for its class."""
        self.spend(WORK_PER_NODE + _WORK_PER_SCOPE_ENTRY * scope.size())
        outer, self.frame = self.frame, frame
        with self.depth:
            outcome: ShellOutcome = getattr(self, f"_walk_{type(node).__name__.lower()}")(node, scope, frame)
        self.frame = outer
        self.spend(len(outcome.output))
        return outcome

    def shell(self, body: syntax.Node, scope: Scope, frame: Frame) -> str:
        """Walk a shell process from start to exit, and give its output."""
        scope = scope._replace(traps=()) if scope.traps else scope
        outer, jumps = self.jumps, Jumps()
        self.jumps = jumps
        ok, failed, output = self.run(body, scope, frame)
        self.jumps = outer
        ends = [end for end in (ok, failed, *jumps.exits, *jumps.returns, *(s for _, s in jumps.breaks)) if end]
        if any(end.traps for end in ends):
            last = self.join(*ends) or scope
            with self.depth:
                output += "".join(self.shell(self.parse(trap, last.dialect), last, frame) for trap in last.traps)
        return output

    def run_until_return(self, body: syntax.Node, scope: Scope, frame: Frame) -> ShellOutcome:
        """Walk a body that `return` leaves: a function or a sourced script."""
        outer, self.jumps.returns = self.jumps.returns, []
        ok, failed, output = self.run(body, scope, frame)
        returned = self.join(*self.jumps.returns)
        self.jumps.returns = outer
        return ShellOutcome(self.join(ok, returned), self.join(failed, returned), output)

    def join(self, *scopes: Scope | None) -> Scope | None:
        """Merge the scopes of paths that meet, counting the work. None stands for a path that cannot be taken."""
        joined = None
        for scope in scopes:
            if joined and scope and joined is not scope:
                self.spend(WORK_PER_NODE + _WORK_PER_SCOPE_ENTRY * (joined.size() + scope.size()))
            joined = merge(joined, scope)
        return joined

    def _for_each_possibility(
        self, scope: Scope, frame: Frame, walk: Callable[[Expansion, Frame], ShellOutcome]
    ) -> ShellOutcome:
        """Walk something once for each folder that the shell may be in, and each value that its variables may have."""
        env = _REMOTE_ENV if frame.remote else self._env
        outcomes: list[ShellOutcome] = []

        def attempt(cwd: str, choice: int, picks: Mapping[str, int] = {}) -> dict[str, int]:
            self.spend(WORK_PER_NODE + len(cwd) + _WORK_PER_SCOPE_ENTRY * len(scope.exported))
            here = scope if len(scope.folders) == 1 else scope._replace(folders=(cwd,))
            expansion = self.expansion_in(here, env, cwd)
            expansion.choice, expansion.picks = choice, picks
            outcomes.append(walk(expansion, frame._replace(optional=True) if outcomes else frame))
            return expansion.forks

        for cwd in scope.folders:
            forks, choice = attempt(cwd, 0), 1
            while forks and choice < max(forks.values()):
                forks = forks | attempt(cwd, choice)
                choice += 1
            # Each value of each variable has now been tried once. If their combinations are few, try them all.
            if len(forks) > 1 and math.prod(forks.values()) <= MAX_POSSIBILITIES:
                tried = {tuple(each % count for count in forks.values()) for each in range(choice)}
                for combination in itertools.product(*map(range, forks.values())):
                    if combination not in tried:
                        attempt(cwd, 0, dict(zip(forks, combination, strict=True)))
        return self._either(outcomes)

    def _either(self, outcomes: Sequence[ShellOutcome]) -> ShellOutcome:
        """Merge the outcomes of alternative paths. If they print different things, the output is an unknown."""
        if len(outcomes) == 1:
            return outcomes[0]
        outputs = dict.fromkeys(outcome.output for outcome in outcomes if outcome.output)
        output = "".join(outputs)
        if len(outputs) > 1:
            output = self.unknowns.made_from("(one of several)", output)
            if len(outputs) <= MAX_POSSIBILITIES:
                self._alternatives[output] = tuple(outputs)
        succeeded, failed, _ = zip(*outcomes, strict=True)
        return ShellOutcome(self.join(*succeeded), self.join(*failed), output)

    def _known_text(self, scope: Scope, frame: Frame, word: syntax.Word) -> str | None:
        if not self.skips_dead_branches or len(scope.folders) > 1 or frame.remote:
            return None
        if any(isinstance(part, syntax.Substitution | syntax.GlobGroup) for part in word):
            return None
        expansion = self.expansion_in(scope, self._env, scope.folders[0])
        text = expansion.text(word)
        return text if is_known(text) and all(count == 1 for count in expansion.forks.values()) else None

    def _truth_of(self, node: syntax.Node, scope: Scope, frame: Frame) -> bool | None:
        return known_tests.truth_of(node, partial(self._known_text, scope, frame)) if self.skips_dead_branches else None

    def _walk_simple(self, node: syntax.Simple, scope: Scope, frame: Frame) -> ShellOutcome:
        return self._for_each_possibility(scope, frame, partial(self.simple, node))

    def _walk_redirected(self, node: syntax.Redirected, scope: Scope, frame: Frame) -> ShellOutcome:
        return self._for_each_possibility(scope, frame, partial(self.redirected, node))

    def _walk_sequence(self, node: syntax.Sequence, scope: Scope, frame: Frame) -> ShellOutcome:
        ok: Scope | None = scope
        failed, outputs = None, []
        for command in node.commands:
            stops_on_failure = scope.exits_on_error and not frame.tested and isinstance(command, syntax.Simple)
            ok, failed, output = self.run(command, scope, frame)
            outputs.append(output)
            if stops_on_failure and ok and failed:
                # Only a trap can see the scope in which the shell exits.
                self.jumps.exits += [failed] if failed.traps else []
                failed = None
            scope = self.join(ok, failed) or scope
        return ShellOutcome(ok, failed, "".join(outputs))

    def _walk_andor(self, node: syntax.AndOr, scope: Scope, frame: Frame) -> ShellOutcome:
        chain = frame.conditions.in_chain(object())
        ok, failed, output = self.run(node.first, scope, frame._replace(tested=True, conditions=chain))
        truth = self._truth_of(node.first, scope, frame)
        if self.skips_dead_branches and truth is None and known_tests.is_test(node.first):
            frame = frame.in_new_branch()
            chain = frame.conditions.in_chain(object())
        for operator, command in node.rest:
            if truth == (operator == "||"):
                continue
            truth = None
            self.spend(len(output))
            tested = frame.tested or command is not node.rest[-1][1]
            if operator == "||":
                chain = frame.conditions.in_chain(object())
            inner = frame._replace(optional=True, tested=tested, conditions=chain)
            if operator == "&&":
                then = self.run(command, ok or failed or scope, inner)
                ok, failed, output = then.ok, self.join(failed, then.failed), output + then.output
            else:
                otherwise = self.run(command, failed or ok or scope, inner.in_new_branch())
                ok, failed, output = self._either([ShellOutcome(ok, None, output), otherwise])
        return ShellOutcome(ok, failed, output)

    def _walk_pipeline(self, node: syntax.Pipeline, scope: Scope, frame: Frame) -> ShellOutcome:
        if len(node.commands) == 1:
            ok, failed, output = self.run(node.commands[0], scope, frame._replace(tested=True))
            return ShellOutcome(failed, ok, output)
        output = frame.stdin
        for command in node.commands:
            is_first, is_last = command is node.commands[0], command is node.commands[-1]
            inner = frame._replace(
                captured=frame.captured or not is_last,
                forked=True,
                tested=frame.tested or node.negated,
                piped_in=None if is_first else command,
                piped_out=None if is_last else command,
            )
            inputs = self._possible_texts(output)
            inner = inner._replace(optional=True) if len(inputs) > 1 else inner
            if is_last and scope.dialect.is_zsh:
                # Zsh runs the last stage in the current shell, so a `read` or a `cd` there lasts.
                ok, failed, output = self._either([self.run(command, scope, inner._replace(stdin=s)) for s in inputs])
                ended = self.join(ok, failed)
                return ShellOutcome(ended, ended, output)
            printed = [self.shell(command, scope, inner._replace(stdin=stdin)) for stdin in inputs]
            output = self._either([ShellOutcome(None, None, text) for text in printed]).output
        return ShellOutcome(scope, scope, output)

    def _possible_texts(self, output: str) -> list[str]:
        """Each text that an output may be, so that a shell at the end of a pipe is seen to run them all."""
        texts = [output]
        for unknown in dict.fromkeys(output) if self._alternatives else ():
            choices = self._alternatives.get(unknown, ())
            if choices and len(texts) * len(choices) <= MAX_POSSIBILITIES and output.count(unknown) == 1:
                self.spend(len(texts) * sum(len(texts[0]) + len(choice) for choice in choices))
                texts = [text.replace(unknown, choice) for text in texts for choice in choices]
        return texts

    def _walk_subshell(self, node: syntax.Subshell, scope: Scope, frame: Frame) -> ShellOutcome:
        inner = frame._replace(forked=True) if node.in_background else frame
        return ShellOutcome(scope, scope, self.shell(node.body, scope, inner))

    def _walk_if(self, node: syntax.If, scope: Scope, frame: Frame) -> ShellOutcome:
        frame = frame._replace(optional=True)
        outcomes, printed = [], []
        otherwise = node.otherwise
        for condition, body in node.branches:
            if (truth := self._truth_of(condition, scope, frame)) is not None:
                if truth:
                    otherwise = body
                    break
                continue
            ok, failed, output = self.run(condition, scope, frame._replace(tested=True))
            printed.append(output)
            outcomes.append(self.run(body, ok or failed or scope, frame.in_new_branch()))
            # The `elif` and `else` parts run only if this condition fails.
            scope, frame = failed or ok or scope, frame.in_new_branch()
        outcomes.append(self.run(otherwise, scope, frame) if otherwise else ShellOutcome(scope, None))
        ok, failed, output = self._either(outcomes)
        return ShellOutcome(ok, failed, "".join(printed) + output)

    def _loop_once(self, body: syntax.Node, scope: Scope, frame: Frame) -> ShellOutcome:
        """Walk a loop's body once. `ok` is the scope however it ends; `failed` only after `break` or `continue`."""
        outer, self.jumps.breaks = self.jumps.breaks, []
        ok, failed, output = self.run(body, scope, frame)
        breaks, self.jumps.breaks = self.jumps.breaks, outer
        outer += [(loops - 1, left) for loops, left in breaks if loops > 1]
        broken = self.join(*(left for _, left in breaks))
        return ShellOutcome(self.join(ok, failed, broken), broken, output)

    def _walk_while(self, node: syntax.While, scope: Scope, frame: Frame) -> ShellOutcome:
        frame = frame._replace(optional=True)
        # The second round sees what the first changed, such as a `cd ..`. The third stands for all the rest.
        for number in (1, 2, 3):
            entered = self._loop_once(node.condition, scope, frame._replace(tested=True)).ok or scope
            ended, _, output = self._loop_once(node.body, entered, frame)
            joined = self.join(entered, ended) or entered
            scope = widen(entered, joined) if number == 2 else joined
            if scope == entered or (number == 2 and scope is joined):
                break
        return ShellOutcome(scope, scope, output)

    def _walk_for(self, node: syntax.For, scope: Scope, frame: Frame) -> ShellOutcome:
        def loop(expansion: Expansion, frame: Frame) -> ShellOutcome:
            items = [field for word in node.words for field in expansion.fields(word)]
            current, outputs = expansion.scope, []
            # An unknown list or a glob may give the loop no round at all.
            ends = [current] if all(map(may_be_several, items)) else []
            for values in _rounds(node.names, items or [self.unknowns.new("$" + node.names[0])]):
                entered = current.assign_all({name: ((item,),) for name, item in zip(node.names, values, strict=True)})
                ended, broken, output = self._loop_once(node.body, entered, frame)
                current = ended or current
                ends += [broken] if broken else []
                outputs.append(output)
            after = self.join(current, *ends)
            return ShellOutcome(after, after, "".join(outputs))

        return self._for_each_possibility(scope, frame, loop)

    def _walk_case(self, node: syntax.Case, scope: Scope, frame: Frame) -> ShellOutcome:
        if (arms := known_tests.chosen_arms(node, partial(self._known_text, scope, frame))) is not None:
            return self.run(arms[0].body, scope, frame) if arms else ShellOutcome(scope, None)
        words = [node.subject, *(pattern for arm in node.arms for pattern in arm.patterns)]
        scope = self.join(*self._walk_test(syntax.Test(words), scope, frame)[:2]) or scope
        outcomes, entry = [ShellOutcome(scope, None)], scope
        for arm in node.arms:
            outcomes.append(outcome := self.run(arm.body, entry, frame.in_new_branch()))
            if arm.falls_through:
                entry = self.join(entry, outcome.ok, outcome.failed) or entry
        return self._either(outcomes)

    def _walk_test(self, node: syntax.Test, scope: Scope, frame: Frame) -> ShellOutcome:
        def test(expansion: Expansion, _: Frame) -> ShellOutcome:
            words = [expansion.text(word) for word in node.words]
            return file_test(words, expansion.cwd, expansion.scope)

        return self._for_each_possibility(scope, frame, test)

    def _walk_function(self, node: syntax.Function, scope: Scope, frame: Frame) -> ShellOutcome:
        scope = scope._replace(functions={**scope.functions, node.name: node})
        self._defined[node], self.places[node] = (scope, frame.conditions), frame.place
        return ShellOutcome(scope, None)


def _rounds(names: list[str], items: list[str]) -> list[list[str]]:
    """The values that a `for` gives its names in each round."""
    count = len(names)
    if count > 1 and any(map(may_be_several, items)):
        # Nothing shows which name gets which item.
        return [[item] * count for item in items]
    return [(items[start : start + count] + [""] * count)[:count] for start in range(0, len(items), count)]
