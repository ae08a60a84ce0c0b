"""Reports whether each client's own settings and trust let it run our hook. The adapters do the reading."""

from collections.abc import Iterator

from mcp_augment.core import ConfigError
from mcp_augment.doctor.context import Check, DoctorContext
from mcp_augment.doctor.registered import cause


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
