"""Reports the parts of an event that the adapter does not know, so that no new version is misread in silence."""

from collections.abc import Iterator

from mcp_augment.clients.client import AFTER, BEFORE, NOTHING, Client, Event
from mcp_augment.core import one_line
from mcp_augment.core.nested import texts_in
from mcp_augment.pipeline.guarded_call import GuardedCall
from mcp_augment.pipeline.session_events import say_once
from mcp_augment.resident.request import HookRequest

_ADVICE = "`mcp-augment doctor` shows whether its version is one that we have run."
_MAX_NAME_CHARACTERS = 120


def unknown_mode(client: Client, event: Event) -> str:
    """The client's permission mode, if it is not one that we know."""
    mode, known = event.payload.get("permission_mode"), client.shape.permission_modes
    return str(mode) if known and mode and mode not in known else ""


def report(request: HookRequest) -> None:
    """Warn of each unfamiliar part, once a session. The event is handled as far as it is understood."""
    if not request.context.policy.off:
        for text in _unfamiliar(request.client, request.event):
            say_once(request.context, "warnings", f"{request.client.title} {text} {_ADVICE}")


def _unfamiliar(client: Client, event: Event) -> Iterator[str]:
    if event.name == NOTHING:
        name = event.payload.get("hook_event_name")
        # An adapter may also find nothing to do for an event that it knows.
        if not any(name in names for names in client.events.values()):
            yield f"sent an event that we do not know{f' ({_shown(name)})' if name else ''}, and no hook ran for it."
    elif event.name == BEFORE and not event.is_ours:
        yield from _before_tool(client, event)
    elif event.name == AFTER and client.shape.output and client.shape.output(event.payload) is None:
        yield f"sent output of {_shown(event.tool)} in a shape that we do not know, so secrets in it may be unmasked."


def _before_tool(client: Client, event: Event) -> Iterator[str]:
    if missing := [key for key in client.shape.keys if key not in event.payload]:
        yield f"sent a call without {', '.join(missing)}, so it was judged with less than usual to go by."
    known = client.shape.arguments.get(event.tool)
    if known and isinstance(event.given, dict) and (others := sorted(event.given.keys() - set(known.split()))):
        names = _shown(", ".join(others))
        yield f"gave {event.tool} arguments that we do not know ({names}), so their effect was not judged."
    if mode := unknown_mode(client, event):
        effect = ", so our questions go to `mcp-augment review`" * client.can_ask
        yield f"is in a permission mode that we do not know ({_shown(mode)}){effect}."


def _shown(name: object) -> str:
    return one_line(str(name), _MAX_NAME_CHARACTERS)


def report_unread_secrets(request: HookRequest, guarded: GuardedCall) -> None:
    """After a tool: warn if a secret is in a part of the output that the adapter did not read, and so did not mask."""
    client, event = request.client, request.event
    if not client.shape.output or not request.context.is_masking:
        return
    read = set(texts_in([result.data for result in event.results]))
    others = [text for text in texts_in(client.shape.output(event.payload)) if text not in read]
    secrets = [text for text, masked in zip(others, guarded.hide(others), strict=True) if text != masked]
    if any(all(text not in each for each in read) for text in secrets):
        unable = f"This output holds a secret in a part that we cannot mask in {client.title}."
        request.context.trace.note("warnings", f"{unable} Do not repeat it, and tell the user.")
