"""The `jq` tool, which runs a filter on one file."""

import os
import re
from functools import partial

from mcp_augment.core import Asking, Call, CallError, Json, Result, one_line, shorten
from mcp_augment.core.arguments import make_call
from mcp_augment.pipeline.context import CallContext
from mcp_augment.tools.running import run_guarded
from mcp_augment.tools.tool import Response, Tool, ToolCall
from mcp_augment.tools.toolsets.programs import locate
from mcp_augment.tools.toolsets.search.running import MAX_CHARACTERS, SearchRunner, check_texts

_NARROW = "narrow the filter, as with `keys`, `length` or `.[:10]`"
_FLAGS = {"raw": "--raw-output", "compact": "--compact-output", "slurp": "--slurp"}
# `[repeat(1)]` would take all memory before the time is up. macOS does not enforce this limit.
_IN_2_GB = ("/bin/sh", "-c", 'ulimit -v 2097152 2>/dev/null; exec "$@"', "sh")


def _run(job: ToolCall) -> Asking[Response]:
    given, project = job.arguments, job.project
    check_texts(given)
    if re.match(r'\s*(import|include)\s*"|\s*module\b', given["filter"]):
        raise CallError("a filter cannot use import, include or module; write its definitions out")
    program = locate("jq", project, job.context.policy)
    call = make_call("Read", {"file_path": given["file_path"]}, project.root, project)
    return (yield from run_guarded(job, call, partial(_query, program, given)))


def _query(program: str, given: Json, call: Call, context: CallContext) -> Result:
    path = call.input["file_path"]
    if not os.path.isfile(path):
        raise CallError(f"{context.project.show(path)} is not a file")
    # With `. |` before it, the filter cannot be taken for an option, and any `import` or `include` is a syntax error.
    text = ". | " + (given["filter"].strip() or ".")
    flags = [flag for name, flag in _FLAGS.items() if given.get(name)]
    # jq gets no environment for `env` or `$ENV` to print, and a HOME from which it can load no `.jq` file.
    runner = SearchRunner(context, given, {"HOME": os.devnull}, _NARROW)
    ran = runner.run([*_IN_2_GB, program, "-M", "-L", os.devnull, *flags, text, path], 10 * MAX_CHARACTERS)
    output = ran.output.decode("utf-8", "replace")
    data: Json = {"content": output, "truncated": len(output) > MAX_CHARACTERS}
    if data["truncated"]:
        # Mask before cutting, since masking does not recognise a secret that has been cut in two.
        data |= {"content": context.hide(output)[:MAX_CHARACTERS], "note": f"There is more than this; {_NARROW}."}
    if ran.exit_code:
        # The audit log keeps an error's first line, so jq's message, which may quote the file, starts on the second.
        data["error"] = f"jq failed with status {ran.exit_code}\n{shorten(context.hide(ran.errors), 1000)}".strip()
    elif ran.errors:
        data["stderr"] = one_line(context.hide(ran.errors), 1000)
    return Result(data)


TOOL = Tool("jq", _run)
