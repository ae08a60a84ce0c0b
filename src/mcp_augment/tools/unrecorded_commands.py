"""The commands of clients' own shells that left no step, and that only the audit log knows of."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from mcp_augment.audit.reading import Log
from mcp_augment.audit.records import subject_of
from mcp_augment.audit.writing import stamp
from mcp_augment.config.policy import Policy
from mcp_augment.core import Project, describe, name_some, one_line
from mcp_augment.shell.steps import find_steps
from mcp_augment.undo import commands
from mcp_augment.undo.history import History

_MAX_COMMANDS = 200
_MAX_RECORDS = 20_000
_OPENS_WITHIN_SECONDS = 5


def unrecorded(project: Project, policy: Policy, history: History, since: float) -> list[str]:
    """A note that names the commands since a time that may have changed files and have no undo step, if any do."""
    if policy.features.undo and policy.features.undo.native == "all":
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
