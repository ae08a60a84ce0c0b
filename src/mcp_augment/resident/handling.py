"""Handles one decoded event: loads the policy, gets the outcome, and adds what else there is to say."""

import os
import shlex
from contextlib import suppress

from mcp_augment import clients
from mcp_augment.clients.caller import Caller
from mcp_augment.clients.client import AFTER, BEFORE, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.wiring import events_in_use, has_plugin, reaches_us, registrations
from mcp_augment.config.loading import Loader
from mcp_augment.config.policy import Policy
from mcp_augment.core import Project, StateError, worded
from mcp_augment.guards.registry import GUARDS
from mcp_augment.pipeline.session_events import give_notices
from mcp_augment.resident.events import outcome_of, rehearse
from mcp_augment.resident.line import ReplyLine
from mcp_augment.resident.memory import SessionMemory
from mcp_augment.resident.relayed import RelayedEvent
from mcp_augment.resident.request import HookRequest
from mcp_augment.resident.twins import once
from mcp_augment.system.project_root import project_or_none
from mcp_augment.system.resident_address import HOOKS_RAN_VARIABLE
from mcp_augment.system.state import save_exports

_HOOKS_RAN_TWICE = (
    "mcp-augment's resident process ended while it was handling {}, so that event was handled again. "
    "The user's hooks may have run twice."
)


def handle(relayed: RelayedEvent, line: ReplyLine) -> None:
    """Answer on the line, then do what the agent need not wait for."""
    client, event, options, relay = relayed
    workspace = os.path.join(relay.cwd, event.workspace)
    # The call that this event ends may have deleted the project.
    is_known = os.path.isdir(workspace) or not os.path.isdir(relay.cwd)
    project = project_or_none(options.project, relay.env, workspace if is_known else relay.cwd, may_be_gone=True)
    policy = Loader(project, GUARDS).enforced()
    if client.runs_claude_hooks or clients.load(options.client).runs_claude_hooks:
        policy = policy._replace(hooks=tuple(hook for hook in policy.hooks if not hook.is_imported))
    request = HookRequest(relayed, project, policy, line)
    caller = request.caller
    if event.session == "doctor" and project.env.get("MCP_AUGMENT_DOCTOR") == "1":
        line.answer(client.encode(event, rehearse(request)))
        return
    if _has_user_programs(policy, event):
        line.announce_hooks()
    if HOOKS_RAN_VARIABLE in relay.env:
        request.context.trace.note("warnings", _HOOKS_RAN_TWICE.format(event.name))
    memory = SessionMemory(project, caller)

    def reply() -> ClientReply:
        if event.name == BEFORE:
            _check_wiring(request)
        outcome = outcome_of(request)
        if event.name == "SessionStart":
            _pass_on_exports(client, project, caller)
        _add_notes(outcome, request, memory)
        return client.encode(event, outcome)

    line.answer(once(relayed, project, line, reply))
    for work in request.context.afterwards:
        work()
    request.wait_for_background()
    memory.exchange(list(caller.held), takes_held=False)


def _has_user_programs(policy: Policy, event: Event) -> bool:
    events = {hook.event for hook in policy.hooks}
    events |= policy.custom_events
    related = {BEFORE: "PermissionRequest", AFTER: "PostToolUseFailure"}.get(event.name)
    return not events.isdisjoint((event.name, related))


def _check_wiring(request: HookRequest) -> None:
    """See which of the events that the policy needs are registered, and say once a session what is wrong."""
    client, project, notices = request.client, request.context.project, []
    wanted = [name for name in events_in_use(client, request.context.policy) if name != BEFORE]
    missing = [name for name in wanted if not reaches_us(client, project, name)]
    request.caller.reports_ends = AFTER in wanted and AFTER not in missing
    if missing and registrations(client, project, BEFORE):
        remedy = "The user can run `mcp-augment sync`, or `init --user` if their own config needs that."
        if has_plugin(client, project):
            remedy = "The plugin has only the common events. The user can add the rest with `mcp-augment init`."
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
    """Give what `SessionStart` hooks exported to `safe_bash`, and to the client's own shell where it has a way."""
    with suppress(StateError):
        save_exports(project, client.name, caller.command_env)
    if caller.command_env and (path := project.env.get(client.env_file_variable)):
        with open(path, "a", encoding="utf-8", errors="surrogateescape") as file:
            file.writelines(f"export {name}={shlex.quote(value)}\n" for name, value in caller.command_env.items())
