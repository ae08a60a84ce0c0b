"""Connects a step's input and output as its redirections say.

In bash the last redirection of a stream wins. Under zsh's MULTIOS they all count, and so does a pipe.
"""

from collections.abc import Sequence

from mcp_augment.shell import syntax
from mcp_augment.shell.expansion import Expansion
from mcp_augment.shell.frames import Frame
from mcp_augment.shell.outputs import Outputs
from mcp_augment.shell.scope import ShellOutcome
from mcp_augment.shell.step import Redirect, Step
from mcp_augment.shell.unknowns import Unknowns
from mcp_augment.shell.zsh.expansion import ZshExpansion

# Redirecting standard output to one of these still shows it to the agent.
_SHOWN = ("/dev/stderr", "/dev/tty", "2")


class Redirections:
    """Those of one command, with their targets expanded."""

    def __init__(self, node: syntax.Simple | syntax.Redirected, expansion: Expansion, frame: Frame) -> None:
        self._are_multiple = (
            bool(node.redirections) and isinstance(expansion, ZshExpansion) and expansion.is_on("multios")
        )
        self._is_piped_in, self._is_piped_out = frame.piped_in is node, frame.piped_out is node
        self._frame = frame
        self.all: Sequence[Redirect] = [
            Redirect(each.descriptor, each.operator, target)
            for each in node.redirections
            for target in self._targets(each, expansion)
        ]

    def _targets(self, redirection: syntax.Redirection, expansion: Expansion) -> list[str]:
        is_expanded = self._are_multiple and not redirection.operator.startswith("<<")
        return expansion.fields(redirection.target) if is_expanded else [expansion.text(redirection.target)]

    def connect(self, step: Step, outputs: Outputs, unknowns: Unknowns) -> Frame:
        """Set a step's input and output, and give the frame for whatever it starts."""
        if not self.all:
            return self._frame
        step.redirects = self.all
        texts = [text for each in self.all if (text := _input_from(each, step, outputs, unknowns)) is not None]
        if texts:
            step.stdin = step.stdin * self._is_piped_in + "".join(texts) if self._are_multiple else texts[-1]
        if hidden := [each.target not in _SHOWN for each in self.all if _takes_stdout(each)]:
            step.captured = all(hidden) if self._are_multiple else hidden[-1]
            step.captured = step.captured and (self._frame.captured or not self._also_keeps_stdout())
        return self._frame._replace(stdin=step.stdin, captured=step.captured)

    def _also_keeps_stdout(self) -> bool:
        return self._are_multiple and (self._is_piped_out or any(map(_stays_on_stdout, self.all)))

    def write_output(self, step: Step, outcome: ShellOutcome, outputs: Outputs) -> ShellOutcome:
        """Send a step's output to its files. What is left goes on to a pipe or a substitution."""
        targets = list(filter(_takes_stdout, self.all))
        for redirect in targets:
            if redirect.target not in (*_SHOWN, "/dev/null"):
                # A write on one path does not rule out what another path wrote there, so both texts are kept.
                appends = ">>" in redirect.operator or self._frame.optional
                outputs.record(redirect.target, step.cwd, outcome.output, appends=appends)
        return outcome._replace(output="") if targets and not self._also_keeps_stdout() else outcome


def _input_from(redirect: Redirect, step: Step, outputs: Outputs, unknowns: Unknowns) -> str | None:
    """What a redirection gives a step as its standard input, if it does."""
    is_stdin = redirect.descriptor in ("", "0")
    if redirect.operator.startswith("<<"):
        text = redirect.target + "\n" * (redirect.operator == "<<<")
        if not is_stdin:
            outputs.record(f"/dev/fd/{redirect.descriptor}", "/", text)
        return text if is_stdin else None
    path = f"/dev/fd/{redirect.target}" if redirect.operator == "<&" else redirect.target
    if redirect.operator not in ("<", "<>", "<&") or not is_stdin or path in ("/dev/stdin", "/dev/fd/0"):
        return None
    written = outputs.contents(path, step.cwd)
    return unknowns.new("(a file)", (step,)) if written is None else written


def _is_of_stdout(redirect: Redirect) -> bool:
    return redirect.operator[0] in ">&" and redirect.descriptor in ("", "1")


def _stays_on_stdout(redirect: Redirect) -> bool:
    is_same = redirect.target == "/dev/stdout" or (redirect.operator, redirect.target) == (">&", "1")
    return _is_of_stdout(redirect) and is_same


def _takes_stdout(redirect: Redirect) -> bool:
    return _is_of_stdout(redirect) and not _stays_on_stdout(redirect)
