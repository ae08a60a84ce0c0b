"""Codex's rollouts, as of 0.177.3.

In code mode the model writes JavaScript that calls the tools. Inputs that it writes out are read from the script, which
also shows calls that were refused. Those that it computes are taken from Codex's events for what then ran.
"""

import json
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from mcp_augment.clients.codex import CLIENT
from mcp_augment.clients.tools import PATCH
from mcp_augment.core import Call, Json, Project
from mcp_augment.replay.calls import WRONG_SHAPE, PastCall, decoded, text_at, within
from mcp_augment.replay.javascript import tool_calls

_LINE_TYPES = "session_meta turn_context response_item event_msg compacted world_state token_usage_record".split()
_SHELLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
# Codex tells no hook of these, so no policy could have stopped them.
_UNSEEN = ("write_stdin", "wait")
_COMPUTED = "Its input was computed by a script, and the transcript does not show the result."


def transcripts(project: Project) -> Iterator[Path]:
    """Of all projects. Codex may have compressed some."""
    home = project.env.get(CLIENT.home_variable) or f"{project.home}/.codex"
    for name in ("sessions", "archived_sessions"):
        yield from (path for path in Path(home, name).rglob("*.jsonl*") if path.suffix in (".jsonl", ".zst"))


class CodexReader:
    def __init__(self) -> None:
        self.folder = ""
        self._cwd = self._session = self._time = ""
        self._announced: Counter[str] = Counter()
        """The commands and patches that were read from scripts, and whose events have not come yet."""
        self._computed: list[PastCall] = []
        """The last script's calls whose input is not known, and for which no event has come."""

    def claims(self, line: Json) -> bool:
        return line.get("type") in _LINE_TYPES and "payload" in line

    def calls_in(self, line: Json) -> Iterator[PastCall]:
        payload, self._time = line["payload"], text_at(line, "timestamp")
        if line["type"] in ("session_meta", "turn_context"):
            self._cwd = text_at(payload, "cwd") or self._cwd
            self.folder, self._session = self.folder or self._cwd, self._session or text_at(payload, "id")
        elif line["type"] == "response_item":
            yield from self._asked_for(payload)
        elif line["type"] == "event_msg" and payload["type"] == "item_completed":
            yield from self._ran(payload["item"])

    def left_over(self) -> Iterator[PastCall]:
        computed, self._computed = self._computed, []
        return iter(computed)

    def _asked_for(self, item: Json) -> Iterator[PastCall]:
        kind, call_id = item["type"], text_at(item, "call_id")
        if kind == "local_shell_call":
            yield self._call(call_id, "local_shell", item["action"])
        elif kind == "custom_tool_call" and item["name"] == "exec":
            yield from self.left_over()
            yield from self._in_script(call_id, item["input"])
        elif kind in ("function_call", "custom_tool_call") and item["name"] not in _UNSEEN:
            server = text_at(item, "namespace")
            name = f"{server.removesuffix('__')}__{item['name']}" if server.startswith("mcp__") else item["name"]
            yield self._call(call_id, name, json.loads(item["arguments"]) if kind == "function_call" else item["input"])

    def _in_script(self, script_id: str, script: str) -> Iterator[PastCall]:
        for number, (name, given) in enumerate(each for each in tool_calls(script) if each[0] not in _UNSEEN):
            call_id = script_id and f"{script_id}.{number}"
            if given is None:
                calls = (Call(name, {"script": script}, self._cwd),)
                self._computed.append(self._record(call_id, name, calls)._replace(missing=_COMPUTED))
            else:
                call = self._call(call_id, name, given)
                self._announced[_event_key(call)] += 1
                yield call

    def _ran(self, item: Json) -> Iterator[PastCall]:
        """The call that an event is about, if a script made it and did not write it out."""
        if not text_at(item, "id").startswith("exec-") or item["type"] not in ("CommandExecution", "FileChange"):
            return
        if item["type"] == "FileChange":
            call = self._call(item["id"], PATCH, "\n".join(_patch_lines(item["changes"])))
        else:
            cwd = unquote(text_at(item, "cwd").removeprefix("file://"))
            call = self._call(item["id"], "exec_command", {"command": item["command"], "workdir": cwd})
        if self._announced[key := _event_key(call)]:
            self._announced -= Counter([key])
        else:
            self._computed = [each for each in self._computed if each.tool != call.tool]
            yield call

    def _call(self, call_id: str, name: str, given: Any) -> PastCall:
        """A transcript has the model's names for tools, and the adapter expects those that a hook is given."""
        tool, cwd = name, self._cwd
        if name in _SHELLS:
            try:
                cwd = within(cwd, given.get("workdir") or given.get("working_directory"))
                tool, given = _as_hooks_see(given["cmd"] if "cmd" in given else given["command"])
            except WRONG_SHAPE:
                return self._record(call_id, name, ())
        return self._record(call_id, name, decoded("codex", tool, given, cwd))

    def _record(self, call_id: str, name: str, calls: tuple[Call, ...]) -> PastCall:
        return PastCall("codex", self._session, self._time, call_id, name, calls, self.folder)


def _as_hooks_see(command: str | list[str]) -> tuple[str, Json]:
    match command:
        case str(text):
            return "Bash", {"command": text}
        case [shell, "-c" | "-lc", text] if shell.endswith("sh"):
            return "Bash", {"command": text}
        case ["apply_patch", text]:
            return PATCH, {"command": text}
    return "Bash", {"command": shlex.join(command)}


def _event_key(call: PastCall) -> str:
    """What a script and the event for its call both show. An event spells a patch anew."""
    return call.tool if call.tool == PATCH or not call.calls else str(call.calls[0].input.get("command"))


def _patch_lines(changes: Json) -> Iterator[str]:
    for path, change in changes.items():
        yield f"*** {change['type'].capitalize()} File: {path}"
        if change["type"] == "add":
            yield from (f"+{line}" for line in change["content"].splitlines())
        elif change["type"] == "update":
            yield from [f"*** Move to: {change['move_path']}"] if change.get("move_path") else []
            yield change["unified_diff"].removesuffix("\n")
    yield "*** End Patch"
