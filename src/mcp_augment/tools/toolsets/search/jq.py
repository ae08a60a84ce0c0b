"""`jq`"""

import os
import re
from functools import partial

from mcp_augment.core import Asking, Call, CallError, Json, Result, one_line, shorten
from mcp_augment.core.arguments import Parameter, make_call
from mcp_augment.pipeline.context import CallContext
from mcp_augment.tools.running import run_guarded
from mcp_augment.tools.tool import Response, Tool, ToolCall
from mcp_augment.tools.toolsets.programs import locate
from mcp_augment.tools.toolsets.search.running import MAX_CHARACTERS, TIMEOUT, SearchRunner, check_texts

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
    # After a pipe, the filter is no option, and `import` and `include` are syntax errors however they are disguised.
    text = ". | " + (given["filter"].strip() or ".")
    flags = [flag for name, flag in _FLAGS.items() if given.get(name)]
    # With no environment, `env` and `$ENV` have nothing to show. This HOME holds no `.jq`.
    runner = SearchRunner(context, given, {"HOME": os.devnull}, _NARROW)
    ran = runner.run([*_IN_2_GB, program, "-M", "-L", os.devnull, *flags, text, path], 10 * MAX_CHARACTERS)
    output = ran.output.decode("utf-8", "replace")
    data: Json = {"content": output, "truncated": len(output) > MAX_CHARACTERS}
    if data["truncated"]:
        # Half of a secret would not be recognised afterwards.
        data |= {"content": context.hide(output)[:MAX_CHARACTERS], "note": f"There is more than this; {_NARROW}."}
    if ran.exit_code:
        # The first line of an error is logged, and jq's may quote the file.
        data["error"] = f"jq failed with status {ran.exit_code}\n{shorten(context.hide(ran.errors), 1000)}".strip()
    elif ran.errors:
        data["stderr"] = one_line(context.hide(ran.errors), 1000)
    return Result(data)


TOOL = Tool(
    "jq",
    "Query JSON (jq)",
    "Run a jq filter on a JSON or JSON Lines file, to get just the part that you need. It changes nothing, and sees "
    "no other file and no environment.",
    {
        "filter": Parameter("string", "The jq filter, such as `.dependencies | keys`."),
        "file_path": Parameter("string", "An absolute path, or one from the project root."),
        "raw": Parameter("boolean", "Print strings without quotes.", required=False),
        "compact": Parameter("boolean", "Print each value on one line.", required=False),
        "slurp": Parameter("boolean", "Read all of the file's values into one array.", required=False),
        "timeout": TIMEOUT,
    },
    _run,
    "reads",
)
