"""Judges text that is submitted to a terminal, together with the shell's state and the program's earlier input.

A statement of several lines is judged at each line, so `DELETE FROM users` asks before its `WHERE` has come, unless
both lines are sent in one call. Enter after Tab, an arrow or another editing key asks, since the line is then
unknown.
"""

import re
import shlex
from collections.abc import Iterator

from mcp_augment.core import Call, Finding
from mcp_augment.guards.findings import UNREADABLE
from mcp_augment.guards.judge import Judgement
from mcp_augment.pipeline.context import CallContext
from mcp_augment.programs.matching import program_name
from mcp_augment.sandbox.backend import CannotRun, default_backend, routes
from mcp_augment.sandbox.routing import choose
from mcp_augment.secrets.masking import is_secret_name
from mcp_augment.shell.step import Steps
from mcp_augment.tools.toolsets.tmux.shell import Prompt
from mcp_augment.tools.toolsets.tmux.terminal import TerminalView

_WITH_HISTORY = frozenset("bash sh zsh ksh csh tcsh ssh su sudo docker kubectl".split())
_HISTORY_REFERENCE = r"(?m)^\^|(?<![\\$\[{])![^\s=(\"']"
_MAX_PIECES = 20
_UNKNOWN_LINE = Finding(
    UNREADABLE,
    "ask",
    "This line cannot be checked, since history, completion or an editing key decides what is on it.",
    instead="Clear it with the key C-c, and send the whole line as text.",
)


class TerminalContext(CallContext):
    """Hooks, the person and the log see the text as it was sent. The guards also see the terminal's state."""

    def __init__(self, context: CallContext, view: TerminalView) -> None:
        self._stand_in_for(context)
        self._view = view
        # A terminal's command goes on after its call has returned, so its step may be closed too early.
        self.session.keeps_copies = False
        self.session.failure = "undo does not follow a terminal's command to its end"

    def judge(self, call: Call) -> Judgement:
        if self._view.prompt:
            return self._judge_command(call, self._view.prompt)
        findings, command, _ = super().judge(call)
        for before, after, cwd in self._readings(call):
            old = super().judge(Call("Bash", {"command": before}, cwd)).findings if before else []
            new = super().judge(Call("Bash", {"command": after}, cwd)).findings
            # A target takes in all of the program's input, so it differs though the objection is the same.
            raised = {finding.explain() for finding in old}
            findings += [finding for finding in new if finding.explain() not in raised]
        # A program's input need not be shell syntax, so syntax errors are dropped. If the program is a shell and the
        # line is unfinished, the whole command is judged when its last line is sent.
        kept = [f for f in findings if not (f.guard == UNREADABLE and re.search(r" on line \d+\.$", f.reason))]
        return Judgement([*dict.fromkeys(kept), *[_UNKNOWN_LINE] * self._is_unknown(call)], command)

    def steps(self, call: Call) -> Steps:
        return super().steps(self._after_prelude(call, self._view.prompt) if self._view.prompt else call)

    def _judge_command(self, call: Call, prompt: Prompt) -> Judgement:
        findings, command, _ = super().judge(self._after_prelude(call, prompt))
        if findings and (settings := self._prelude(call, prompt._replace(functions={}))):
            # A pause or a role objects to the prelude's own assignments, so such guards judge the call without it.
            misled = {f.guard for f in super().judge(Call("Bash", {"command": settings}, call.cwd)).findings}
            findings = [f for f in findings if f.guard not in misled]
            findings += [f for f in super().judge(call).findings if f.guard in misled]
        return Judgement(findings, command)

    def _after_prelude(self, call: Call, prompt: Prompt) -> Call:
        return call._replace(input=call.input | {"command": self._prelude(call, prompt) + call.input["command"]})

    def _prelude(self, call: Call, prompt: Prompt) -> str:
        command = call.input["command"]
        # Secret variables stay out of the prelude, so that no reason quotes their values and printing one still asks.
        return prompt.prelude(command, lambda name, value: is_secret_name(name) or self.hide(value) != value)

    def _readings(self, call: Call) -> Iterator[tuple[str, str, str]]:
        """Each way that the running program may take the line: a script without the line, one with it, and its cwd."""
        memory, text = self._view.memory, call.input["command"]
        # Earlier keys may have gone to a pager that has since closed.
        pieces = memory.typed if text.startswith("".join(memory.typed)) else []
        tails = [text[len("".join(pieces[: count + 1])) :] for count in range(len(pieces))[-_MAX_PIECES:]]
        readers = ((shlex.quote(self._view.pane.program), call.cwd), (memory.command, memory.started_in))
        for earlier, line in [("", text), *[(memory.given, text)] * bool(memory.given), *(("", t) for t in tails if t)]:
            yield earlier, earlier + line, call.cwd
            for reader, cwd in readers:
                yield _with_stdin(reader, earlier), _with_stdin(reader, earlier + line), cwd

    def _is_unknown(self, call: Call) -> bool:
        view = self._view
        may_expand = view.is_raw and program_name(view.pane.program) in _WITH_HISTORY
        unquoted = re.sub(r"""("[^"]*")|'[^']*'""", r"\1", call.input["command"])
        return view.memory.is_edited or bool(may_expand and re.search(_HISTORY_REFERENCE, unquoted))

    def obstacles(self, call: Call) -> list[Finding]:
        """A terminal's shell cannot send a command to the back end that a route names."""
        if not self._view.prompt or not routes(self.policy):
            return []
        try:
            if (backend := choose(self.steps(call), self.policy)) == default_backend(self.policy):
                return []
            reason = f"This command is routed to `{backend.name}`, and a terminal cannot run it there."
        except CannotRun as error:
            reason = error.reason
        return [Finding("routes", "deny", reason, instead="Run it with safe_bash.", final=True)]


def _with_stdin(command: str, text: str) -> str:
    end = "END_OF_INPUT"
    while end in text:
        end += "_"
    return f"{{ {command}\n}} <<'{end}'\n{text}\n{end}\n"
