"""infra.cloud"""

import os
import re
from collections.abc import Iterator

from mcp_augment.core import Json
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.verbs import LET_THE_USER, Verb, by_rows, has_flag

_RESOURCES, _OBJECTS, _STACK = "deletes cloud resources", "deletes stored objects", "destroys deployed infrastructure"
_PREVIEW_PLAN = "Preview it with `terraform plan -destroy`, and let the user confirm."
_PREVIEW_S3 = "Preview it with `aws s3 rm s3://bucket/prefix --recursive --dryrun`, and let the user confirm."
_ROWS = (
    Verb("aws", "s3 rm|rb", _OBJECTS, _PREVIEW_S3),
    Verb("aws", "s3 sync", _OBJECTS, _PREVIEW_S3, needs="--delete"),
    Verb(
        "aws",
        "* delete|delete-*|batch-delete-*|terminate-*|purge-*|deregister-*|schedule-key-deletion|close-account",
        _RESOURCES,
    ),
    Verb("gcloud", "config|components|auth", ""),
    Verb("gcloud", "... delete|destroy|rm|bulk-delete", _RESOURCES),
    Verb("gcloud", "storage rsync", _OBJECTS, needs="--delete-unmatched-destination-objects"),
    Verb("gsutil", "rm|rb", _OBJECTS),
    Verb("gsutil", "rsync", _OBJECTS, needs="-d", unless="-n"),
    Verb("bq", "rm|truncate", _OBJECTS),
    Verb("az", "... delete|delete-batch|purge", _RESOURCES),
    Verb("az", "storage remove", _OBJECTS),
    Verb("azcopy", "remove|rm", _OBJECTS),
    Verb("azd", "down", _STACK),
    Verb("rclone", "delete|deletefile|purge|sync", _OBJECTS, unless="-n"),
    Verb("s3cmd s5cmd mc b2", "rm|rb|del", _OBJECTS),
    Verb("restic borg", "forget|prune|delete", "deletes backups", unless="-n"),
    Verb(
        "doctl hcloud linode-cli scw oci ibmcloud openstack vultr-cli eksctl civo",
        "... delete|*-delete|rm|terminate",
        _RESOURCES,
    ),
    Verb("terraform", "destroy", _STACK, _PREVIEW_PLAN),
    Verb("terraform", "run-all|run destroy", _STACK, _PREVIEW_PLAN),
    Verb("terraform", "apply", _STACK, _PREVIEW_PLAN, needs="-destroy --destroy"),
    Verb("terraform", "state rm|push", "changes the record of what is deployed", _PREVIEW_PLAN, unless="-dry-run"),
    Verb("terraform", "workspace delete", "changes the record of what is deployed", _PREVIEW_PLAN),
    Verb("pulumi", "destroy|down", _STACK, "Preview it with `pulumi destroy --preview-only`."),
    Verb("pulumi", "stack|state rm|delete", _STACK),
    Verb("cdk aws-cdk cdktf", "destroy", _STACK),
    Verb("serverless sls sst", "remove", _STACK),
    Verb("sam amplify copilot eb", "... delete|terminate", _STACK),
    Verb("heroku", "*:destroy|destroy", _RESOURCES),
    Verb("fly", "... destroy|delete", _RESOURCES),
    Verb("vercel", "... rm|remove", _RESOURCES),
    Verb("netlify netlify-cli ntl firebase firebase-tools", "*:delete|*:remove|hosting:disable", _RESOURCES),
    Verb("wrangler supabase railway neonctl neon pscale turso atlas databricks", "... delete|destroy", _RESOURCES),
    Verb("railway", "down", _RESOURCES),
    Verb("vault bao consul", "kv delete|destroy", "deletes stored secrets or settings"),
    Verb("vault bao", "secrets disable", "deletes stored secrets or settings"),
    Verb("gh glab", "repo|release|secret|issue delete", "deletes something on the code host"),
    Verb("gh glab", "api", "deletes something on the code host", needs="-X=delete --method=delete"),
    Verb("npm pnpm", "unpublish", "removes a published package"),
)
# An HTTP DELETE to one of these is the same act as the command-line tool's.
_SERVICE_ADDRESS = (
    r"api\.(github|cloudflare|digitalocean|heroku|vercel|stripe)\.com|googleapis\.com|management\.azure|:9200\b"
)


def _check(parsed: ParsedCall, options: Json) -> Iterator[Objection]:
    for step in parsed.steps:
        yield from by_rows(step, _ROWS)
        is_delete = step.program == "curl" and has_flag(step.arguments, "-X=delete --request=delete")
        if is_delete and re.search(_SERVICE_ADDRESS, " ".join(step.arguments)):
            yield Objection("ask", step, f"This {_RESOURCES}.", LET_THE_USER)
    for effect in parsed.effects:
        if effect.action == "delete" and os.path.basename(effect.path).startswith("terraform.tfstate"):
            yield Objection("ask", effect.step, "This deletes the record of what is deployed.", _PREVIEW_PLAN)


CLOUD = Guard(
    "Deleting cloud resources, stored objects, deployed stacks or hosted repositories.",
    _check,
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
