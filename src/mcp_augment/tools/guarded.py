"""The `safe_*` tools for files and the shell."""

from functools import partial

from mcp_augment.core import Asking, Call, Result, describe
from mcp_augment.core.arguments import call_from_arguments
from mcp_augment.pipeline.context import CallContext
from mcp_augment.tools import shell
from mcp_augment.tools.operations import files, reading
from mcp_augment.tools.running import run_guarded
from mcp_augment.tools.tool import Response, Tool, ToolCall

_FILE_OPERATIONS = {"Read": reading.read, "Write": files.write, "Edit": files.edit, "delete_file": files.delete}


def _run(tool: str, job: ToolCall) -> Asking[Response]:
    call = call_from_arguments(tool, job.arguments, job.project.root, job.project)
    if tool == "Bash":
        shell.check_size(call.input["command"])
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


TOOLS = (
    Tool("safe_read", partial(_run, "Read")),
    Tool("safe_write", partial(_run, "Write")),
    Tool("safe_edit", partial(_run, "Edit")),
    Tool("safe_delete", partial(_run, "delete_file")),
    Tool("safe_bash", partial(_run, "Bash")),
)
