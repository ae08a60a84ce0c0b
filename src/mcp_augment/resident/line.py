"""The connection between the code that handles an event and whoever waits for its reply."""

import time
from abc import ABC, abstractmethod

from mcp_augment.clients.client import ClientReply

OWN_WORK_SECONDS = 20
"""The limit for our own work. The user's hooks, a person and a checkpoint may take as long as the client allows."""


class ReplyLine(ABC):
    is_quick = True
    """Whether a few milliseconds are worth saving, by leaving undo's chores until after the reply."""

    def __init__(self, started: float, limit_seconds: float) -> None:
        """`started` is when the relay did, by `time.monotonic()`. The reply must be there `limit_seconds` later."""
        self.deadline = started + limit_seconds - min(2, limit_seconds / 4)
        """When hooks and questions must end, so that there is time to clean up and answer."""
        self.needs_time = self.has_answered = False

    def ask_for_time(self) -> None:
        """Lift the limit of OWN_WORK_SECONDS."""
        self.needs_time = True

    def announce_hooks(self) -> None:
        """Call this before any of the user's programs runs. Raises OSError if nobody is waiting any more."""
        self.ask_for_time()

    def is_cancelled(self) -> bool:
        """Whether the client has given up, or soon will. Whatever waits for a hook or a person polls this.

        So asking also lifts the limit of OWN_WORK_SECONDS.
        """
        if self.has_answered:
            return False
        if self.is_abandoned():
            return True
        self.ask_for_time()
        return time.monotonic() > self.deadline

    @abstractmethod
    def is_abandoned(self) -> bool:
        """Whether the relay has gone."""

    @abstractmethod
    def answer(self, reply: ClientReply) -> None:
        """Only the first reply counts."""
