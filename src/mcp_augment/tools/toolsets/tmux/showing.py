"""What the agent is shown of a terminal."""

import time

from mcp_augment.core import Json, one_line
from mcp_augment.pipeline.context import CallContext
from mcp_augment.tools.toolsets.tmux.server import HISTORY_LINES
from mcp_augment.tools.toolsets.tmux.terminal import Terminal, TerminalEnded, TerminalView

DEFAULT_LINES = 100
_MAX_CHARACTERS = 20_000
_LINES_AFTER_INPUT = 50
_QUIET_SECONDS = 0.4


def outcome(terminal: Terminal, context: CallContext, wait_seconds: float, *, is_command: bool) -> Json:
    """The result of a send."""
    try:
        view = settle(terminal, context, wait_seconds, waits_for_end=is_command)
    except TerminalEnded:
        return {"stdout": "", "state": "ended", "note": "The terminal has ended."}
    lines = terminal.server.screen(terminal.name).split("\n")
    echo = f"$ {view.memory.command}".split("\n")[0].rstrip()
    # Start at the echoed command. If that has left the scrollback, every line is this command's output.
    lines = lines[max((index for index, line in enumerate(lines) if line.endswith(echo)), default=0) :]
    data = describe(view, lines, DEFAULT_LINES if is_command else _LINES_AFTER_INPUT, context)
    return data | ({"exit_code": view.prompt.exit_code} if is_command and view.prompt else {})


def settle(terminal: Terminal, context: CallContext, seconds: float, *, waits_for_end: bool) -> TerminalView:
    """Wait until the command has ended or seems to want input, or the time is up. Raises TerminalEnded."""
    deadline = time.monotonic() + seconds
    screen, changed_at, pause_seconds = "", time.monotonic(), 0.005
    while True:
        with terminal.lock():
            view = terminal.look()
        now, latest = time.monotonic(), terminal.server.screen(terminal.name)
        if latest != screen:
            screen, changed_at = latest, now
        is_quiet = now - changed_at > _QUIET_SECONDS
        # The shell reports its state before tmux has drawn the last output, so wait for the prompt or for quiet.
        is_over = view.prompt and (is_quiet or screen.endswith("$"))
        if is_over or (is_quiet and (view.is_raw or not waits_for_end)) or now >= deadline or context.cancelled():
            return view
        time.sleep(pause_seconds)
        pause_seconds = min(pause_seconds * 2, 0.2)


def describe(view: TerminalView, lines: list[str], limit: int, context: CallContext) -> Json:
    # Mask before cutting, since masking does not recognise a secret that has been cut in two.
    whole = context.hide("\n".join(lines))
    text = "\n".join(whole.split("\n")[-limit:])[-_MAX_CHARACTERS:]
    notes = [f"Only the end is shown. tmux_capture takes up to {HISTORY_LINES} lines."] * (text != whole)
    if not view.prompt:
        notes.append(f"`{view.pane.program}` is running, and text that is sent goes to it. The key C-c stops it.")
    if held := view.memory.held:
        why = "The command is unfinished" if held.endswith("\n") else "Not submitted yet"
        notes.append(f"{why}: `{one_line(context.hide(held))}`. Send the rest, or the key C-c to drop it.")
    data = {"stdout": text, "state": "idle" if view.prompt else "running", "truncated": text != whole}
    return data | ({"note": " ".join(notes)} if notes else {})
