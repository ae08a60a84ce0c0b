"""Undo for a client's own tools. A step is opened at the event before a tool, and closed at the one after."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from mcp_augment.clients.client import BEFORE, PROMPT, Event, EventOutcome
from mcp_augment.core import Call
from mcp_augment.core.arguments import EDITING_TOOLS
from mcp_augment.native.memory import name_for
from mcp_augment.native.worker import Line
from mcp_augment.pipeline.engine import Engine
from mcp_augment.secrets.masking import mask

if TYPE_CHECKING:
    from mcp_augment.undo.store import UndoStore

_TURN_ENDS = ("Stop", "SessionEnd", PROMPT)
_WAY_BACK = "safe_undo with id {0} brings {1} back, and so does the user's `mcp-augment undo {0}`"


class Undoing:
    """Most events need none of `undo/`, so it is imported late. Remarks go to the engine's trace."""

    def __init__(self, engine: Engine, event: Event, line: Line) -> None:
        self._engine = engine
        self._event = event
        self._line = line
        self._session = f"{name_for(engine.caller.runtime + engine.caller.session_id)}-"

    def handle(self, calls: Sequence[Call], outcome: EventOutcome) -> None:
        """`calls` are as the hooks left them. A question is opened for too, since its yes is not reported."""
        if self._event.name == BEFORE and outcome.action != "deny":
            self._before(calls)
        elif self._event.results:
            self._after(calls)
        elif self._event.name in _TURN_ENDS:
            self._move_on()

    def _key(self, calls: Sequence[Call]) -> str:
        subjects = [call.input.get("command") or call.input.get("file_path") for call in calls]
        return self._session + name_for(json.dumps(self._event.fields.get("tool_use_id") or subjects))

    def _open_files(self, prefix: str) -> list[str]:
        with suppress(OSError):
            names = os.listdir(f"{self._engine.project.own_state_folder}/undo/open")
            return [name for name in names if name.startswith(prefix)]
        return []

    def _store(self) -> "UndoStore":
        from mcp_augment.undo.store import UndoStore

        store = UndoStore(self._engine.project, self._engine.policy)
        # A hook that overruns refuses its call, so a checkpoint gets only a part of the time that is left.
        self._line.ask_for_time()
        store.budget_seconds = round(min(store.budget_seconds, max(self._line.deadline - time.monotonic(), 0) / 4), 3)
        return store

    def _move_on(self) -> None:
        """The session has gone on, so a call of it that is still open may never report its end."""
        if any(name.endswith(".json") for name in self._open_files(self._session)):
            from mcp_augment.undo.recording import settle

            with suppress(OSError):
                settle(self._store(), prefix=self._session, is_over=self._event.name in _TURN_ENDS)

    def _before(self, calls: Sequence[Call]) -> None:
        engine, scripts = self._engine, []
        if shell := [call for call in calls if call.tool == "Bash"]:
            from mcp_augment.undo import commands

            takes_all = engine.policy.features["undo"].get("native") == "all"
            read = (engine.steps(call) for call in shell)
            scripts = [
                each for each in read if (not commands.only_reads(each) if takes_all else commands.destroys(each))
            ]
        if not scripts and not any(call.tool in EDITING_TOOLS for call in calls):
            self._move_on()
            return
        from mcp_augment.undo.recorder import UndoRecorder

        recorder = UndoRecorder(self._store(), engine.trace, self._key(calls))
        recorder.begin(calls, scripts, engine.caller.client, lambda text: mask(engine.hide(text), engine.project.env))

    def _after(self, calls: Sequence[Call]) -> None:
        if not self._open_files(self._key(calls)):
            return
        from mcp_augment.undo.recorder import UndoRecorder, remarks

        recorder = UndoRecorder(self._store(), self._engine.trace, self._key(calls))
        recorder.resume()
        for line in remarks(recorder.finish(), _WAY_BACK):
            self._engine.trace.note("context", line)
