"""Opens an undo step before a call that may change files."""

import time
from collections.abc import Sequence

from mcp_augment.core import Call
from mcp_augment.core.arguments import EDITING_TOOLS
from mcp_augment.pipeline.context import CallContext
from mcp_augment.shell.step import Steps
from mcp_augment.undo import commands, recording
from mcp_augment.undo.recorder import UndoRecorder
from mcp_augment.undo.store import UndoStore


def store_for(context: CallContext) -> UndoStore | None:
    if not context.policy.features.undo:
        return None
    store = UndoStore(context.project, context.policy)
    # A native hook that overruns refuses its call, so a checkpoint gets only a part of the time that is left.
    seconds_left = max(context.caller.deadline - time.monotonic(), 0)
    store.budget_seconds = round(min(store.budget_seconds, seconds_left / 4), 3)
    return store


def _needs_checkpoint(context: CallContext, command: Steps) -> bool:
    undo = context.policy.features.undo
    if context.caller.is_native and undo and undo.native != "all":
        return commands.destroys(command)
    return not commands.only_reads(command)


def open_step(context: CallContext, calls: Sequence[Call], key: str) -> UndoRecorder | None:
    """Keep what the calls may change, as one step. With a key, another process can resume the step."""
    if not (store := store_for(context)):
        return None
    scripts = [context.steps(call) for call in calls if call.tool == "Bash"]
    scripts = [script for script in scripts if _needs_checkpoint(context, script)]
    if not scripts and not any(call.tool in EDITING_TOOLS for call in calls):
        return None
    recorder = UndoRecorder(store, context.trace, key)
    recorder.begin(calls, scripts, context.caller.client, context.hide_for_storing)
    return recorder


def resume_step(context: CallContext, key: str) -> UndoRecorder | None:
    """The step that was opened under a key, if there is one."""
    if not (store := store_for(context)) or not recording.has_files(store, key):
        return None
    recorder = UndoRecorder(store, context.trace, key)
    recorder.resume()
    return recorder
