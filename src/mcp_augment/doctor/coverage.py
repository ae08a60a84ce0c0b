"""Says how far each client's guarding goes: its version, what we cannot see in it, and where a question is lost."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from mcp_augment.clients.client import Client
from mcp_augment.core import ConfigError, describe, is_within, real
from mcp_augment.doctor.context import Check, DoctorContext, cause
from mcp_augment.system import process

_SECONDS = 15
_VERSION = r"\d+(?:\.\d+)+"


def _wired(context: DoctorContext) -> list[Client]:
    return [wiring.client for wiring in context.wirings if wiring.hooks or wiring.servers]


def check_versions(context: DoctorContext) -> Iterator[Check]:
    present = (each.client for each in context.wirings if each.hooks or each.servers or each.is_installed)
    with ThreadPoolExecutor() as pool:
        yield from pool.map(partial(_check_version, context), present)


def _check_version(context: DoctorContext, client: Client) -> Check:
    found, why_not = _find_version(context, client)
    tested = client.tested_version
    lead = f"Found {found}." if found else f"Its version is not known, since {why_not}."
    if client.checked_with == "docs":
        text = f"{lead} We have never run it, and follow its documentation."
    elif client.checked_with == "runner":
        text = f"{lead} We have run only its maker's hook runner, {tested}."
    elif not found:
        text = f"{lead} We have run {tested}."
    elif _numbers(found) == _numbers(tested):
        return Check("version", "ok", f"Found {found}, which we have run.", client=client.name, found_version=found)
    else:
        relation = "newer" if _numbers(found) > _numbers(tested) else "older"
        text = f"Found {found}, which is {relation} than the {tested} that we have run."
    return Check("version", "note", text, client=client.name, found_version=found)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def _find_version(context: DoctorContext, client: Client) -> tuple[str, str]:
    """The version that the client's program gives, or else why there is none."""
    project = context.project
    program = next(filter(None, map(project.find_program, client.programs)), None)
    if not program:
        return "", "its program is not on PATH"
    # An agent may have put a program of that name on PATH, and this would run it outside any sandbox.
    if context.is_for_agent:
        return "", "only the user's own `mcp-augment doctor` starts a client"
    if not project.is_none and is_within(real(program), project.root):
        return "", f"{project.show(program)} is inside the project, and was not started"
    command = f"`{os.path.basename(program)} --version`"
    try:
        done = process.run([program, "--version"], cwd="/", env=project.env, timeout_seconds=_SECONDS)
    except OSError as error:
        return "", f"{command} could not be run ({describe(error)})"
    if done.ending != "exited":
        return "", f"{command} gave no answer in {_SECONDS} s"
    version = None if done.exit_code else re.search(_VERSION, done.stdout.text())
    return (version[0], "") if version else ("", f"{command} did not give one")


def check_blind_spots(context: DoctorContext) -> Iterator[Check]:
    for client in _wired(context):
        yield from (Check("unseen", "note", text, client=client.name) for text in client.blind_spots)


def check_questions(context: DoctorContext) -> Iterator[Check]:
    policy = context.policy
    runs_unasked = policy.settings.ask_fallback == "warn" and not policy.is_unattended
    for client in _wired(context):
        if runs_unasked and not (client.can_ask and "elicitation" in policy.review.channels):
            text = (
                "With `ask_fallback: warn`, a call that asks runs unasked unless one of our own channels has a person."
            )
            yield Check("questions", "warn", text, "Take ask_fallback out of the config.", client.name)
        try:
            for report in client.check_asking(context.project) if client.check_asking else ():
                yield Check("questions", report.status, report.text, report.fix, client.name)
        except ConfigError as error:
            text = f"{cause(error)}, so whether it shows our questions is not known."
            yield Check("questions", "warn", text, "Correct that file.", client.name)
