"""The person's view of a repository's agents, and their verbs (pause, broadcast, sweep), for the CLI and the page."""

import os
import time

from mcp_augment.audit.actions import log_action
from mcp_augment.config.loading import off_notice
from mcp_augment.config.policy import Policy
from mcp_augment.coordination.claims import held_leases
from mcp_augment.coordination.pause import Pauses, PauseState, repository_of
from mcp_augment.coordination.store import SharedStore, all_agents, forget
from mcp_augment.core import Json, Project, UsageError, counted, encodable
from mcp_augment.system.database import DamagedError
from mcp_augment.system.storage import remove_file

MAX_TEXT_CHARACTERS = 4000


class SessionAdmin:
    """Each method raises StateError if the shared state cannot be used."""

    def __init__(self, project: Project, policy: Policy) -> None:
        self._project = project
        self._sessions = policy.features.sessions
        self._store = SharedStore(project, policy)
        self._pauses = Pauses(self._store)

    def outline(self) -> Json:
        """The part of the status that comes from the config, with the rest empty. It does not open the database."""
        sessions = self._sessions
        features = sorted(sessions.model_fields_set - {"enabled"}) if sessions else []
        facts = {"off": off_notice(self._project) or None, "is_on": sessions is not None, "features": features}
        return facts | {"paused": None, "agents": [], "leases": [], "broadcasts": []}

    def status(self) -> Json:
        status = self.outline()
        if pause := self._pauses.current():
            status["paused"] = pause._asdict() | {"where": pause.where}
        if not os.path.exists(self._store.path):
            return status
        with self._store.transaction() as database:
            for agent in all_agents(database):
                pid = int(agent.process.split()[0])
                facts = {"id": agent.id, "client": agent.client, "checkout": agent.checkout, "pid": pid}
                times = {"started": agent.started, "last_call": agent.seen, "last_tool": agent.tool}
                status["agents"].append(facts | times | {"state": agent.state(self._store.stale_seconds)})
            status["leases"] = [{"name": e.name, "holder": e.holder, "since": e.since} for e in held_leases(database)]
            for number, sent, text in database.execute("SELECT * FROM broadcasts ORDER BY id").fetchall():
                query = "SELECT count(*) FROM told WHERE what = ?"
                (count,) = database.execute(query, (f"broadcast {number}",)).fetchone()
                status["broadcasts"].append({"id": number, "sent": sent, "text": text, "delivered": count})
        return status

    def pauses(self) -> list[PauseState]:
        """Those that hold here."""
        return [pause for pause in (self._pauses.of_all(), self._pauses.of_repository()) if pause]

    def pause(self, reason: str, by: str, *, is_for_all: bool = False) -> str:
        """Gives what that does, for the person. `by` is where they asked for it."""
        pause = self._pauses.set(_checked(reason), is_for_all=is_for_all)
        log_action(self._project, "pause", f"{pause.where}: {pause.reason}".removesuffix(": "), by)
        others = "" if is_for_all else " Agents in other projects go on."
        off = " But it holds no agent for which the guards are off, until `mcp-augment sessions on`."
        effect = "Agents there can read, and change nothing; a command that has started runs on."
        return f"Paused {pause.where}. {effect}{others}{off * bool(off_notice(self._project))}"

    def resume(self, by: str, *, is_for_all: bool = False) -> tuple[bool, str]:
        """Lift one pause. Gives whether it was set, and what still holds, for the person."""
        where = "in every project" if is_for_all else f"in {repository_of(self._project)}"
        if was_set := self._pauses.lift(is_for_all=is_for_all):
            log_action(self._project, "resume", where, by)
        said = f"The pause {where} is lifted." if was_set else f"There was no pause {where}."
        if left := self._pauses.current():
            verb = "sessions resume" if left.repository else "sessions resume --user"
            return was_set, f"{said} Agents are still paused {left.where}; `mcp-augment {verb}` lifts that."
        others = " A project that was paused by itself stays paused." * is_for_all
        return (
            was_set,
            f"Resumed. {said} Tell any agent that stopped to go on.{others}" if was_set else "There was no pause.",
        )

    def broadcast(self, text: str) -> None:
        if not (self._sessions and self._sessions.broadcast):
            remedy = "add `sessions: {broadcast: {}}` to the config, and run `mcp-augment trust`"
            raise UsageError(f"sessions.broadcast is off, so no agent would notice; {remedy}")
        keep = self._sessions.broadcast.keep
        if not text.strip():
            raise UsageError("the broadcast is empty; give its text")
        with self._store.transaction() as database:
            database.execute("INSERT INTO broadcasts (sent, text) VALUES (?, ?)", (time.time(), _checked(text)))
            query = "DELETE FROM broadcasts WHERE id NOT IN (SELECT id FROM broadcasts ORDER BY id DESC LIMIT ?)"
            database.execute(query, (keep,))

    def unbroadcast(self) -> int:
        with self._store.transaction() as database:
            return database.execute("DELETE FROM broadcasts").rowcount

    def sweep(self, *, may_start_afresh: bool) -> str:
        """Forget dead and stale agents and the leases of dead ones, and say what was done."""
        try:
            with self._store.transaction() as database:
                gone = [each.id for each in all_agents(database) if each.state(self._store.stale_seconds) != "live"]
                forget(database, gone)
                held_leases(database)
        except DamagedError:
            if not may_start_afresh:
                raise
            remove_file(f"{self._store.path}-journal")
            os.replace(self._store.path, f"{self._store.path}.damaged")
            return f"The shared state was damaged, and is now in {self._store.path}.damaged. Any pause is lifted."
        return f"Forgot {counted(len(gone), 'dead or stale agent')}."


def _checked(text: str) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise UsageError(f"the text has {len(text):,} characters and the limit is {MAX_TEXT_CHARACTERS:,}; shorten it")
    return str(encodable(text.strip()))
