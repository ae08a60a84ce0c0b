"""One event, from the policy in force to a reply that the client can take."""

import os
from contextlib import suppress

from mcp_augment.clients.caller import Caller
from mcp_augment.clients.client import AFTER, BEFORE, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.wiring import events_in_use, registrations
from mcp_augment.config.loading import Loader
from mcp_augment.core import worded
from mcp_augment.core.errors import StateError
from mcp_augment.core.project import Project
from mcp_augment.guards.registry import GUARDS
from mcp_augment.native.events import outcome_of, rehearse
from mcp_augment.native.memory import SessionMemory
from mcp_augment.native.options import HookOptions
from mcp_augment.native.request import HookRequest
from mcp_augment.native.twins import once
from mcp_augment.native.worker import Line
from mcp_augment.pipeline.session_events import give_notices
from mcp_augment.system.project_root import project_or_none
from mcp_augment.system.state import save_exports


def handle(client: Client, event: Event, options: HookOptions, line: Line) -> None:
    """Answer on the line, then see async hooks out."""
    start = event.workspace if os.path.isdir(event.workspace) else os.getcwd()
    project = project_or_none(options.project, dict(os.environ), start)
    policy = Loader(project, GUARDS).enforced()
    if client.runs_claude_hooks or options.client == "claude":
        policy = policy._replace(hooks=tuple(hook for hook in policy.hooks if not hook.is_imported))
    request = HookRequest(client, event, options, project, policy, line)
    caller = request.caller
    if event.session == "doctor" and project.env.get("MCP_AUGMENT_DOCTOR") == "1":
        line.answer(client.encode(event, rehearse(request)))
        return
    if any(hook.event == event.name or event.results for hook in policy.hooks):
        line.ask_for_time()
    memory = SessionMemory(project, caller)

    def reply() -> ClientReply:
        if event.name == BEFORE:
            _check_wiring(request)
        outcome = outcome_of(request)
        if event.name == "SessionStart":
            _pass_on_exports(client, project, caller)
        _add_notes(outcome, request, memory)
        return client.encode(event, outcome)

    line.answer(once(client, event, options, project, line, reply))
    request.wait_for_background()
    memory.exchange(list(caller.held), takes_held=False)


def _check_wiring(request: HookRequest) -> None:
    """See which of the events that the policy needs are registered, and say once a session what is wrong."""
    client, project, notices = request.client, request.context.project, []
    wanted = [name for name in events_in_use(client, request.context.policy) if name != BEFORE]
    missing = [name for name in wanted if not registrations(client, project, name)]
    request.caller.reports_ends = AFTER in wanted and AFTER not in missing
    if missing and registrations(client, project, BEFORE):
        remedy = "The user can run `mcp-augment sync`, or `init --user` if their own config needs that."
        notices.append(f"{client.title} does not yet send {', '.join(missing)} to the policy. {remedy}")
    give_notices(request.context, notices)


def _add_notes(outcome: EventOutcome, request: HookRequest, memory: SessionMemory) -> None:
    """Deliver what the client can take at this event, and hold the rest for the next that can."""
    client, event = request.client, request.event
    notes = request.notes()
    if client.shows_messages and outcome.action != "deny":
        outcome.message = "\n".join(f"mcp-augment: {text}" for kind, text in notes if kind != "context")
        notes = [note for note in notes if note[0] != "messages"]
    is_refusal = outcome.action == "deny" and event.name == BEFORE
    # Context at the end of a turn prolongs it, so only that event's own is worth it, and only once.
    may_prolong = any(kind == "context" for kind, _ in notes) and not event.fields.get("stop_hook_active")
    delivers = is_refusal or (event.name in client.context_events and (event.name != "Stop" or may_prolong))
    try:
        held = memory.exchange([] if delivers else notes, takes_held=delivers)
    except (StateError, OSError) as error:
        held = []
        outcome.message = f"{outcome.message}\nmcp-augment: text for the agent could not be kept: {error}".strip()
    text = "\n\n".join(worded(*note) for note in dict.fromkeys(held + notes))
    if is_refusal:
        outcome.reason = f"{outcome.reason}\n\n{text}".strip()
    elif delivers:
        outcome.context = text


def _pass_on_exports(client: Client, project: Project, caller: Caller) -> None:
    """Give what `SessionStart` hooks exported to `safe_bash`, and to Claude Code's own shell."""
    with suppress(StateError):
        save_exports(project, client.name, caller.command_env)
    if caller.command_env and client.name == "claude" and (path := project.env.get("CLAUDE_ENV_FILE")):
        import shlex

        with open(path, "a", encoding="utf-8", errors="surrogateescape") as file:
            file.writelines(f"export {name}={shlex.quote(value)}\n" for name, value in caller.command_env.items())
