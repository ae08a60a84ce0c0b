"""Turns the checks' results into the report, as data and as lines to read.

The data is what `doctor --json` and the `doctor` tool give, so its keys are a stable interface. A check's `status` is
ok, note, warn or fail. A client's `checked_with` is client, runner or docs.
"""

from collections.abc import Iterator, Sequence

from mcp_augment.clients.client import Client
from mcp_augment.core import Json, Project, counted
from mcp_augment.doctor.context import Check, ClientRegistration, DoctorContext
from mcp_augment.secrets.masking import mask

_FORMAT = 1
_ABILITIES = {"ask": "Asks", "rewrite": "Rewrites", "context": "Context", "replace_output": "Masks"}
_TESTED_ON = {"client": "{}", "runner": "its hook runner {}", "docs": "its docs only"}


def _state(wiring: ClientRegistration, checks: Sequence[Check]) -> str:
    own = [check for check in checks if check.client == wiring.client.name]
    if not wiring.hooks and not wiring.faults:
        return "not wired" if wiring.is_installed or wiring.servers else "not found"
    is_proved = any(check.topic == "hook" and check.status == "ok" for check in own)
    if not is_proved or any(check.status == "fail" for check in own):
        return "failing"
    return "needs trust" if any(check.is_skipping for check in own) else "guarded"


def _check_data(check: Check, project: Project) -> Json:
    about = {"topic": check.topic, "status": check.status, "client": check.client or None}
    return about | {"text": mask(check.text, project.env), "fix": check.fix or None}


def _client_data(client: Client, state: str, checks: Sequence[Check]) -> Json:
    supports = {
        "ask": client.can_ask,
        "rewrite": client.rewrite is not None,
        "context": list(client.context_events),
        "replace_output": client.replaces_output,
        "events": list(client.events),
    }
    about: Json = {"name": client.name, "title": client.title, "state": state}
    found = next((check.found_version for check in checks if check.client == client.name and check.found_version), None)
    about |= {"found_version": found, "tested_version": client.tested_version or None}
    return about | {"checked_with": client.checked_with, "blind_spots": list(client.blind_spots), "supports": supports}


def as_data(context: DoctorContext, checks: Sequence[Check]) -> Json:
    return {
        "version": _FORMAT,
        "ok": not any(check.status == "fail" or check.is_skipping for check in checks),
        "project": None if context.project.is_none else context.project.root,
        "checks": [_check_data(check, context.project) for check in checks],
        "clients": [_client_data(wiring.client, _state(wiring, checks), checks) for wiring in context.wirings],
    }


def as_lines(report: Json) -> Iterator[tuple[str, str]]:
    """Each line, with the status that should colour it."""
    yield from _check_lines(report)
    yield from _client_table(report)
    yield "", ""
    yield from _summary_lines(report)


def _check_lines(report: Json) -> Iterator[tuple[str, str]]:
    titles = {each["name"]: each["title"] for each in report["clients"]}
    for name, title in ({None: report["project"] or "Outside any project"} | titles).items():
        if checks := [check for check in report["checks"] if check["client"] == name]:
            yield title, "heading"
            for check in checks:
                label = check["status"].upper() if check["status"] in ("warn", "fail") else check["status"]
                yield f"  {label:<5} {check['topic']:<10} {check['text']}", check["status"]
                if check["fix"]:
                    yield f"  {'':<16} Fix: {check['fix']}", ""
            yield "", ""


def _client_table(report: Json) -> Iterator[tuple[str, str]]:
    row = "{:<13}{:<13}{:<6}{:<10}{:<9}{:<9}{:<12}{}".format
    yield row("Client", "State", *_ABILITIES.values(), "Found", "Tested on"), "heading"
    present = [client for client in report["clients"] if client["state"] != "not found"] or report["clients"]
    for client in present:
        abilities = ("yes" if client["supports"][key] else "no" for key in _ABILITIES)
        tested = _TESTED_ON[client["checked_with"]].format(client["tested_version"])
        yield row(client["title"], client["state"], *abilities, client["found_version"] or "-", tested), ""
    if absent := [client["title"] for client in report["clients"] if client not in present]:
        yield f"Neither installed nor wired: {', '.join(absent)}.", ""


def _summary_lines(report: Json) -> Iterator[tuple[str, str]]:
    is_sound = not any(check["status"] == "fail" and not check["client"] for check in report["checks"])
    for state, lead, status in (
        ("guarded", "Guarded", "ok") if is_sound else ("guarded", "Wired, but see the failure above", "warn"),
        ("needs trust", "NOT GUARDED until you take the trust steps above", "fail"),
        ("not wired", "NOT GUARDED, and not wired", "warn"),
        ("failing", "FAILING", "fail"),
    ):
        if titles := [client["title"] for client in report["clients"] if client["state"] == state]:
            yield f"{lead}: {', '.join(titles)}.", status
    if failures := sum(check["status"] == "fail" for check in report["checks"]):
        yield f"{counted(failures, 'check')} failed.", "fail"
