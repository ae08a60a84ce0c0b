"""infra.containers"""

from collections.abc import Iterator

from mcp_augment.core import Json
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.verbs import Verb, by_rows, has_flag
from mcp_augment.shell.step import Step

_VOLUMES, _CLUSTER = "removes volumes and the data in them", "removes resources from a cluster"
_LIST_VOLUMES = "See what is there with `docker volume ls`, or stop a service with `docker compose stop web`."
_PREVIEW_DELETE = "Preview it with `kubectl delete deployment NAME --dry-run=client`, and let the user confirm."
_PRUNE_IMAGES = "Free space with `docker image prune` or `docker builder prune`, which lose no data."
_ROWS = (
    Verb("docker", "volume rm|remove|prune", _VOLUMES, _LIST_VOLUMES),
    Verb("docker", "compose down|rm", _VOLUMES, _LIST_VOLUMES, needs="-v --volumes"),
    Verb("docker-compose", "down|rm", _VOLUMES, _LIST_VOLUMES, needs="-v --volumes"),
    Verb("docker", "rm", _VOLUMES, _LIST_VOLUMES, needs="-v --volumes"),
    Verb("docker", "container rm", _VOLUMES, _LIST_VOLUMES, needs="-v --volumes"),
    Verb("docker", "rm|rmi", "removes every container or image", _PRUNE_IMAGES, needs="-a --all"),
    Verb("docker", "system prune|reset", "removes the stopped containers of every project", _PRUNE_IMAGES),
    Verb("docker", "container prune", "removes the stopped containers of every project", _PRUNE_IMAGES),
    Verb("docker", "image prune", "removes the unused images of every project", _PRUNE_IMAGES, needs="-a --all"),
    Verb("docker", "stack|service|secret|machine|node rm|remove|down", _CLUSTER),
    Verb("docker", "swarm leave", _CLUSTER),
    Verb("kubectl", "delete|drain|delete-project", _CLUSTER, _PREVIEW_DELETE),
    Verb("kubectl", "replace|apply", _CLUSTER, _PREVIEW_DELETE, needs="--prune"),
    Verb("kubectl", "replace", _CLUSTER, _PREVIEW_DELETE, needs="--force"),
    Verb("k3s microk8s minikube", "kubectl delete|drain", _CLUSTER, _PREVIEW_DELETE),
    Verb("helm", "uninstall|delete|del|un", _CLUSTER, "Preview it with `helm uninstall NAME --dry-run`."),
    Verb("helmfile skaffold", "destroy|delete", _CLUSTER),
    Verb("argocd flux velero istioctl kapp", "... delete|uninstall", _CLUSTER),
    Verb("nomad", "... stop", _CLUSTER, needs="-purge"),
    Verb("kind minikube k3d colima limactl multipass lxc incus kops", "... delete", "deletes a cluster or a machine"),
    Verb("kubeadm microk8s talosctl", "reset", "deletes a cluster or a machine"),
    Verb("ddev", "delete", _VOLUMES),
    Verb("lando", "destroy", _VOLUMES),
    Verb("supabase", "stop", _VOLUMES, needs="--no-backup"),
    Verb("vagrant", "destroy", "deletes a cluster or a machine"),
    Verb("virsh", "undefine|vol-delete|vol-wipe|pool-delete", "deletes a cluster or a machine"),
)


def _check(parsed: ParsedCall, options: Json) -> Iterator[Objection]:
    for step in parsed.steps:
        yield from by_rows(step, _ROWS)
        if step.program == "docker" and {"rm", "rmi"} & set(step.arguments[:2]):
            listings = parsed.command.unknowns.producers("".join(step.arguments))
            if any(map(_lists_everything, listings)):
                yield Objection("ask", step, "This removes the containers or images of every project.", _PRUNE_IMAGES)


def _lists_everything(step: Step) -> bool:
    return step.program == "docker" and "compose" not in step.arguments and not has_flag(step.arguments, "-f --filter")


CONTAINERS = Guard(
    "Removing volumes, every project's containers, cluster resources, or a local cluster or machine.",
    _check,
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
