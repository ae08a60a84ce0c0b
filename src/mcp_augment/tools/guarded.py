"""The `safe_*` tools for files and the shell."""

from functools import partial

from mcp_augment.core import Asking, Call, Result, describe
from mcp_augment.core.arguments import PARAMETERS, call_from_arguments
from mcp_augment.pipeline.context import CallContext
from mcp_augment.tools import shell
from mcp_augment.tools.operations import bash, files, reading
from mcp_augment.tools.running import run_guarded
from mcp_augment.tools.tool import Response, Tool, ToolCall

_FILE_OPERATIONS = {"Read": reading.read, "Write": files.write, "Edit": files.edit, "delete_file": files.delete}


def _run(tool: str, job: ToolCall) -> Asking[Response]:
    call = call_from_arguments(tool, job.arguments, job.project.root, job.project)
    if tool == "Bash":
        bash.check_size(call.input["command"])
    return run_guarded(job, call, _execute)


def _execute(call: Call, context: CallContext) -> Result:
    project = context.project
    try:
        if call.tool == "Bash":
            return shell.run(call, context)
        return _FILE_OPERATIONS[call.tool](call, project)
    except (OSError, UnicodeError) as error:
        subject = project.show(call.input["file_path"]) if "file_path" in call.input else "bash"
        is_missing = isinstance(error, FileNotFoundError)
        return Result({"error": f"File not found: {subject}" if is_missing else f"{subject}: {describe(error)}"})


def _tool(name: str, tool: str, title: str, description: str) -> Tool:
    run = partial(_run, tool)
    return Tool(
        name, title, description, PARAMETERS[tool], run, "reads" if tool == "Read" else "destroys", tool == "Bash"
    )


TOOLS = (
    _tool(
        "safe_read",
        "Read",
        "Read a file",
        "Read a text file or an image. Use this in place of your own read tool, and of cat, head or tail. "
        "A long file comes a page at a time, and the result says how to go on.",
    ),
    _tool(
        "safe_write",
        "Write",
        "Write a file",
        "Create a file or replace all of it, making folders as needed. Use this in place of your own write tool. "
        "To change part of a file, use safe_edit.",
    ),
    _tool(
        "safe_edit",
        "Edit",
        "Edit a file",
        "Replace exact text in a file, and get a short diff. Use this in place of your own edit or patch tool. "
        "old_string must occur once, unless replace_all is set. Line endings and encoding are kept.",
    ),
    _tool(
        "safe_delete",
        "delete_file",
        "Delete a file",
        "Delete one file. Use this in place of your own delete tool, and of rm. For a folder, use safe_bash.",
    ),
    _tool(
        "safe_bash",
        "Bash",
        "Run a command",
        "Run a bash command, and get its output and exit code. Use this in place of your own shell tool. "
        "Each call is a new shell with no stdin. It is ended after `timeout` seconds, so raise that for builds and "
        "tests, and, outside a sandbox, start a server with `> log 2>&1 &`. "
        "Long output keeps its start and its end.",
    ),
)
