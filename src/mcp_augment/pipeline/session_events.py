"""What happens in a session between its calls: its start and end, a prompt, the end of a turn, and notices."""

from collections.abc import Sequence

from mcp_augment.config.events import CUSTOM_EVENTS
from mcp_augment.core import Call, Finding, Json, in_force
from mcp_augment.hooks.after import run_event_hooks
from mcp_augment.hooks.checks import check_on_stop, custom_findings
from mcp_augment.pipeline.context import CallContext
from mcp_augment.secrets.masking import mask
from mcp_augment.shell.powershell.starting import notice_for

_CUSTOM_NAMES = {CUSTOM_EVENTS[name]: name for name in ("prompt", "stop", "session_start")}
_OFF_SWITCH = "The off switch is set, so nothing that the agent does is being checked."


def fire(context: CallContext, event: str, fields: Json) -> list[Finding]:
    """Run the user's hooks, guards and checks for an event that is not about a tool call. Gives what blocks it."""
    findings = run_event_hooks(context.runner, event, fields)
    # The client sets this when a turn was already prolonged by a hook. A guard or a check prolongs it only once.
    if fields.get("stop_hook_active"):
        return findings
    custom = custom_findings(context.runner, _CUSTOM_NAMES.get(event, ""), {"prompt": fields.get("prompt", "")})
    for finding in in_force(custom):
        if finding.verdict == "warn" or event == "SessionStart":
            context.trace.note("context", finding.explain())
        else:
            findings.append(finding)
    if event == "Stop":
        check_on_stop(context.runner)
    return findings


def give_notices(context: CallContext, about_client: Sequence[str] = ()) -> None:
    """Say what is wrong with the set-up, once a session. A notice that went away and comes back is said again."""
    notices, caller = [*context.policy.notices, *about_client], context.caller
    for notice in (each for each in notices if each not in caller.told):
        context.trace.note("warnings", mask(notice, context.project.env))
        if notice == context.policy.off:
            context.trace.note("messages", _OFF_SWITCH)
    caller.told = set(notices)


def warn_of_masking_limits(context: CallContext) -> None:
    """Tell the person, once a session, which secrets are not masked. The redactor must have looked at the files."""
    for warning in context.redactor.warnings if context.is_masking else ():
        say_once(context, "messages", warning)


def warn_of_unread_code(context: CallContext, call: Call) -> None:
    """Say once a session that PowerShell is read only in part."""
    if not context.policy.off and (notice := notice_for(context.steps(call))):
        say_once(context, "warnings", notice)


def say_once(context: CallContext, kind: str, text: str) -> None:
    """Add a note of that kind, unless the session has had it."""
    if text not in context.caller.warned_of:
        context.caller.warned_of.add(text)
        context.trace.note(kind, text)
