"""`tmux_send`. Typed text is stored, and reaches the terminal only once it has been submitted and judged."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mcp_augment.core import Asking, Call, CallError, Result, one_line
from mcp_augment.core.arguments import make_call
from mcp_augment.tools import responses
from mcp_augment.tools.running import respond
from mcp_augment.tools.tool import Response, ToolCall, bounded
from mcp_augment.tools.toolsets.programs import locate
from mcp_augment.tools.toolsets.tmux import showing
from mcp_augment.tools.toolsets.tmux.judging import TerminalContext
from mcp_augment.tools.toolsets.tmux.keys import Stroke, checked_text, strokes_of
from mcp_augment.tools.toolsets.tmux.shell import is_unfinished
from mcp_augment.tools.toolsets.tmux.terminal import Terminal, TerminalEnded, TerminalRecord, TerminalView

# The kernel cuts a longer line short, which would change its meaning.
_MAX_LINE_BYTES = 4095 if sys.platform == "linux" else 1023
_MAX_GIVEN_CHARACTERS = 8000
# In a line editor, these keys can run the line or pass it to the program without Enter.
_SUBMITTING = ("C-d", "C-o", "C-x")
_LEAVING_THE_LINE = ("C-d", "C-l", "C-z", "C-\\", "C-q")
_INTERRUPTING = ("C-c", "C-\\", "C-z")


def send(job: ToolCall) -> Asking[Response]:
    given = job.arguments
    keys = given.get("keys", [])
    strokes = strokes_of(given.get("text", ""), keys, given.get("enter", not keys))
    wait_seconds = bounded(given, "wait", 5, 0, 600)
    sending = _Sending(job, Terminal(given["name"], job.context))
    yield from sending.deliver(strokes)
    if job.decision.refusal:
        return responses.refusal(job.decision)
    seconds = wait_seconds if sending.has_acted else 0
    data = showing.outcome(sending.terminal, job.context, seconds, is_command=sending.has_run)
    return (yield from respond(job, Result(data)))


class _Sending:
    def __init__(self, job: ToolCall, terminal: Terminal) -> None:
        self._job, self.terminal = job, terminal
        self.has_acted = self.has_run = self._is_admitted = False

    def deliver(self, strokes: list[Stroke]) -> Asking[None]:
        job = self._job
        if not any(stroke.text.endswith("\n") for stroke in strokes):
            job.decision = yield from job.admit(job.decision.call)
            if job.decision.call.input != job.arguments and not job.decision.refusal:
                raise CallError("a hook or a person changed the keys, so nothing was sent; send them as changed")
        for stroke in strokes:
            if job.decision.refusal:
                return
            try:
                with self.terminal.lock():
                    view = self.terminal.look()
                    if stroke.key not in _INTERRUPTING:
                        self.terminal.check_sandbox(view.memory)
                    submitted = self._take(view, stroke)
                    view = view._replace(memory=view.memory._replace(held=""))
                    if submitted is not None:
                        # Forget the held text now, so that a later Enter cannot submit it after a refusal.
                        self.terminal.remember(view.memory)
                if submitted is not None:
                    yield from self._submit(view, submitted, stroke.key)
            except TerminalEnded:
                if not self.has_acted:
                    raise
                return

    def _take(self, view: TerminalView, stroke: Stroke) -> str | None:
        """The text that a stroke submits, less what the program already has. If it submits none, apply it."""
        memory, key = view.memory, stroke.key
        text = checked_text(memory.held + stroke.text)
        if not view.prompt:
            _check_typable(view, text)
        if stroke.text.endswith("\n"):
            bash = locate("bash", self._job.project, self._job.context.policy)
            if not view.prompt or not is_unfinished(bash, text[:-1]):
                return text[:-1]
            memory = memory._replace(held=text)
        elif view.prompt:
            if key == "C-d" and not text:
                return "exit"
            memory = memory._replace(held=_edited_at_prompt(text, key))
        elif key in _SUBMITTING and (text or memory.typed or memory.is_edited):
            return text
        else:
            memory = self._to_program(view, text, key)
        self.terminal.remember(memory)
        return None

    def _to_program(self, view: TerminalView, text: str, key: str) -> TerminalRecord:
        memory, server, name = view.memory, self.terminal.server, self.terminal.name
        if not view.is_raw and (not key or (key == "BSpace" and text)):
            return memory._replace(held=text[:-1] if key else text)
        self.has_acted = True
        if key in ("C-c", "C-u"):
            server.press(name, key)
            # C-u only clears up to the cursor, which an editing key may have moved.
            is_edited = memory.is_edited and key == "C-u"
            return memory._replace(held="", typed=[], is_edited=is_edited)
        server.type(name, text)
        typed = [*memory.typed, text] if text else list(memory.typed)
        if key:
            server.press(name, key)
        if key == "BSpace":
            typed = [*typed[:-1], *filter(None, ["".join(typed[-1:])[:-1]])]
        edits = key not in ("", "BSpace", *_LEAVING_THE_LINE) and not view.pane.is_full_screen
        return memory._replace(held="", typed=typed, is_edited=memory.is_edited or edits)

    def _submit(self, view: TerminalView, text: str, key: str) -> Asking[None]:
        job, typed = self._job, "" if view.prompt else "".join(view.memory.typed)
        if view.prompt and not text.strip():
            return
        judge = TerminalContext(job.context, view)
        call = make_call("Bash", {"command": typed + text}, view.folder, job.project)
        decision = yield from job.admit(call, judge, judge.obstacles)
        if decision.refusal or call.input["command"].strip() or not self._is_admitted:
            job.decision, self._is_admitted = decision, True
        if decision.refusal:
            self._clear_line(view)
            return
        job.check_not_cancelled()
        if decision.call.cwd != call.cwd:
            raise CallError("a hook or a person gave the command another folder, so nothing was sent; cd there first")
        if view.prompt:
            self._run(view, decision.call)
        else:
            self._give(view, decision.call.input["command"], key)
        self.has_acted = True

    @contextmanager
    def _unchanged(self, judged: TerminalView) -> Iterator[TerminalView]:
        """Lock the terminal, and check that it did not change while it was unlocked for hooks and questions."""
        with self.terminal.lock():
            now = self.terminal.look()
            if _judged_state(now) != _judged_state(judged):
                raise CallError(
                    "the terminal changed while the text was judged, so nothing was sent; look, and send it again"
                )
            yield now

    def _run(self, view: TerminalView, call: Call) -> None:
        command = checked_text(call.input["command"])
        if command != call.input["command"]:
            raise CallError("a hook or a person put a carriage return in the command, so nothing was sent")
        self._job.guarded.prepare([call])
        with self._unchanged(view) as now:
            self.terminal.hand_over(now, command)
        self.has_run = True

    def _give(self, view: TerminalView, line: str, key: str) -> None:
        memory, server, name = view.memory, self.terminal.server, self.terminal.name
        typed = "".join(memory.typed)
        if not line.startswith(typed) or checked_text(line) != line:
            self._clear_line(view)
            raise CallError(f"a hook or a person changed the line, and it was not sent; send `{one_line(line)}` whole")
        with self._unchanged(view) as now:
            _check_typable(now, line.removeprefix(typed))
            if key:
                is_edited = key != "C-d" and not now.pane.is_full_screen
                memory = memory._replace(typed=[line], is_edited=memory.is_edited or is_edited)
            else:
                given = f"{memory.given}{line}\n"
                if len(given) > _MAX_GIVEN_CHARACTERS:
                    given = given[-_MAX_GIVEN_CHARACTERS:].partition("\n")[2]
                memory = memory._replace(typed=[], is_edited=False, given=given)
            self.terminal.remember(memory)
            server.type(name, line.removeprefix(typed) + "\n" * (not key))
            if key:
                server.press(name, key)

    def _clear_line(self, view: TerminalView) -> None:
        """After a refusal, take back what the program has been given of the line."""
        memory = view.memory
        if view.prompt or not memory.typed:
            return
        if view.pane.is_full_screen or memory.is_edited:
            self._job.context.trace.note("context", "The program still has the start of that line. C-c clears it.")
            return
        with self.terminal.lock():
            if _judged_state(self.terminal.look()) == _judged_state(view):
                self.terminal.server.press(self.terminal.name, "C-u")
                self.terminal.remember(memory._replace(typed=[]))


def _judged_state(view: TerminalView) -> object:
    """The parts of a terminal's state that a verdict depends on."""
    return view.memory._replace(watch=None), view.prompt is None, view.pane.program, view.folder


def _edited_at_prompt(text: str, key: str) -> str:
    if key not in ("", "BSpace", "C-c", "C-u", "C-l", "Escape"):
        raise CallError(f"{key} does nothing at the prompt, which has no history or completion; send the whole command")
    return {"BSpace": text[:-1], "C-c": "", "C-u": ""}.get(key, text)


def _check_typable(view: TerminalView, text: str) -> None:
    if "\t" in text and not view.pane.is_full_screen:
        raise CallError("the program could complete a word at a tab in text; use spaces, or the key Tab")
    if not view.is_raw and any(len(line.encode()) > _MAX_LINE_BYTES for line in text.split("\n")):
        raise CallError(f"the program takes lines of up to {_MAX_LINE_BYTES} bytes; put the text in a file")
