"""`start_file_monitor`, `check_file_changed`, `notify_user` and `open_in_editor`: working beside a person."""

import os
from contextlib import suppress

from mcp_augment.core import Asking, Call, CallError, Json, describe, link_target
from mcp_augment.core.arguments import make_call
from mcp_augment.system import desktop
from mcp_augment.system.replacing import require_ordinary_file
from mcp_augment.tools.responses import as_json, refusal, timestamp
from mcp_augment.tools.tool import Response, Tool, ToolCall

_MAX_MONITORS = 1000


def _read_call(job: ToolCall) -> Call:
    return make_call("Read", {"file_path": job.arguments["file_path"]}, job.project.root, job.project)


def _holders(path: str) -> list[Json]:
    """The processes that have the file open. It is empty where there is no /proc, as on macOS."""
    path, found = os.path.realpath(path), []
    for pid in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with suppress(OSError):
            if any(link_target(f"/proc/{pid}/fd/{name}") == path for name in os.listdir(f"/proc/{pid}/fd")):
                found.append({"pid": int(pid), "name": os.path.basename(link_target(f"/proc/{pid}/exe"))})
    return found


def _snapshot(path: str) -> tuple[Json, tuple[int, ...]]:
    """What is shown of a file, and a finer stamp that also notices a save that keeps its size and time."""
    status = os.stat(path)
    shown = {"path": path, "mtime": status.st_mtime, "size": status.st_size}
    shown |= {"timestamp": timestamp(), "processes": _holders(path)}
    return shown, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _missing(error: OSError, path: str, job: ToolCall) -> str:
    return f"File not found: {job.project.show(path)}" if isinstance(error, FileNotFoundError) else describe(error)


def _remember(path: str, job: ToolCall) -> Json:
    monitors = job.context.caller.monitors
    monitors[path] = snapshot = _snapshot(path)
    if len(monitors) > _MAX_MONITORS:
        del monitors[next(iter(monitors))]
    return snapshot[0]


def _start_monitor(job: ToolCall) -> Response:
    path = _read_call(job).input["file_path"]
    try:
        return as_json(_remember(path, job))
    except OSError as error:
        return as_json({"path": path, "error": _missing(error, path, job)}, is_error=True)


def _check_changed(job: ToolCall) -> Response:
    path = _read_call(job).input["file_path"]
    if path not in job.context.caller.monitors:
        message = f"{job.project.show(path)} is not monitored; call start_file_monitor first"
        return as_json({"error": message}, is_error=True)
    original, original_stamp = job.context.caller.monitors[path]
    try:
        current, stamp = _snapshot(path)
    except OSError as error:
        return as_json({"path": path, "changed": True, "error": _missing(error, path, job)})
    details = {key: current[key] != original[key] for key in ("mtime", "size", "processes")}
    changed = stamp != original_stamp
    return as_json({"path": path, "changed": changed, "details": details, "current": current, "original": original})


def _open_in_editor(job: ToolCall) -> Asking[Response]:
    job.decision = decision = yield from job.admit(_read_call(job))
    if decision.refusal:
        return refusal(decision, status="error", error=decision.refusal)
    path = decision.call.input["file_path"]
    try:
        require_ordinary_file(os.stat(path), job.project.show(path))
        before = _remember(path, job)
        editor = desktop.open_in_editor(path, job.project)
    except (OSError, CallError) as error:
        message = _missing(error, path, job) if isinstance(error, OSError) else str(error)
        return as_json({"status": "error", "error": message}, is_error=True)
    original = {"original_mtime": before["mtime"], "original_size": before["size"]}
    return as_json({"status": "opened", "path": path, "editor": editor, **original})


def _notify_user(job: ToolCall) -> Asking[Response]:
    try:
        desktop.notify(job.arguments["title"], job.arguments["message"], job.project)
    except CallError as error:
        if job.arguments.get("file_path") and not (yield from _open_in_editor(job)).is_error:
            return as_json({"notified": True, "note": f"The file was opened in its place, because {error}."})
        return as_json({"notified": False, "error": f"{error}; say it in your reply"}, is_error=True)
    return as_json({"notified": True})


TOOLS = (
    Tool("start_file_monitor", _start_monitor),
    Tool("check_file_changed", _check_changed),
    Tool("notify_user", _notify_user),
    Tool("open_in_editor", _open_in_editor),
)
