"""Answers the guards' questions about the session, from the undo history, the audit log and the client."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice

from mcp_augment import clients
from mcp_augment.audit.reading import Log
from mcp_augment.audit.writing import stamp
from mcp_augment.clients.caller import Caller
from mcp_augment.config.policy import Policy
from mcp_augment.core import AugmentError, Project, cached_property
from mcp_augment.core.loss import Loss
from mcp_augment.undo import authorship, points, promises
from mcp_augment.undo.store import UndoStore, folder_for

_MAX_RECORDS = 20_000
# A process's start is known only to a tick of the kernel's clock, and a background command may start late.
_SLACK_SECONDS = 0.05


class RecordedSession:
    """A `core.loss.SessionFacts`."""

    def __init__(self, project: Project, policy: Policy, caller: Caller) -> None:
        self._project, self._policy, self._caller = project, policy, caller
        self.keeps_copies = policy.features.undo is not None
        can_replace = not caller.is_native or clients.load(caller.runtime).replaces_output
        self.masks_output = policy.features.masking is not None and can_replace
        self.failure = ""
        """Set when it has turned out that this call's losses cannot be undone, to the reason."""

    @cached_property
    def _store(self) -> UndoStore:
        return UndoStore(self._project, self._policy)

    @property
    def id(self) -> str:
        """As the client's hook knows it, also for a call through the server."""
        return points.place_of(folder_for(self._project), self._caller).session.partition(" ")[2]

    def is_own(self, loss: Loss) -> bool:
        with suppress(AugmentError, OSError):
            session = points.place_of(self._store.folder, self._caller).session
            return self.keeps_copies and authorship.is_own(self._store, session, loss)
        return False

    def why_not_kept(self, loss: Loss) -> str:
        return self.failure or (
            promises.why_not_kept(self._store, loss) if self.keeps_copies else "undo is switched off"
        )

    def was_running_a_command(self, times: Sequence[float]) -> bool:
        shared = self.id
        with suppress(OSError), Log(self._project) as log:
            for record in islice(log.newest_first(stamp(min(times) - _SLACK_SECONDS)), _MAX_RECORDS):
                is_ours = record.get("session") in (self._caller.session_id, shared)
                if (
                    is_ours
                    and record["tool"] in ("Bash", "safe_bash", "tmux_send")
                    and record.get("outcome") != "refused"
                ):
                    ended = datetime.fromisoformat(record["time"]).timestamp()
                    started = ended - record.get("ms", 0) / 1000
                    if any(started - _SLACK_SECONDS <= each <= ended + _SLACK_SECONDS for each in times):
                        return True
        return False
