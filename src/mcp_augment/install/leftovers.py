"""What `init` leaves to be committed, and what `uninstall` leaves on the machine."""

import os
from contextlib import suppress

from mcp_augment.config import trust
from mcp_augment.core.paths import is_within
from mcp_augment.core.project import Project
from mcp_augment.git.queries import Git, find_top
from mcp_augment.install.ledger import USER, Ledger
from mcp_augment.install.lock import lock_path
from mcp_augment.install.plan import InstallPlan


def uncommitted(plan: InstallPlan) -> list[str]:
    """The files that the project's guards rest on, and that a stash or a clean would take. Raises GitError."""
    scope, project = plan.scope, plan.scope.project
    top = None if scope.is_user else find_top(project.root)
    if top is None:
        return []
    trusted = trust.in_force(project)
    scripts = [path for path, digest in trusted.scripts().items() if digest] if trusted else []
    claimed = [claim.path for claim in plan.new.claims if claim.is_committed and scope.name in claim.owners]
    paths = map(os.path.realpath, (scope.config_path, lock_path(scope), *claimed, *scripts))
    inside = [path for path in dict.fromkeys(paths) if is_within(path, top)]
    status = Git(project.env).status(top, [f":(literal){os.path.relpath(path, top)}" for path in inside])
    loose = {*status.untracked, *status.uncommitted()}
    return [path for path in inside if path in loose]


def kept_folders(project: Project) -> list[str]:
    """The state directory; and the launcher's, where XDG_STATE_HOME sets the two apart."""
    folders = (project.state_folder, os.path.dirname(os.path.dirname(project.launcher)))
    return list(filter(os.path.isdir, dict.fromkeys(folders)))


def size_bytes(folder: str) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def still_wired(ledger: Ledger) -> list[str]:
    """The names of the scopes. A project that was deleted needs nothing any more."""
    return [name for name in ledger.scopes if name == USER or os.path.isdir(name)]
