"""The `tmux` toolset: named terminals that outlive a call."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from mcp_augment.core import Asking, CallError, Json, Result, absolute, one_line
from mcp_augment.core.arguments import Parameter, check_arguments
from mcp_augment.pipeline.context import CallContext
from mcp_augment.tools.running import run_guarded
from mcp_augment.tools.tool import Response, Tool, ToolCall, bounded
from mcp_augment.tools.toolsets.tmux import sending, showing
from mcp_augment.tools.toolsets.tmux.server import HISTORY_LINES, TmuxServer
from mcp_augment.tools.toolsets.tmux.terminal import Terminal, TerminalEnded

_NAME = {"name": Parameter("string", "The terminal's name: letters, digits, _ and -.")}
_START = _NAME | {"cwd": Parameter("string", "The folder to start in. The project root unless given.", required=False)}
_SEND = _NAME | {
    "text": Parameter("string", "Text to type, exactly as given. A newline in it is Enter.", required=False),
    "keys": Parameter(
        "array",
        "Keys to press after the text: single characters, or names such as C-c, C-d, Enter, Escape, Tab and Down.",
        required=False,
        items={"type": "string"},
    ),
    "enter": Parameter("boolean", "Press Enter at the end. True unless keys is given.", required=False),
    "wait": Parameter("number", "The most seconds to wait for a command to end. 5 unless given.", required=False),
}
_CAPTURE = _NAME | {
    "lines": Parameter("integer", "How many of the last lines to return. 100 unless given.", required=False),
    "wait": Parameter("number", "The most seconds to wait first for the command to end.", required=False),
}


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
            rows.append(
                {"name": name, "state": "running" if command else "idle", "command": command, "cwd": view.folder}
            )
            lines.append(
                f"{name}: {f'running `{command}`' if command else 'idle'}, in {context.project.show(view.folder)}"
            )
    return {"terminals": rows, "output": "\n".join(lines) or "No terminal is open."}


def _end(given: Json, context: CallContext) -> Json:
    Terminal(given["name"], context).end()
    return {"name": given["name"], "output": f"ended '{given['name']}'"}


def _under_its_own_name(
    parameters: Mapping[str, Parameter], operation: Callable[[Json, CallContext], Json]
) -> Callable[[ToolCall], Asking[Response]]:
    # A hook or a person may have changed the arguments.
    return lambda job: run_guarded(
        job,
        job.decision.call._replace(input=job.arguments),
        lambda call, context: Result(operation(check_arguments(parameters, call.input), context)),
    )


TOOLS = (
    Tool(
        "tmux_start",
        "Start a terminal",
        "Start a named bash terminal that lasts between calls, for a server, a watcher, a REPL or a program that asks "
        "questions. For a command that just runs and ends, use safe_bash. End it with tmux_end when you are done.",
        _START,
        _under_its_own_name(_START, _start),
        "adds",
    ),
    Tool(
        "tmux_send",
        "Type in a terminal",
        "Run a command in a terminal, or type to the program that is running there, and get the output so far. "
        "Text is checked like any command when Enter submits it. The prompt has no history, completion or aliases.",
        _SEND,
        sending.send,
        "destroys",
        reaches_outside=True,
    ),
    Tool(
        "tmux_capture",
        "Read a terminal",
        "Get the last lines of a terminal's output, and whether its command is still running.",
        _CAPTURE,
        _under_its_own_name(_CAPTURE, _capture),
        "reads",
    ),
    Tool(
        "tmux_list",
        "List the terminals",
        "List this project's terminals, with the folder of each and what it is running.",
        {},
        _under_its_own_name({}, _list),
        "reads",
    ),
    Tool(
        "tmux_end",
        "End a terminal",
        "End a terminal, and hang up on the programs that are running in it.",
        _NAME,
        _under_its_own_name(_NAME, _end),
        "destroys",
    ),
)
