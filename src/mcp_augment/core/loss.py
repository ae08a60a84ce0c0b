"""What a call would destroy, and the questions about it that a guard cannot answer from the disk alone."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

Version = tuple[str, str]
"""A file's resolved path, and the id that git gives its contents."""


class Loss(NamedTuple):
    files: Sequence[str] = ()
    """The resolved paths of files whose present contents would go."""
    versions: Sequence[Version] = ()
    """Contents that would go and that only git holds: in its index, or in `commits`."""
    commits: Sequence[tuple[str, str]] = ()
    """Each after the path of its repository's folder of objects."""
    saved_blobs: Collection[str] = ()
    """The ids of the committed contents that these were edited from."""


class SessionFacts(Protocol):
    """What is known of the session that makes a call. The pipeline supplies it."""

    keeps_copies: bool
    """False if no verdict can rest on undo, as when it is switched off."""
    masks_output: bool
    """Whether secrets in this call's output would be hidden from the agent."""

    def is_own(self, loss: Loss) -> bool:
        """Whether the session made every unsaved byte of it. In doubt, it did not."""

    def why_not_kept(self, loss: Loss) -> str:
        """Why undo could not bring all of it back. Empty if it could."""

    def was_running_a_command(self, times: Sequence[float]) -> bool:
        """Whether one of the session's commands was running at one of these times, by `time.time()`."""
