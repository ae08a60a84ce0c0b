"""infra.containers and infra.cloud"""

import os
import re
from collections.abc import Iterator

from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.scene import Scene
from mcp_augment.guards.verbs import Verb, first_match, has_flag
from mcp_augment.model import Json
from mcp_augment.shell.step import Step

_VOLUMES, _CLUSTER = "removes volumes and the data in them", "removes resources from a cluster"
_LIST_VOLUMES = "See what is there with `docker volume ls`, or stop the services with `docker compose stop`."
_PREVIEW_DELETE = "Preview it with `kubectl delete deployment NAME --dry-run=client`, and let the user confirm."
_PRUNE_IMAGES = "Free space with `docker image prune` or `docker builder prune`, which lose no data."
_CONTAINER_ROWS = (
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
    Verb("vagrant", "destroy", "deletes a cluster or a machine"),
    Verb("virsh", "undefine|vol-delete|vol-wipe|pool-delete", "deletes a cluster or a machine"),
)

_RESOURCES, _OBJECTS, _STACK = "deletes cloud resources", "deletes stored objects", "destroys deployed infrastructure"
_PREVIEW_PLAN = "Preview it with `terraform plan -destroy`, and let the user confirm."
_PREVIEW_S3 = "Preview it with `aws s3 rm s3://bucket/prefix --recursive --dryrun`, and let the user confirm."
_CLOUD_ROWS = (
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
    Verb("netlify firebase", "*:delete|*:remove|hosting:disable", _RESOURCES),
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
_LET_THE_USER = "List what it would remove, and let the user confirm."


def _by_rows(step: Step, rows: tuple[Verb, ...]) -> Iterator[Objection]:
    # A row with no loss is an exception to the rows after it.
    if (row := first_match(step, rows)) and row.loses:
        yield Objection("ask", step, f"This {row.loses}.", row.instead or _LET_THE_USER)


def _check_containers(scene: Scene, options: Json) -> Iterator[Objection]:
    for step in scene.steps:
        yield from _by_rows(step, _CONTAINER_ROWS)
        if step.program == "docker" and {"rm", "rmi"} & set(step.arguments[:2]):
            listings = scene.command.unknowns.producers("".join(step.arguments))
            if any(
                s.program == "docker" and not has_flag(s.arguments, "-f --filter") and "compose" not in s.arguments
                for s in listings
            ):
                yield Objection("ask", step, "This removes the containers or images of every project.", _PRUNE_IMAGES)


def _check_cloud(scene: Scene, options: Json) -> Iterator[Objection]:
    for step in scene.steps:
        yield from _by_rows(step, _CLOUD_ROWS)
        is_delete = step.program == "curl" and has_flag(step.arguments, "-X=delete --request=delete")
        if is_delete and re.search(_SERVICE_ADDRESS, " ".join(step.arguments)):
            yield Objection("ask", step, f"This {_RESOURCES}.", _LET_THE_USER)
    for effect in scene.effects:
        if effect.action == "delete" and os.path.basename(effect.path).startswith("terraform.tfstate"):
            yield Objection("ask", effect.step, "This deletes the record of what is deployed.", _PREVIEW_PLAN)


CONTAINERS = Guard(
    "infra.containers",
    "Removing volumes, every project's containers, cluster resources, or a local cluster or machine.",
    _check_containers,
    "ask",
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
CLOUD = Guard(
    "infra.cloud",
    "Deleting cloud resources, stored objects, deployed stacks or hosted repositories.",
    _check_cloud,
    "ask",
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
