"""What the page can ask for, and do. Each endpoint is given a request's JSON body or query, and its result is JSON."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress

from mcp_augment.audit import open_calls, writing
from mcp_augment.config.loading import off_notice
from mcp_augment.core import Answer, Json, Project, StateError
from mcp_augment.guards.registry import GUARDS
from mcp_augment.pipeline.answering import answer_question
from mcp_augment.review.card import answer_with
from mcp_augment.review.grants import REACH, Grants, grant_json
from mcp_augment.review.inbox import TOO_LATE, Inbox
from mcp_augment.tools.hook_management import describe_policy
from mcp_augment.undo import history
from mcp_augment.undo.open_steps import open_keys
from mcp_augment.web import taking_back
from mcp_augment.web.activity import activity, steps_of
from mcp_augment.web.log_index import LogIndex
from mcp_augment.web.projects import KnownProject, Projects
from mcp_augment.web.timeline import TimelineView

Endpoint = Callable[[Json], object]


class Api:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.inbox = Inbox(project)
        self._grants = Grants(project)
        self.index = index = LogIndex(project)
        self._projects = projects = Projects(project, index)
        timeline = TimelineView(index, projects)
        self.views: dict[str, Endpoint] = {
            "timeline": self._from_index(timeline.page),
            "timeline/rows": self._from_index(timeline.rows),
            "timeline/diff": self._from_index(timeline.diff),
            "questions": lambda given: [entry._asdict() for entry in self.inbox.entries()],
            "activity": self._from_index(lambda given: activity(index, projects, given), needs_all=True),
            "history": lambda given: taking_back.undo_history(self._named(given).store()),
            "grants": lambda given: self._listed_grants(),
            "agents": lambda given: self._agents_status(),
            "policy": lambda given: self._policy(),
        }
        self.actions: dict[str, Endpoint] = {
            "answer": self._answer,
            "steps": lambda given: steps_of(str(given["command"]), str(given["cwd"]), project),
            "undo/preview": lambda given: self._undo(given).preview(),
            "undo": lambda given: self._undo(given).carry_out(given["plan_hash"]),
            "rewind/preview": lambda given: self._rewind(given).preview(),
            "rewind": lambda given: self._rewind(given).carry_out(given["plan_hash"]),
            "grants/withdraw": lambda given: grant_json(self._grants.withdraw(str(given["id"]), "page")),
            "agents/pause": self._pause,
            "agents/resume": self._resume,
        }

    def _from_index(self, endpoint: Endpoint, *, needs_all: bool = False) -> Endpoint:
        """A search or a count waits until all of the log has been read."""

        def with_fresh_index(given: Json) -> object:
            with self.index.lock:
                self.index.refresh()
            if needs_all or given.get("text"):
                self.index.is_complete.wait()
            with self.index.lock:
                self._projects.refresh()
                return endpoint(given)

        return with_fresh_index

    def _named(self, given: Json) -> KnownProject:
        with self.index.lock:
            self._projects.refresh()
            return self._projects.named(given.get("project"))

    def _undo(self, given: Json) -> taking_back.Proposal:
        return taking_back.undo(self._named(given), str(given["id"]))

    def _rewind(self, given: Json) -> taking_back.Proposal:
        return taking_back.rewind(self._named(given), str(given["point"]), str(given.get("name") or ""))

    def stamps(self) -> Json:
        """A checksum of the state behind each view, by which the page tells what to load again."""
        with self.index.lock:
            self._projects.discover()
        store, known = self._projects.own.store(), self._projects.all()
        states: Json = {"questions": self.inbox.states(), "policy": self._projects.own.live.current()}
        log = _file_stamp(writing.log_path(self._project)), sorted(open_calls.keys(self._project))
        states["activity"] = states["timeline"] = (
            log,
            [each.stamp() for each in known],
            self.index.is_complete.is_set(),
        )
        states["agents"] = self._agents_status()
        states["history"] = (history.position(store), sorted(open_keys(store)))
        states["grants"] = _file_stamp(self._grants.path)
        return {name: f"{zlib.crc32(ascii(state).encode()):x}" for name, state in states.items()}

    def _answer(self, given: Json) -> Json:
        question_id, action, note = str(given["id"]), given["action"], str(given.get("note", ""))
        if action not in ("accept", "decline"):
            raise ValueError(action)
        if not (entry := next((each for each in self.inbox.entries() if each.id == question_id), None)):
            return {"message": TOO_LATE}
        yes = answer_with(entry.card, given.get("fields", {}), given.get("scope"))
        answer = (yes if action == "accept" else Answer("decline"))._replace(note=note)
        return {"message": answer_question(self._project, entry, answer, "page")}

    def _listed_grants(self) -> list[Json]:
        grants = reversed(self._grants.all())
        return [grant_json(each) | {"text": each.target.describe(), "reach": REACH[each.scope]} for each in grants]

    def _agents_status(self) -> Json:
        admin = self._projects.own.admin()
        try:
            status = admin.status()
        except StateError as error:
            status = admin.outline() | {"error": str(error)}
        pauses: dict[str, Json] = {}
        for known in self._projects.all():
            with suppress(StateError):
                for pause in known.admin().pauses():
                    pauses.setdefault(pause.repository, pause._asdict() | {"project": known.project.root})
        roots = [each.project.root for each in self._projects.all() if not each.project.is_none]
        projects = [root for root in roots if os.path.isdir(root)]
        off_in = [each.project.root for each in self._projects.all() if pauses and off_notice(each.project)]
        return status | {"pauses": list(pauses.values()), "projects": projects, "off_in": off_in}

    def _pause(self, given: Json) -> Json:
        reason, is_for_all = str(given.get("reason", "")), given.get("all") is True
        return {"message": self._named(given).admin().pause(reason, "page", is_for_all=is_for_all)}

    def _resume(self, given: Json) -> Json:
        was_paused, message = self._named(given).admin().resume("page", is_for_all=given.get("all") is True)
        return {"was_paused": was_paused, "message": message}

    def _policy(self) -> Json:
        policy = self._projects.own.live.current()
        details = {
            "project": self._project.root,
            "notices": [*policy.notices, *filter(None, [policy.refusal])],
            "summaries": {guard.name: guard.summary for guard in GUARDS},
        }
        return describe_policy(policy, self._project) | details


def _file_stamp(path: str) -> tuple[int, ...]:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return ()
