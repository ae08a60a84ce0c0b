"""`get_hooks_config` and `manage_hook`."""

import os
from collections.abc import Iterable

from mcp_augment.config.layers import CommandEntry, compile_sources
from mcp_augment.config.models.hooks import EditCheck, HookEntry, HookModel
from mcp_augment.config.policy import EntryT, Handler, Policy, handler
from mcp_augment.config.sources import CLAUDE_SETTINGS, read_sources
from mcp_augment.config.trust import describe_scripts
from mcp_augment.core import Asking, Call, CallError, Finding, Json, Project
from mcp_augment.core.diffs import unified
from mcp_augment.install import hook_changes
from mcp_augment.install.hook_changes import MATCH_ALL, HookEdit
from mcp_augment.pipeline.admission import approve_policy_change
from mcp_augment.secrets.masking import MASK, mask_json, mask_url
from mcp_augment.tools.events import require_event
from mcp_augment.tools.responses import as_json, refusal
from mcp_augment.tools.tool import Response, Tool, ToolCall, checked_input

_MAX_ROUNDS = 5
_INSTEAD = "Ask the user to run `mcp-augment hooks` themselves."


def _shown(entry: CommandEntry) -> Json:
    """An entry as it was written, without what may be secret."""
    shown = entry.as_json()
    if isinstance(entry, HookEntry | HookModel) and entry.url:
        shown["url"] = mask_url(entry.url)
    if isinstance(entry, HookEntry):
        shown |= {"headers": dict.fromkeys(entry.headers, MASK)} if entry.headers else {}
        shown |= {"if": entry.condition.text} if entry.condition else {}
    if isinstance(entry, EditCheck) and entry.files:
        shown["files"] = [pattern.specifier for pattern in entry.files]
    return shown


def _by_event(handlers: Iterable[Handler[EntryT]]) -> dict[str, list[Handler[EntryT]]]:
    grouped: dict[str, list[Handler[EntryT]]] = {}
    for each in handlers:
        grouped.setdefault(each.event, []).append(each)
    return grouped


def describe_policy(policy: Policy, project: Project) -> Json:
    """The policy in force, with secrets masked."""
    path = project.config_file()
    hooks = {
        event: [{"matcher": each.matcher, "source": each.source, "hooks": [_shown(each.spec)]} for each in handlers]
        for event, handlers in _by_event(policy.hooks).items()
    }
    config = {
        "hooks": hooks,
        "rules": [{rule.verdict: rule.pattern.text, "reason": rule.reason} for rule in policy.rules],
        "custom_guards": [_shown(guard.spec) for guard in policy.custom_guards],
        "checks": {on: [_shown(each.spec) for each in checks] for on, checks in _by_event(policy.checks).items()},
        "settings": {name: value for name, value in policy.settings if value is not None}
        | ({"model": _shown(policy.settings.model)} if policy.settings.model else {}),
    }
    config = {"guards": {name: guard.mode for name, guard in policy.guards.items()}, **mask_json(config, project.env)}
    return {"config": config, "config_file": path, "file_exists": os.path.exists(path), "trust": policy.trust}


def listing(project: Project, policy: Policy, *, in_claude: bool) -> dict[str, list[Json]]:
    """The hooks in force, or those in Claude Code's project settings, by event."""
    handlers = list(policy.hooks)
    if in_claude:
        sources = read_sources(project, [os.path.join(project.root, name) for name in CLAUDE_SETTINGS])
        handlers = [handler(*hook, layer) for layer in compile_sources(sources, ()) for hook in layer.hooks()]
    rows: dict[str, list[Json]] = {}
    for each in handlers:
        row = {"matcher": each.matcher, "type": each.spec.type, "command": each.label}
        rows.setdefault(each.event, []).append(row | {"timeout": each.spec.timeout or None, "source": each.source})
    return dict(mask_json(rows, project.env))


def _manage_hook(job: ToolCall) -> Asking[Response]:
    context, project, arguments = job.context, job.project, job.arguments
    for _ in range(_MAX_ROUNDS):
        action, in_claude = _checked(arguments)
        if action == "list":
            return as_json({"hooks": listing(project, context.policy, in_claude=in_claude)})
        event, command, matcher = arguments["event_name"], arguments["command"], arguments.get("matcher", ".*")
        wanted = None if action == "remove" and matcher in MATCH_ALL else matcher
        hook_type, options = arguments.get("hook_type", "command"), {"timeout": arguments.get("timeout", 10)}
        edit = HookEdit(action, event, command, wanted, hook_type, options)
        change = hook_changes.plan(project, context.policy, edit, in_claude=in_claude)
        scripts = describe_scripts(change.trusted_before, change.trusted_after, project, with_text=True)
        details = "\n".join([unified(change.before, change.after, 60), *scripts])
        reason = f"This {action}s a {event} hook in {project.show(change.path)}, which changes what guards the agent."
        finding = Finding("self.protect", "ask", reason, instead=_INSTEAD, final=True)
        call = Call("manage_hook", arguments, project.root)
        job.decision = yield from approve_policy_change(context, call, finding, details)
        if job.decision.refusal:
            return refusal(job.decision, error=job.decision.refusal)
        if job.decision.call == call:
            hook_changes.apply(project, change)
            done: Json = {"removed": True, "event": event}
            if action == "add":
                done = {"added": True, "event": event, "matcher": matcher}
            return as_json(done | {"command": command, "config_file": change.path})
        arguments = checked_input(job, job.decision.call.input)
    raise CallError(f"the change was edited {_MAX_ROUNDS} times and never approved")


def _checked(arguments: Json) -> tuple[str, bool]:
    action, target = arguments["action"], arguments.get("target", "config")
    if action not in ("list", "add", "remove"):
        raise CallError("action must be list, add or remove")
    if target not in ("config", "claude"):
        raise CallError("target must be config or claude")
    if action != "list":
        if not arguments.get("event_name") or not arguments.get("command"):
            raise CallError(f"{action} needs an event_name and a command")
        require_event(arguments["event_name"])
    return action, target == "claude"


TOOLS = (
    Tool("get_hooks_config", lambda job: as_json(describe_policy(job.context.policy, job.project))),
    Tool("manage_hook", _manage_hook),
)
