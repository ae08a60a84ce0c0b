"""What a registered command says and does where mcp-augment cannot be run. So all of it is plain `sh`.

A machine that was set up, and any machine under `init --required`, refuses. Any other runs the calls, and says so.
Each message goes between double quotes in a shell, and into JSON, so it holds no quote or special character.
"""

import os

from mcp_augment.clients.client import BEFORE, Client, Event, EventOutcome
from mcp_augment.clients.records import Setup
from mcp_augment.core import LAUNCHER

_LAUNCHERS = os.path.dirname(LAUNCHER)
_STATE = os.path.dirname(_LAUNCHERS)
_INSTALL = "uv tool install or pipx install, with its git URL or a clone"
REPAIR = "mcp-augment could not be run, so tool calls are blocked."
"""How every refusal starts. `repair_message` adds the remedy."""
NOTICE = (
    "mcp-augment is not installed here, so tool calls run unguarded in this project. "
    f"Install it ({_INSTALL}), then run mcp-augment init."
)
# A name on PATH is not enough: pyenv and its kin leave a shim there that fails.
STARTS = "mcp-augment --version >/dev/null 2>&1"
IS_EXPECTED = f'[ -e "$HOME/{_LAUNCHERS}" ] || [ -e "$HOME/{_STATE}/wired.json" ] || {STARTS}'
"""A condition: this machine was set up, or has the program."""


def repair_message(setup: Setup) -> str:
    if setup.is_old_form:
        remedy = "install it and run mcp-augment sync, or take its entries out with mcp-augment uninstall"
        return f"{REPAIR} The user can {remedy}."
    install = f"The user can install it ({_INSTALL}) and, if that is not enough, run mcp-augment sync."
    if setup.is_required:
        return f"{REPAIR} These settings require it. {install}"
    return f"{REPAIR} {install} To do without it, they can rename the folder ~/{_STATE}."


def print_json(text: str) -> str:
    """A command that prints JSON with no `$` or backtick in it."""
    return 'printf "%s\\n" "{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"'))


def run_unguarded(client: Client, event: str) -> str:
    """A command that lets an event pass, with the notice if this session has not had it.

    It reads the whole event, since a client may take a closed pipe for a failure.
    """
    passes = _answer(client, event, EventOutcome())
    if event not in _events_for_notice(client):
        return f"cat >/dev/null; {passes}"
    # A headless client may show no message, so the model is told as well.
    context = f"Tell the user once: {NOTICE}" if event in client.context_events else ""
    tells = _answer(client, event, EventOutcome(message=NOTICE, context=context))
    # Only the checksum of the session's id goes into the path. With no id, or nowhere to write, the notice is repeated.
    session = f'$({{ grep -o "{client.session_key}.:[^,}}]*" || date; }} | sed -n 1p | cksum)'
    temp = "${TMPDIR:-/tmp}"
    is_first = f'mkdir "{temp}/mcp-augment-told-{client.name}-{session}" 2>/dev/null || [ ! -w "{temp}" ]'
    return f"if {is_first}; then {tells}; else {passes}; fi"


def _events_for_notice(client: Client) -> list[str]:
    """The start of a session, and one event that is always registered, for wiring that arrives in mid-session."""
    later = BEFORE if client.shows_messages else client.event_for_warnings
    return [later] + ["SessionStart"] * ("SessionStart" in client.context_events)


def _answer(client: Client, event: str, outcome: EventOutcome) -> str:
    text = client.encode(Event(event), outcome).stdout.strip()
    return print_json(text) if text else "true"
