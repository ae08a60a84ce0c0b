"""`safe_undo`: takes a step back, once the guards have judged each file that this would change.

A hook that rewrites one of those writes or deletes refuses the undo, and no hook runs afterwards, so that the
restored bytes are exact. Without an id, nothing is changed if the last step is another client's.
"""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from mcp_augment.audit.reading import Log
from mcp_augment.audit.records import subject_of
from mcp_augment.audit.writing import stamp
from mcp_augment.clients.caller import Caller
from mcp_augment.config.policy import SECRET_GUARD
from mcp_augment.core import Asking, Call, CallError, Finding, Project, describe, strictest
from mcp_augment.core.text import counted, name_some, one_line
from mcp_augment.pipeline.context import CallContext, Examined
from mcp_augment.shell.steps import find_steps
from mcp_augment.tools import responses
from mcp_augment.tools.tool import Response, Tool, ToolCall
from mcp_augment.undo import commands, copies, files, states
from mcp_augment.undo.history import History, UndoStep
from mcp_augment.undo.plan import UNFINISHED, PathRestore, Reversal, UndoPlan, current_history, make_plan
from mcp_augment.undo.points import place_of
from mcp_augment.undo.restoring import apply_plan
from mcp_augment.undo.showing import diff_of, line_for, rows_of
from mcp_augment.undo.store import UndoStore

_DIFF_LINES = 120
_MAX_JUDGED_BYTES = 10_000_000
_SECRET_GUARDS = (SECRET_GUARD, "files.protected")
_MAX_ROWS = 30
_MAX_PATHS = 200
_MAX_COMMANDS = 200
_MAX_RECORDS = 20_000
_OPENS_WITHIN_SECONDS = 5


class _UndoContext(CallContext):
    """Judges each file of an undo as the write or delete that it is, so that a person is asked once about them all."""

    def __init__(self, context: CallContext, store: UndoStore, plan: UndoPlan) -> None:
        self._stand_in_for(context)
        self._context, self._store, self._plan = context, store, plan
        self._findings: list[Finding] | None = None

    def _call_for(self, move: PathRestore, is_secret: bool) -> Call:
        path = self._store.path_of(move.name)
        if not move.wanted or (states.is_folder(move.wanted) and states.blob_of(move.now)):
            return Call("delete_file", {"file_path": path}, self.project.root)
        is_shown = states.blob_of(move.wanted) and states.size_of(move.wanted) <= _MAX_JUDGED_BYTES and not is_secret
        data = copies.load(self._store, states.blob_of(move.wanted)) if is_shown else b""
        return Call("Write", {"file_path": path, "content": data.decode("utf-8", "replace")}, self.project.root)

    def _judge_files(self) -> Iterator[Finding]:
        moves = [move for move in self._plan.moves if not states.in_git_folder(move.name)]
        for move in [each for each in moves if states.blob_of(each.now) or states.blob_of(each.wanted)] or moves:
            if self.cancelled():
                raise CallError("cancelled before it ran")
            is_secret = files.is_secret_file(self._store, move.name, move.now, move.wanted)
            call = self._call_for(move, is_secret)
            final, findings, _ = self._context.examine(call, takes_proposals=False)
            if is_secret:
                # The agent never sees the contents, so a person may allow what the guards would refuse to a write.
                findings = [finding for finding in findings if finding.guard not in _SECRET_GUARDS]
                findings.append(Finding("undo", "ask", f"This undo changes {move.name}, a secret file.", final=True))
            if final != call:
                reason = f"A hook would change how {move.name} is written, and an undo restores only exact bytes."
                instead = "Ask the user to run the undo in their own terminal."
                findings.append(Finding("undo", "deny", reason, instead=instead, final=True))
            yield from findings
            if strictest(findings) == "deny" and self.policy.settings.mode == "auto":
                return

    def _questions(self) -> Iterator[str]:
        (step,) = self._plan.reversal.steps
        if step.is_unfinished:
            yield UNFINISHED
        if step.rewinds:
            yield "This takes back the user's own rewind."
        if any(states.in_git_folder(move.name) for move in self._plan.moves):
            yield "This undo changes git's own files."
        if self._plan.git and not _is_callers(step, self.caller):
            yield "This undo moves branches, the stash or the index for a call that another client made."

    def examine(self, call: Call, *, takes_proposals: bool = True) -> Examined:
        if self._findings is None:
            asks = (Finding("undo", "ask", reason, final=True) for reason in self._questions())
            self._findings = list(dict.fromkeys([*self.judge(call).findings, *self._judge_files(), *asks]))
        return Examined(call, self._findings)


def _is_callers(step: UndoStep, caller: Caller) -> bool:
    """A client names itself differently to its hook and over MCP, so the runtimes are compared, and not the names."""
    return Caller(step.client).runtime == Caller(one_line(caller.client, 60)).runtime


def _listing(history: History) -> Response:
    rows, total = rows_of(history)[:_MAX_ROWS], len(history.steps)
    lines = [*map(line_for, rows), *[f"[... {counted(total - len(rows), 'older step')}]"] * (total > len(rows))]
    return Response("\n".join(lines) or "There are no steps.", {"steps": rows, "total": total})


def _undo(job: ToolCall) -> Asking[Response]:
    context = job.context
    if not context.policy.features.undo:
        raise CallError("undo is switched off in this project's config")
    store = UndoStore(job.project, context.policy)
    history = current_history(store)
    if job.arguments.get("list"):
        return _listing(history)
    chosen = history.choose(job.arguments.get("id"))
    if not job.arguments.get("id") and not _is_callers(chosen, context.caller):
        raise CallError(
            f"nothing was changed, because the last step, {chosen.id} ({chosen.tool}: {chosen.subject}), was made by "
            f"another client, {chosen.client}. To undo it all the same, pass its id; `list` shows the other steps"
        )
    plan = make_plan(store, history, Reversal.of(chosen))
    plan.notes.extend(unrecorded(store, history, chosen.started))
    if plan.conflicts:
        raise CallError(
            f"nothing was changed, because {plan.explain_conflicts()}. Undo the later steps first, or ask the user, "
            f"who can run `mcp-augment undo {chosen.id} --force`"
        )
    diff = diff_of(store, plan, _DIFF_LINES, context.hide_for_storing)
    call = Call("safe_undo", {"step": plan.reversal.title, "changes": diff}, job.project.root)
    job.decision = decision = yield from job.admit(call, _UndoContext(context, store, plan))
    if not decision.refusal and decision.call != call:
        job.decision = decision = decision._replace(refusal="The undo was edited, and it can only run as it is.")
    if decision.refusal:
        return responses.refusal(decision)
    job.check_not_cancelled()
    step = apply_plan(
        store, plan, context.caller.client, context.trace.call_id[:8], place_of(store.folder, context.caller)
    )
    data = {
        "blocked": False,
        "undone": chosen.id,
        "client": chosen.client,
        "undo_id": step.id,
        "restored": [move.name for move in plan.moves if move.wanted][:_MAX_PATHS],
        "removed": [move.name for move in plan.moves if not move.wanted][:_MAX_PATHS],
        "diff": diff,
    }
    changes = diff or "Its files were already as they had been before it."
    lines = [f"undid {plan.reversal.title}, made by {chosen.client}", changes]
    lines += [f"[{note}]" for note in (*plan.notes, f"To redo it, call safe_undo with id {step.id}.")]
    return Response("\n".join(lines), data | ({"note": " ".join(plan.notes)} if plan.notes else {}))


TOOLS = (Tool("safe_undo", _undo),)


def unrecorded(store: UndoStore, history: History, since: float) -> list[str]:
    """A note that names the commands since a time that may have changed files and have no undo step, if any do."""
    project, undo = store.project, store.policy.features.undo
    if undo and undo.native == "all":
        return []
    try:
        with Log(project) as log:
            found = list(islice(_without_step(log, project, history, since), _MAX_COMMANDS))
    except OSError as error:
        return [f"The audit log cannot be read ({describe(error)}), so later commands may have left no step."]
    if not found:
        return []
    return [
        f"Later commands ran in the client's own shell with no checkpoint: {name_some(found)}. What they changed or "
        "deleted cannot be undone. With `undo.native: all` in the config, such commands are covered."
    ]


def _without_step(log: Log, project: Project, history: History, since: float) -> Iterator[str]:
    steps = [step for step in history.steps if step.tool == "Bash" and step.ended >= since]
    for record in islice(log.newest_first(stamp(since)), _MAX_RECORDS):
        kind = record.get("project"), record.get("event"), record["tool"]
        if kind != (project.root, "PreToolUse", "Bash") or record.get("outcome") == "refused":
            continue
        text = subject_of(record)
        began = datetime.fromisoformat(record["time"]).timestamp() - record.get("ms", 0) / 1000
        if began < since or any(str(record.get("id")).startswith(step.id) for step in steps):
            continue
        # In the first release's log, a call and its step have different ids.
        near = (step for step in steps if 0 <= step.started - began < _OPENS_WITHIN_SECONDS)
        if any(one_line(text.partition("\n")[0], 10_000)[:200] in step.subject for step in near):
            continue
        command = find_steps(text, str(record.get("cwd") or project.root), project.env)
        # A command that always destroys was checkpointed, so if it has no step, it changed nothing.
        if not commands.only_reads(command) and not commands.always_destroys(command):
            yield f"`{one_line(text, 60)}`"
