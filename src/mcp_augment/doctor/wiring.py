"""Checks which clients are wired, and whether their files still say what the policy needs."""

from collections.abc import Iterator

from mcp_augment.doctor.context import SYNC, Check, DoctorContext
from mcp_augment.install.wired import drift, in_old_form


def check_wiring(context: DoctorContext) -> Iterator[Check]:
    show = context.project.show
    if not any(wiring.hooks for wiring in context.wirings):
        yield Check("clients", "fail", "No client has our hook, so none is guarded.", "Run `mcp-augment init`.")
    for wiring in context.wirings:
        name = wiring.client.name
        for fault in wiring.faults:
            yield Check("wiring", "fail", f"{fault}, so our entries in it do nothing.", "Correct that file.", name)
        if not wiring.hooks and not wiring.faults and (wiring.is_installed or wiring.servers):
            text = (
                f"It {'has our server' if wiring.servers else 'is installed'}, but its own tools are not guarded here."
            )
            yield Check("wiring", "warn", text, f"Run `mcp-augment init --client {name}`.", name)
        # Claude Code's two project files are one registration.
        if len({hook.is_user for hook in wiring.hooks}) > 1:
            places = " and ".join(dict.fromkeys(show(hook.path) for hook in wiring.hooks))
            yield Check("duplicates", "note", f"The hook is in {places}. Each call is still judged once.", client=name)
        if len(names := dict.fromkeys(server.name for server in wiring.servers)) > 1:
            text = f"The server is registered as {' and '.join(names)}, so the model sees each tool twice."
            yield Check("duplicates", "note", text, "Remove the entry that is not named mcp-augment.", name)


def check_drift(context: DoctorContext) -> Iterator[Check]:
    failures = drift(context.project, context.policy)
    lines = failures or list(in_old_form(context.project))
    for line in lines:
        text, _, advice = line.rpartition("; ") if "; " in line else (line, "", "")
        fix = f"{advice[:1].upper()}{advice[1:]}." if advice else SYNC
        yield Check("drift", "fail" if failures else "warn", f"{text}.", fix)
    if not lines and any(wiring.hooks for wiring in context.wirings):
        yield Check("drift", "ok", "Our entries in the clients' files are as the policy needs them.")
