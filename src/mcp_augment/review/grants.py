"""The user's grants. They are kept in the state directory, where no repository and no agent can put one."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from mcp_augment.audit.actions import log_action
from mcp_augment.core import Answer, Json, Project, StateError, UsageError, describe, one_line
from mcp_augment.core.grant import Grant, Scope, Target
from mcp_augment.git.repository import main_project
from mcp_augment.system.storage import locked, make_private_folder, read_record, write_record

FORMAT_VERSION = 1
SESSION_SECONDS = 7 * 24 * 3600
"""No client says reliably when a session is over, and one can be resumed."""
REACH = {"session": "for this session", "project": "always, in this project", "user": "always, in every project"}


def grant_json(grant: Grant) -> Json:
    where = {"scope": grant.scope, "project": grant.project or None, "session": grant.session or None}
    return {"id": grant.id, "time": grant.time, "guard": "", **grant.target.as_json(), **where}


class Grants:
    """Each method raises StateError if the grants cannot be read or written."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.path = f"{project.state_folder}/grants.json"

    @property
    def _root(self) -> str:
        """A repository's worktrees share their grants."""
        return (main_project(self._project) or self._project).root

    def all(self) -> list[Grant]:
        """Of every project, oldest first."""
        try:
            grants = [_from_json(each) for each in (read_record(self.path, FORMAT_VERSION) or {"grants": ()})["grants"]]
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise StateError(f"{self.path} is damaged") from error
        return [each for each in grants if not each.session or time.time() - each.time < SESSION_SECONDS]

    def here(self) -> list[Grant]:
        """Those that hold in this project, for any session."""
        grants = self.all()
        root = self._root if grants else ""
        return [each for each in grants if each.project in ("", root)]

    def for_session(self, sessions: Collection[str]) -> list[Grant]:
        """A client's hook and its server may know one session under two ids."""
        return [each for each in self.here() if not each.session or each.session in sessions]

    def give(self, targets: Sequence[Target], scope: Scope, session: str, by: str) -> list[Grant]:
        """A grant for each target. One that is there already is not made twice. `by` is the channel, for the log."""
        where = ("" if scope == "user" else self._root, session if scope == "session" else "")
        given, new = [], []
        with self._changing() as grants:
            for target in targets:
                same = (each for each in grants if (each.project, each.session) == where and each.target.covers(target))
                if not (grant := next(same, None)):
                    grant = Grant(os.urandom(4).hex(), time.time(), target, *where)
                    grants.append(grant)
                    new.append(grant)
                given.append(grant)
        for grant in new:
            self._log("allow", grant, by)
        return given

    def withdraw(self, grant_id: str, by: str) -> Grant:
        """Raises UsageError if there is no such grant."""
        with self._changing() as grants:
            if not (grant := next((each for each in grants if each.id == grant_id), None)):
                raise UsageError(f"there is no grant '{one_line(grant_id, 40)}'; see `mcp-augment allow --list`")
            grants.remove(grant)
        self._log("withdraw", grant, by)
        return grant

    def _log(self, action: str, grant: Grant, by: str) -> None:
        project = self._project._replace(root=grant.project) if grant.project not in ("", self._root) else self._project
        log_action(project, action, f"{grant.target.describe()} ({REACH[grant.scope]})", by, grant=grant.id)

    @contextmanager
    def _changing(self) -> Iterator[list[Grant]]:
        try:
            make_private_folder(self._project.state_folder)
            with locked(f"{self._project.state_folder}/grants.lock", create=True):
                grants = self.all()
                yield grants
                write_record(self.path, FORMAT_VERSION, {"grants": [grant_json(each) for each in grants]})
        except OSError as error:
            raise StateError(f"cannot write {self.path}: {describe(error)}") from error


def grant_for(card: Json, answer: Answer, project: Project, by: str) -> list[Grant]:
    """Make the grants that a lasting yes to this card stands for. Raises StateError."""
    if answer.action != "accept" or answer.scope == "once" or not card.get("offer"):
        return []
    targets = [Target.from_json(each) for each in card["offer"]]
    return Grants(project._replace(root=card["project"])).give(targets, answer.scope, card["session"], by)


def _from_json(given: Json) -> Grant:
    where = str(given["project"] or ""), str(given["session"] or "")
    return Grant(str(given["id"]), float(given["time"]), Target.from_json(given), *where)
