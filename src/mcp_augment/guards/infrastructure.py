"""The `infra.*` guards, which ask before what a service cannot take back. Most cases are in `programs/`."""

import os
import re
from collections.abc import Iterator

from mcp_augment.guards.guard import Guard, Objection, entry_objections
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.programs.matching import has_flag
from mcp_augment.shell.options import leading_options

_LET_THE_USER_CONFIRM = "List what it would remove, and let the user confirm."
_PREVIEW_PLAN = "Preview it with `terraform plan -destroy`, and let the user confirm."
# An HTTP DELETE to one of these services deletes a resource just as the service's own client would.
_SERVICE_ADDRESS = (
    r"api\.(github|cloudflare|digitalocean|heroku|vercel|stripe)\.com|googleapis\.com|management\.azure|:9200\b"
)
_PRUNE_IMAGES = "Free space with `docker image prune` or `docker builder prune`, which lose no data."


def check_cloud(parsed: ParsedCall) -> Iterator[Objection]:
    yield from entry_objections("infra.cloud", parsed.steps, _LET_THE_USER_CONFIRM)
    for step in parsed.steps:
        is_delete = step.program == "curl" and has_flag(step.arguments, "-X=delete --request=delete")
        if is_delete and re.search(_SERVICE_ADDRESS, " ".join(step.arguments)):
            yield Objection("ask", step, "This deletes cloud resources.", _LET_THE_USER_CONFIRM)
    for effect in parsed.effects:
        if effect.action == "delete" and os.path.basename(effect.path).startswith("terraform.tfstate"):
            yield Objection("ask", effect.step, "This deletes the record of what is deployed.", _PREVIEW_PLAN)


def check_publish(parsed: ParsedCall) -> Iterator[Objection]:
    return entry_objections(
        "infra.publish", parsed.steps, "Prepare it, show what would happen, and let the user run it."
    )


def check_containers(parsed: ParsedCall) -> Iterator[Objection]:
    yield from entry_objections("infra.containers", parsed.steps, _LET_THE_USER_CONFIRM)
    for step in parsed.steps:
        if step.program == "docker" and {"rm", "rmi"} & set(leading_options("docker", step.arguments).operands[:2]):
            listings = parsed.command.unknowns.producers("".join(step.arguments))
            unfiltered = (each for each in listings if not has_flag(each.arguments, "-f --filter"))
            if any(each.program == "docker" and "compose" not in each.arguments for each in unfiltered):
                yield Objection("ask", step, "This removes the containers or images of every project.", _PRUNE_IMAGES)


CONTAINERS = Guard(
    "infra.containers",
    "Removing volumes, every project's containers, cluster resources, or a local cluster or machine.",
    check_containers,
    stops=(
        "docker volume prune -f",
        "docker compose down -v",
        "kubectl -n prod delete deploy api",
        "helm uninstall api",
    ),
    passes=(
        "docker compose down",
        "docker rm -f scratch",
        "kubectl delete -f app.yaml --dry-run=client",
        "kubectl get pods",
    ),
    recommended="ask",
)


CLOUD = Guard(
    "infra.cloud",
    "Deleting cloud resources, stored objects, deployed stacks or hosted repositories.",
    check_cloud,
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
    recommended="ask",
    needs="change",
)


PUBLISH = Guard(
    "infra.publish",
    "What cannot be recalled once a service has it: publishing a package, applying infrastructure unreviewed, merging "
    "past a branch's protection, or moving money.",
    check_publish,
    stops=("npm publish", "terraform apply -auto-approve"),
    passes=("npm publish --dry-run", "terraform plan", "docker push app:1.2", "kubectl apply -f app.yaml"),
    recommended="ask",
)
