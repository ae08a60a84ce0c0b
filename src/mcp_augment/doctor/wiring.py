"""Checks which clients are wired, whether their files say what the policy needs, and whether they will run our hook."""

from collections.abc import Iterator

from mcp_augment.clients.client import PROMPT
from mcp_augment.clients.wiring import events_for_rewind, registrations
from mcp_augment.core import ConfigError, counted
from mcp_augment.doctor.context import SYNC, Check, ClientRegistration, DoctorContext, cause
from mcp_augment.install.client_rules import CANNOT_READ, COPY_THEM, ClientRules
from mcp_augment.install.ledger import read_ledger
from mcp_augment.install.wired import drift, in_old_form


def check_wiring(context: DoctorContext) -> Iterator[Check]:
    show = context.project.show
    if not any(wiring.hooks for wiring in context.wirings):
        yield Check("clients", "fail", "No client has our hook, so none is guarded.", "Run `mcp-augment init`.")
    here = read_ledger(context.project).scopes.get(context.project.root)
    chosen = here.events if here and here.is_local else {}
    for wiring in context.wirings:
        name = wiring.client.name
        for fault in wiring.faults:
            yield Check("wiring", "fail", f"{fault}, so our entries in it do nothing.", "Correct that file.", name)
        if not wiring.hooks and not wiring.faults:
            yield from _check_unwired(wiring, is_chosen=name in chosen)
        client, project = wiring.client, context.project
        if (
            wiring.hooks
            and PROMPT in events_for_rewind(client, context.policy)
            and not registrations(client, project, PROMPT)
        ):
            text = "It does not send us prompts, so `rewind` goes by bursts of calls."
            yield Check("wiring", "note", text, "Run `mcp-augment sync`.", name)
        # Claude Code's two project files are one registration.
        if len({(hook.is_user, hook.is_in_plugin) for hook in wiring.hooks}) > 1:
            places = " and ".join(dict.fromkeys(show(hook.path) for hook in wiring.hooks))
            yield Check("duplicates", "note", f"The hook is in {places}. Each call is still judged once.", client=name)
        if len(names := dict.fromkeys(server.name for server in wiring.servers)) > 1:
            text = f"The server is registered as {' and '.join(names)}, so the model sees each tool twice."
            yield Check("duplicates", "note", text, "Remove the entry that is not named mcp-augment.", name)


def _check_unwired(wiring: ClientRegistration, *, is_chosen: bool) -> Iterator[Check]:
    """A client that the person left out is only a warning. `drift` covers those of a wiring that is not local."""
    name = wiring.client.name
    if is_chosen:
        text = "It was chosen for this clone, and has no hook of ours. `init --local` writes no tracked file."
        fix = f"Run `mcp-augment sync`, or `mcp-augment init --user --client {name}`."
        yield Check("wiring", "fail", text, fix, name)
    elif wiring.is_installed or wiring.servers:
        text = f"It {'has our server' if wiring.servers else 'is installed'}, but its own tools are not guarded here."
        yield Check("wiring", "warn", text, f"Run `mcp-augment init --client {name}`.", name)


def check_drift(context: DoctorContext) -> Iterator[Check]:
    failures = drift(context.project, context.policy)
    lines = failures or list(in_old_form(context.project))
    for line in lines:
        text, _, advice = line.rpartition("; ") if "; " in line else (line, "", "")
        fix = f"{advice[:1].upper()}{advice[1:]}." if advice else SYNC
        yield Check("drift", "fail" if failures else "warn", f"{text}.", fix)
    if not lines and any(not hook.is_in_plugin for wiring in context.wirings for hook in wiring.hooks):
        yield Check("drift", "ok", "Our entries in the clients' files are as the policy needs them.")


def check_client_rules(context: DoctorContext) -> Iterator[Check]:
    for client in (each.client for each in context.wirings if each.servers):
        rules, gaps = ClientRules(context.project).read(client)
        yield from (Check("rules", "warn", gap, COPY_THEM, client.name) for gap in gaps)
        if not client.read_rules:
            yield Check("rules", "note", CANNOT_READ, COPY_THEM, client.name)
        elif count := len({rule.pattern.text for each in rules for rule in each.rules if rule.verdict != "allow"}):
            yield Check("rules", "ok", f"Our tools obey its {counted(count, 'permission rule')}.", client=client.name)


def check_client_trust(context: DoctorContext) -> Iterator[Check]:
    for client, hooks in ((each.client, each.hooks) for each in context.wirings if each.hooks):
        try:
            if client.check_trust:
                for report in client.check_trust(context.project, hooks):
                    yield Check("trust", report.status, report.text, report.fix, client.name, report.is_skipping)
            elif not client.tested_version:
                text = " ".join(["Its trust state cannot be read.", *client.steps])
                yield Check("trust", "note", text, client=client.name)
        except ConfigError as error:
            text = f"{cause(error)}, so whether it runs our hook is not known."
            yield Check("trust", "fail", text, "Correct that file.", client.name)
