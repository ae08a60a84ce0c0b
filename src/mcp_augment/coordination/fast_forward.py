"""Fast-forwards a linked worktree to the mainline, if no work can be lost and no other agent is disturbed.

Nothing is moved when a session is resumed, cleared or compacted. Only the native hook can tell those from a fresh
start: to the server, each new connection is one. If the fetch fails, the move uses what is already known. The
repository's hooks do not run, but checkout filters such as Git LFS do.
"""

import os
import time
from collections.abc import Iterator, Mapping
from itertools import chain

from mcp_augment.config.models.agents import SyncConfig
from mcp_augment.coordination.claims import held_leases
from mcp_augment.coordination.control import Control, ControlContext
from mcp_augment.coordination.mainline import HEADS, Mainline, Repository, find_mainline
from mcp_augment.coordination.store import Agent, all_agents
from mcp_augment.core import GitError, counted, describe, name_some, one_line
from mcp_augment.git.queries import Git, Status, find_top
from mcp_augment.git.repository import checkout_of
from mcp_augment.secrets.masking import mask
from mcp_augment.system import process

FETCH_SECONDS = 5.0
# Generous, since a move that is cut short leaves some files old and some new.
_MOVE_SECONDS = 120.0
_FETCH_FLAGS = ("--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--refmap=")
_UNFINISHED = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase or `git am`",
    "MERGE_HEAD": "a merge",
    "BISECT_LOG": "a bisect",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick or a revert",
}
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "submodule.recurse": "false",
    "maintenance.auto": "false",
    "gc.auto": "0",
    "credential.interactive": "false",
}
# These stop git and ssh from asking for a password through a helper. They have no terminal to ask on.
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_NAMING_A_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE")


class Worktrees(Control):
    name = "git.worktrees.sync"
    table: SyncConfig

    def notice(self, event: str) -> None:
        context = self.context
        checkout = checkout_of(context.project)
        if not checkout.is_linked:
            return
        # Reading `context.agent` marks this agent as live, so the next one to start here leaves the worktree alone.
        agent = context.agent
        is_start = event == "SessionStart" and context.caller.event_fields.get("source") in (None, "startup")
        if is_start and (line := _fast_forward(context, agent, checkout.top, fetches=self.table.fetch)):
            context.trace.note("context", line)


def _fast_forward(context: ControlContext, agent: Agent, top: str, *, fetches: bool) -> str:
    """Move the worktree, and say on one line what was done or why not. Empty if it is up to date. Raises StateError."""
    env, aside = context.project.env, ""
    try:
        mainline = find_mainline(Repository(top, Git(env)), context.policy)
        if fetches and mainline.remote and not context.pauses.current():
            seconds = min(FETCH_SECONDS, (context.caller.deadline - time.monotonic()) / 2)
            refspec = f"+{HEADS}{mainline.branch}:{mainline.ref}"
            if failure := _run(top, env, seconds, {}, "fetch", *_FETCH_FLAGS, "--", mainline.remote, refspec):
                aside = f"Fetching {mainline.label} failed ({failure}), so it may have newer commits."
        outcome = _move(context, agent, Repository(top, Git(env)), mainline)
    except GitError as error:
        outcome = f"This worktree was not compared with the mainline: {error}."
    return one_line(f"{outcome} {aside}", 1000)


def _move(context: ControlContext, agent: Agent, repository: Repository, mainline: Mainline) -> str:
    head, target = repository.commit("HEAD"), repository.commit(mainline.ref)
    if target is None:
        raise GitError(f"there is no branch {mainline.label}")
    if head in (None, target):
        return ""
    ahead, behind = map(int, repository.ask("rev-list", "--left-right", "--count", f"{head}...{target}").split())
    if not behind:
        return ""
    commits = counted(behind, "commit")
    stays = f"This worktree is {commits} behind {mainline.label}, and was not moved"
    # Other agents are looked for last, so that one has the least time to start before the move.
    obstacles = chain(_work_at_risk(repository, target, ahead), _other_agents(context, agent, repository.folder))
    if why := next(obstacles, ""):
        return f"{stays}: {why}."
    flags = ("--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash")
    settings = {f"branch.{repository.branch}.mergeOptions": ""}
    if failure := _run(repository.folder, context.project.env, _MOVE_SECONDS, settings, "merge", *flags, target):
        return f"{stays}: git failed ({failure}). Look at `git status`."
    return f"This worktree was moved forward by {commits} to {mainline.label} ({target[:10]})."


def _other_agents(context: ControlContext, agent: Agent, top: str) -> Iterator[str]:
    """Each reason not to move that comes from a pause, a lease or another agent in this worktree."""
    with context.store.transaction() as database:
        leases, agents = held_leases(database), all_agents(database)
    if context.pauses.current():
        yield "the user has paused all agents"
    for lease in leases:
        yield f"{lease.holder} holds the lease '{lease.name}'"
    for other in agents:
        is_beside_us = other.id != agent.id and find_top(other.checkout) == top
        if is_beside_us and other.state(context.store.stale_seconds) == "live":
            yield f"{other.label} is at work in it"


def _work_at_risk(repository: Repository, target: str, ahead: int) -> Iterator[str]:
    """Each reason not to move that comes from what the worktree holds."""
    top, git = repository.folder, repository.git
    assert git

    def items(*arguments: str) -> list[str]:
        return [os.path.join(top, name) for name in repository.ask(*arguments).split("\0") if name]

    def named(paths: list[str]) -> str:
        return name_some((os.path.relpath(path, top) for path in paths), 3)

    own_folder = repository.ask("rev-parse", "--absolute-git-dir").rstrip("\n")
    for name, what in _UNFINISHED.items():
        if os.path.lexists(f"{own_folder}/{name}"):
            yield f"{what} is in progress"
    if ahead:
        yield f"it has {counted(ahead, 'commit')} of its own"
    if repository.ask("worktree", "list", "--porcelain").split("\n").count(f"branch {HEADS}{repository.branch}") > 1:
        yield "another worktree has the same branch checked out"
    status = git.status(top)
    deleted = items("ls-files", "-z", "--deleted") + items("diff-index", "-z", "--cached", "--name-only", "HEAD", "--")
    if changed := status.uncommitted() + deleted:
        yield f"it has uncommitted changes to {named(changed)}"
    added = items("diff-tree", "-z", "-r", "--name-only", "--no-renames", "--diff-filter=AT", "HEAD", target, "--")
    if clashes := _in_the_way(added, status, top):
        yield f"that would overwrite {named(clashes)}, which git does not track"


def _in_the_way(added: list[str], status: Status, top: str) -> list[str]:
    """The untracked and ignored paths that the `added` files, or the folders made for them, would overwrite."""

    def upwards(path: str) -> Iterator[str]:
        while len(path) > len(top):
            yield path
            path = os.path.dirname(path)

    loose = {*status.untracked, *status.ignored, *status.repositories}
    holding = {folder for path in loose for folder in upwards(path)}
    clashes = []
    for path in added:
        is_loose = path in holding or not loose.isdisjoint(upwards(path))
        there = next(filter(os.path.lexists, upwards(path)), top)
        if is_loose and (there == path or os.path.islink(there) or not os.path.isdir(there)):
            clashes.append(there)
    return clashes


def _run(top: str, env: Mapping[str, str], seconds: float, settings: Mapping[str, str], *arguments: str) -> str:
    """Run git with no hooks and no prompts. Gives why it failed, or nothing."""
    env = {name: value for name, value in env.items() if name not in _NAMING_A_REPOSITORY} | _NO_PROMPTS
    flags = []
    for index, (key, value) in enumerate({**_SETTINGS, **settings}.items()):
        # `-c` would cut a branch's name at an equals sign.
        env[f"MCP_AUGMENT_GIT_{index}"] = value
        flags.append(f"--config-env={key}=MCP_AUGMENT_GIT_{index}")
    try:
        done = process.run(["git", *flags, *arguments], cwd=top, env=env, timeout_seconds=seconds)
    except (OSError, ValueError) as error:
        return describe(error)
    if done.ending != "exited":
        return f"not done within {seconds:.3g} s"
    if not done.exit_code:
        return ""
    return one_line(mask(done.stderr.text().partition("\n")[0], env)).rstrip(".") or f"status {done.exit_code}"
