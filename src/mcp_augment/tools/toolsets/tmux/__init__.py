"""The `tmux` toolset: named terminals that outlive a call."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from mcp_augment.core import Asking, CallError, Json, Result, absolute, one_line
from mcp_augment.pipeline.context import CallContext
from mcp_augment.tools.running import run_guarded
from mcp_augment.tools.tool import Response, Tool, ToolCall, bounded, checked_input
from mcp_augment.tools.toolsets.tmux import sending, showing
from mcp_augment.tools.toolsets.tmux.server import HISTORY_LINES, TmuxServer
from mcp_augment.tools.toolsets.tmux.terminal import Terminal, TerminalEnded


def _start(given: Json, context: CallContext) -> Json:
    project, terminal = context.project, Terminal(given["name"], context)
    cwd = absolute(given.get("cwd") or ".", project.root, project.home)
    if not os.path.isdir(cwd):
        raise CallError(f"cwd {one_line(project.show(cwd))} is not a folder")
    terminal.start(os.path.realpath(cwd))
    return {"name": terminal.name, "output": f"started '{terminal.name}' in {project.show(cwd)}"}


def _capture(given: Json, context: CallContext) -> Json:
    terminal = Terminal(given["name"], context)
    limit = int(bounded(given, "lines", showing.DEFAULT_LINES, 1, HISTORY_LINES))
    view = showing.settle(terminal, context, bounded(given, "wait", 0, 0, 600), waits_for_end=True)
    data = showing.describe(view, terminal.server.screen(terminal.name).split("\n"), limit, context)
    return data | ({"last_exit_code": view.prompt.exit_code} if view.prompt else {})


def _list(given: Json, context: CallContext) -> Json:
    rows, lines = [], []
    for name in TmuxServer(context.project, context.policy).names():
        terminal = Terminal(name, context)
        with suppress(TerminalEnded), terminal.lock():
            view = terminal.look()
            command = "" if view.prompt else one_line(context.hide(view.memory.command))
            state = "running" if command else "idle"
            rows.append({"name": name, "state": state, "command": command, "cwd": view.folder})
            doing = f"running `{command}`" if command else "idle"
            lines.append(f"{name}: {doing}, in {context.project.show(view.folder)}")
    return {"terminals": rows, "output": "\n".join(lines) or "No terminal is open."}


def _end(given: Json, context: CallContext) -> Json:
    Terminal(given["name"], context).end()
    return {"name": given["name"], "output": f"ended '{given['name']}'"}


def _run(operation: Callable[[Json, CallContext], Json], job: ToolCall) -> Asking[Response]:
    """Hooks and rules see these calls under the tool's own name, since they run no command of the agent's."""
    call = job.decision.call._replace(input=job.arguments)
    return run_guarded(job, call, lambda judged, context: Result(operation(checked_input(job, judged.input), context)))


TOOLS = (
    Tool("tmux_start", partial(_run, _start)),
    Tool("tmux_send", sending.send),
    Tool("tmux_capture", partial(_run, _capture)),
    Tool("tmux_list", partial(_run, _list)),
    Tool("tmux_end", partial(_run, _end)),
)
