"""The guard `infra.cloud`, which asks before cloud resources are deleted. Most of its cases are in `programs/`."""

import os
import re
from collections.abc import Iterator

from mcp_augment.config.models.guards import GuardSetting
from mcp_augment.guards.guard import LET_THE_USER_CONFIRM, Guard, Objection, entry_objections
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.programs.matching import has_flag

_PREVIEW_PLAN = "Preview it with `terraform plan -destroy`, and let the user confirm."
# An HTTP DELETE to one of these services deletes a resource just as the service's own client would.
_SERVICE_ADDRESS = (
    r"api\.(github|cloudflare|digitalocean|heroku|vercel|stripe)\.com|googleapis\.com|management\.azure|:9200\b"
)


def _check(parsed: ParsedCall, options: GuardSetting) -> Iterator[Objection]:
    yield from entry_objections("infra.cloud", parsed.steps, "ask", LET_THE_USER_CONFIRM)
    for step in parsed.steps:
        is_delete = step.program == "curl" and has_flag(step.arguments, "-X=delete --request=delete")
        if is_delete and re.search(_SERVICE_ADDRESS, " ".join(step.arguments)):
            yield Objection("ask", step, "This deletes cloud resources.", LET_THE_USER_CONFIRM)
    for effect in parsed.effects:
        if effect.action == "delete" and os.path.basename(effect.path).startswith("terraform.tfstate"):
            yield Objection("ask", effect.step, "This deletes the record of what is deployed.", _PREVIEW_PLAN)


CLOUD = Guard(
    "infra.cloud",
    "Deleting cloud resources, stored objects, deployed stacks or hosted repositories.",
    _check,
    needs="change",
    recommended="ask",
    stops=(
        "aws s3 rm s3://logs --recursive",
        "gcloud sql instances delete main",
        "terraform destroy",
        "gh repo delete o/r",
    ),
    passes=(
        "aws s3 rm s3://logs --recursive --dryrun",
        "gcloud sql instances describe main",
        "terraform plan -destroy",
    ),
)
