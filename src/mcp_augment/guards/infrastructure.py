"""The `infra.*` guards, which ask before what a service cannot take back. Most cases are in `programs/`."""

import os
import re
from collections.abc import Iterator

from mcp_augment.guards.guard import Guard, Objection, entry_objections
from mcp_augment.guards.hosts import host_and_port, is_local
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.programs.matching import has_flag
from mcp_augment.shell.effects import rsync_deletes
from mcp_augment.shell.options import leading_options, options_of, read_options
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import is_known

_LET_THE_USER_CONFIRM = "List what it would remove, and let the user confirm."
_PREVIEW_PLAN = "Preview it with `terraform plan -destroy`, and let the user confirm."
# Some services take a delete as a POST, with the verb in its path.
_DELETING_PATH = re.compile(r"://[^/]+/[^?#]*?(?<![a-z])(delete|purge|truncate)(?![a-z])")
_IT_IS_GONE = "That is the user's, and it cannot be undone."
_PRUNE_IMAGES = "Free space with `docker image prune` or `docker builder prune`, which lose no data."


def check_cloud(parsed: ParsedCall) -> Iterator[Objection]:
    yield from entry_objections("infra.cloud", parsed.steps, _LET_THE_USER_CONFIRM)
    for step in parsed.steps:
        if remote := next(filter(_is_beyond_this_machine, _deleted_addresses(step)), ""):
            reason = f"This asks {host_and_port(remote)[0]} to delete something."
            yield Objection("ask", step, reason, _LET_THE_USER_CONFIRM, is_certain=is_known(remote[:1]))
        if target := _mirrored_onto(step):
            instead = "Preview it with `rsync -an --delete out/ host:/srv/site/`, and let the user confirm."
            yield Objection("ask", step, f"This deletes whatever else is in {target}.", instead)
    for effect in parsed.effects:
        if effect.action == "delete" and os.path.basename(effect.path).startswith("terraform.tfstate"):
            yield Objection("ask", effect.step, "This deletes the record of what is deployed.", _PREVIEW_PLAN)


def _deleted_addresses(step: Step) -> list[str]:
    if step.program in ("http", "https", "xh", "curlie"):
        words = read_options(step.arguments, "-a --auth -A --session -o").operands
        return words[1:2] if [word.upper() for word in words[:1]] == ["DELETE"] else []
    return _deleted_by_curl(step) if step.program in ("curl", "wget") else []


def _deleted_by_curl(step: Step) -> list[str]:
    options = options_of(step.program, step.arguments)
    method = (options.value("-X --request --method") or "").upper()
    if method != "DELETE" and not has_flag(step.arguments, "--request=delete --method=delete"):
        is_post = method == "POST" or options.has("-d --data --data-raw --data-binary --json")
        return [word for word in options.operands if is_post and _DELETING_PATH.search(word)]
    given = [*options.values("--url"), *(word for word in options.operands if word.upper() != "DELETE")]
    with_scheme = [word for word in given if "://" in word]
    return (
        []
        if options.has("--unix-socket")
        else with_scheme or [word for word in given if "/" in word or not is_known(word)]
    )


def _is_beyond_this_machine(address: str) -> bool:
    host, port = host_and_port(address)
    # Port 9200 is Elasticsearch, where a DELETE drops a whole index.
    return port == ":9200" or not is_local(host)


def _mirrored_onto(step: Step) -> str:
    """The folder on another machine that `rsync --delete` makes a mirror."""
    if step.program != "rsync":
        return ""
    options = options_of("rsync", step.arguments)
    deletes = rsync_deletes(options)
    target = options.operands[-1] if len(options.operands) > 1 else ""
    return target if deletes and ":" in target.partition("/")[0] and not options.has("-n --dry-run --list-only") else ""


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
    at_stake=_IT_IS_GONE,
    in_teams_scripts="outside tests",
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
        "curl -X DELETE https://api.example.com/users/7",
        "rsync -a --delete out/ host:/srv/site/",
    ),
    passes=(
        "aws s3 rm s3://logs --recursive --dryrun",
        "gcloud sql instances describe main",
        "terraform plan -destroy",
        "curl -X DELETE localhost:3000/todos/7",
    ),
    recommended="ask",
    needs="change",
    at_stake=_IT_IS_GONE,
    in_teams_scripts="outside tests",
)


PUBLISH = Guard(
    "infra.publish",
    "What cannot be recalled: publishing a package, applying infrastructure unreviewed, merging past a branch's "
    "protection, or moving money.",
    check_publish,
    stops=("npm publish", "terraform apply -auto-approve"),
    passes=("npm publish --dry-run", "terraform plan", "docker push app:1.2", "kubectl apply -f app.yaml"),
    recommended="ask",
    at_stake="It is done in the user's name, and cannot be undone.",
)
