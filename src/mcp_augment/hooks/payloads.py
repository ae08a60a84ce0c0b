"""A call and its result in the shapes that Claude Code's hooks expect, and their changes in ours.

Unlike Claude Code's, a command's `tool_response.stdout` has stdout and then stderr, and not the two interleaved. An
image that was read is given by its type and size, without its data.
"""

import shlex
from typing import Any

from mcp_augment.core import Call, Json, Project, Result, diffs
from mcp_augment.core.arguments import PARAMETERS
from mcp_augment.programs.matching import entry_for
from mcp_augment.shell.steps import find_steps

# The keys of a result that say what was done, and hold none of its output.
_BOOKKEEPING = "blocked file_path command exit_code wrote edited deleted bytes replacements backend".split()
_PAGING = ("start_line", "total_lines", "next_offset", "note")


def views_of(call: Call) -> list[Call]:
    """The forms in which hooks may see a call. Claude Code has no delete tool, so a delete is also shown as `rm`."""
    if call.tool != "delete_file":
        return [call]
    return [call, Call("Bash", {"command": shlex.join(("rm", call.input["file_path"]))}, call.cwd)]


def has_failed(call: Call, result: Result, project: Project) -> bool:
    """Whether Claude Code would fire `PostToolUseFailure`."""
    exit_code = result.data.get("exit_code", 0)
    if "error" in result.data or exit_code != 1:
        return "error" in result.data or exit_code != 0
    steps = find_steps(call.input["command"], call.cwd, {"HOME": project.home}).all
    return not steps or not entry_for(steps[-1].program).exit_1_is_answer


def _merged_output(data: Json) -> str:
    return "\n".join(filter(None, (str(data.get(name, "")).removesuffix("\n") for name in ("stdout", "stderr"))))


def result_fields(view: Call, result: Result, failed: bool) -> Json:
    """The fields that a hook gets after a tool. `tool_output` is the original mcp-augment's."""
    data = result.data
    fields: Json = {"tool_output": {"blocked": False, **data}}
    if not failed or view.tool == "Bash":
        fields["tool_response"] = _tool_response(view, result)
    if failed:
        lines = (data.get("error") or f"Exit code {data.get('exit_code')}", _merged_output(data))
        fields["error"] = "\n".join(filter(None, map(str, lines)))
        fields["is_interrupt"] = data.get("error") == "Command cancelled"
    return fields


def _tool_response(view: Call, result: Result) -> Json:
    data, given, previous = result.data, view.input, result.previous
    if view.tool not in PARAMETERS or "file" in data or "filePath" in data:
        # This came through `hook_event`, in whatever shape its sender uses.
        return data
    if view.tool == "Bash":
        flags = {"interrupted": "error" in data, "isImage": False, "noOutputExpected": False}
        return {"stdout": _merged_output(data), "stderr": "", **flags}
    path = given["file_path"]
    if view.tool == "Read":
        content = str(data.get("content", ""))
        if result.image:
            return {"type": "image", "file": {"type": result.image[0], "originalSize": len(result.image[1])}}
        # Claude Code counts a final newline as one more line.
        count = content.count("\n") + 1
        is_whole = data.get("start_line") == 1 and "note" not in data
        total = count if is_whole else data.get("total_lines", count)
        lines = {"numLines": count, "startLine": data.get("start_line", 1), "totalLines": total}
        return {"type": "text", "file": {"filePath": path, "content": content, **lines}}
    if view.tool == "Write":
        patch = [] if previous is None else diffs.hunks(previous, given["content"])
        kind = "create" if previous is None else "update"
        change = {"structuredPatch": patch, "originalFile": previous, "userModified": False}
        return {"type": kind, "filePath": path, "content": given["content"], **change}
    if view.tool == "Edit":
        texts = previous or "", given["old_string"], given["new_string"]
        before, old, new = (text.replace("\r\n", "\n") for text in texts)
        edit = {"filePath": path, "oldString": given["old_string"], "newString": given["new_string"]}
        change = {"originalFile": before, "structuredPatch": diffs.hunks(before, before.replace(old, new))}
        return {**edit, **change, "userModified": False, "replaceAll": given["replace_all"]}
    return {"filePath": path}


def _replaced(result: Result, fields: Json) -> Result:
    """The result with `fields` in place of all its output, so that nothing that a hook redacted is left in it."""
    kept = {key: value for key, value in result.data.items() if key in _BOOKKEEPING}
    if "error" in result.data:
        # A command's error only says how it was ended. A file tool's may quote the file.
        kept["error"] = result.data["error"] if "exit_code" in result.data else "The tool failed"
    emptied = {key: "" for key in ("stdout", "stderr", "content") if key in result.data}
    return Result(kept | emptied | fields)


def withheld(result: Result, why: str) -> Result:
    return _replaced(result, {"withheld": why})


def with_updated_output(view: Call, result: Result, value: Any) -> Result | None:
    """The result after `updatedToolOutput`, or None if the value has no shape that can be used."""
    if isinstance(value, str):
        if "error" in result.data and view.tool != "Bash":
            return _replaced(result, {"error": value})
        return _replaced(result, {{"Bash": "stdout", "Read": "content"}.get(view.tool, "output"): value})
    if not isinstance(value, dict):
        return None
    if view.tool == "Bash":
        streams = {name: value.get(name, "") for name in ("stdout", "stderr")}
        is_usable = "stdout" in value and all(isinstance(stream, str) for stream in streams.values())
        return _replaced(result, streams) if is_usable else None
    if view.tool != "Read":
        return _replaced(result, {} if view.tool in PARAMETERS else value)
    file = value.get("file")
    if not isinstance(file, dict) or not isinstance(file.get("content"), str):
        return None
    paging = {key: result.data[key] for key in _PAGING if key in result.data}
    return _replaced(result, {"content": file["content"], **paging})


def with_modified_output(result: Result, changes: Json) -> Result:
    """The result with `modifiedOutput` merged in."""
    data = result.data | {key: value for key, value in changes.items() if key != "blocked"}
    if "error" in changes and changes["error"] != result.data.get("error") and "stdout" in data:
        # The `error` that the hook was shown held the command's output, so replacing it replaces that too.
        data |= {name: changes.get(name, "") for name in ("stdout", "stderr")}
    return Result(data, None if "content" in changes else result.image, result.previous)
