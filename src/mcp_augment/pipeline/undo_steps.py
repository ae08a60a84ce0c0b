"""Undo's part in a session: a step for each call that may change files, a point for each prompt."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mcp_augment.core import AugmentError, Call, describe
from mcp_augment.core.arguments import EDITING_TOOLS
from mcp_augment.core.loss import Loss
from mcp_augment.pipeline.context import CallContext
from mcp_augment.undo import commands, open_steps, points
from mcp_augment.undo.reach import Reach
from mcp_augment.undo.recorder import UndoRecorder, warm_up
from mcp_augment.undo.store import UndoStore

_MAX_MASKED_CHARACTERS = 20_000


def store_for(context: CallContext) -> UndoStore | None:
    if not context.policy.features.undo:
        return None
    store = UndoStore(context.project, context.policy)
    # A native hook that overruns refuses its call, so a checkpoint gets only a part of the time that is left.
    seconds_left = max(context.caller.deadline - time.monotonic(), 0)
    store.budget_seconds = round(min(store.budget_seconds, seconds_left / 8), 3)
    return store


def covers_all(context: CallContext) -> bool:
    """Whether every call that may change something gets a step, and not only those that are seen to."""
    undo = context.policy.features.undo
    return undo is not None and (undo.native == "all" or not context.caller.is_native)


def _reaches_of(context: CallContext, call: Call) -> Iterator[Reach]:
    """Nothing for a file tool, and for a call that needs no step."""
    meaning = context.meaning(call)
    is_read_only = meaning.description and meaning.description.read_only
    # Another server's tool may do more than we know of.
    if meaning.is_of_a_server and not is_read_only and covers_all(context):
        yield Reach({}, [call.cwd])
    if meaning.command and not is_read_only:
        command = context.steps(call)
        if not commands.only_reads(command) if covers_all(context) else commands.destroys(command):
            yield commands.reach_of(command, meaning.command.cwd)


def _as_recorded(context: CallContext, call: Call) -> list[Call]:
    """The call, and then the edits and the real command that it comes to."""
    meaning = context.meaning(call)
    kinds = EDITING_TOOLS if meaning.has_stand_in else (*EDITING_TOOLS, "Bash")
    return [call, *(each for each in meaning.calls if each is not call and each.tool in kinds)]


def open_step(context: CallContext, calls: Sequence[Call], key: str, promised: Sequence[Loss]) -> UndoRecorder | None:
    """Keep what the calls may change, as one step. With a key, another process can resume the step."""
    if not context.policy.features.undo:
        return None
    reaches = [reach for call in calls for reach in _reaches_of(context, call)]
    calls = [each for call in calls for each in _as_recorded(context, call)]
    if not (reaches or any(call.tool in EDITING_TOOLS for call in calls)) or not (store := store_for(context)):
        return None
    recorder = UndoRecorder(store, context.trace, context.caller, key)
    recorder.begin(calls, reaches, context.hide_for_storing, promised)
    return recorder


def resume_step(context: CallContext, key: str) -> UndoRecorder | None:
    """The step that was opened under a key, if there is one."""
    if not (store := store_for(context)) or not open_steps.has_files(store, key):
        return None
    recorder = UndoRecorder(store, context.trace, context.caller, key)
    recorder.resume()
    return recorder


def mark_point(context: CallContext, prompt: str = "") -> None:
    """Note a prompt, or with none the start of a session."""
    if store := store_for(context):
        try:
            points.mark(store, context.caller, context.hide_for_storing(prompt[:_MAX_MASKED_CHARACTERS]).strip())
        except OSError as error:
            if prompt:
                context.trace.note("warnings", f"This prompt cannot be rewound to: {store.folder}: {describe(error)}.")


def take_first_checkpoint(context: CallContext) -> None:
    """This can take long, and nobody should wait for it. If it fails, the next call tries again and says why."""
    if covers_all(context):
        with suppress(AugmentError, OSError):
            warm_up(UndoStore(context.project, context.policy), lambda: not context.caller.has_left)


def pass_on_news(context: CallContext) -> None:
    """Tell the agent of what has been taken back since its last event."""
    if context.policy.features.undo:
        for text in points.take_told(context.project, context.caller):
            context.trace.note("context", text)
