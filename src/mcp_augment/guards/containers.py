"""The guard `infra.containers`, which asks before volumes or clusters are removed. Most cases are in `programs/`."""

from collections.abc import Iterator

from mcp_augment.config.models.guards import GuardSetting
from mcp_augment.guards.guard import LET_THE_USER_CONFIRM, Guard, Objection, entry_objections
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.programs.matching import has_flag
from mcp_augment.shell.options import leading_options
from mcp_augment.shell.step import Step

_PRUNE_IMAGES = "Free space with `docker image prune` or `docker builder prune`, which lose no data."


def _check(parsed: ParsedCall, options: GuardSetting) -> Iterator[Objection]:
    yield from entry_objections("infra.containers", parsed.steps, "ask", LET_THE_USER_CONFIRM)
    for step in parsed.steps:
        if step.program == "docker" and {"rm", "rmi"} & set(leading_options("docker", step.arguments).operands[:2]):
            listings = parsed.command.unknowns.producers("".join(step.arguments))
            if any(map(_lists_everything, listings)):
                yield Objection("ask", step, "This removes the containers or images of every project.", _PRUNE_IMAGES)


def _lists_everything(step: Step) -> bool:
    return step.program == "docker" and "compose" not in step.arguments and not has_flag(step.arguments, "-f --filter")


CONTAINERS = Guard(
    "infra.containers",
    "Removing volumes, every project's containers, cluster resources, or a local cluster or machine.",
    _check,
    recommended="ask",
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
)
