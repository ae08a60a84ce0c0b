"""Says where our plugin is installed, and whether its client loads it. Other checks prove its hook and server."""

from collections.abc import Iterator

from mcp_augment.clients.wiring import events_in_use, registrations
from mcp_augment.doctor.context import Check, DoctorContext


def check_plugins(context: DoctorContext) -> Iterator[Check]:
    project = context.project
    for wiring in context.wirings:
        client, plugin = wiring.client, wiring.plugin
        if not client.plugin or not plugin:
            continue
        if plugin.obstacle and wiring.hooks:
            yield Check(
                "plugin", "note", f"{plugin.obstacle.text} `init`'s wiring does not need it.", client=client.name
            )
        elif plugin.obstacle:
            yield Check("plugin", "fail", plugin.obstacle.text, plugin.obstacle.fix, client.name)
        else:
            text = f"It loads our {client.plugin.noun} from {project.show(plugin.folder)}."
            yield Check("plugin", "ok", text, client=client.name)
            needed = events_in_use(client, context.policy)
            if missing := [event for event in needed if not registrations(client, project, event)]:
                text = f"The policy needs {', '.join(missing)}, which the {client.plugin.noun} does not register."
                yield Check("plugin", "warn", text, f"Run `mcp-augment init --client {client.name}`.", client.name)
