"""Holds what we know and remember about one session of a client, and about the call that it is making."""

import os
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from mcp_augment.clients import CLIENTS, load
from mcp_augment.config.policy import Policy
from mcp_augment.core import Json, Project, Trace, cached_property
from mcp_augment.system.process_identity import client_of

DOCTOR_CLIENT = "mcp-augment-doctor"
"""The name under which `doctor` and `service` test a server. No session hook runs for such a connection."""
CHECK_CLIENT = "check"
"""The caller of the command `check`, which cannot know the shell that a command is meant for."""


class Caller:
    def __init__(self, client: str, session_id: str = "") -> None:
        self.client = client
        """The name that it gives itself."""
        self.runtime = next((name for name in CLIENTS if name in client.lower()), client)
        """Our name for it."""
        self.is_recognised = self.runtime in CLIENTS
        self.session_id = session_id or str(uuid.uuid4())
        self.can_elicit = False
        """Whether the client can put a question to a person."""
        self.is_headless = False
        """The client has no screen of its own. It hands a question to the program that started it, or refuses it."""
        self.is_over_http = False
        self.is_native = False
        self.parent_pid = os.getppid()
        """Of the process that the client started: the server, or the relay."""
        self.last_tool = ""
        self.event_fields: Json = {}
        """What the client told its native hook, such as `transcript_path`, for the user's hooks."""
        self.deadline = float("inf")
        """When the client stops waiting for its native hook, by `time.monotonic()`."""
        self.has_native_session = False
        """Whether the client's native hook fires the session events, so that the server must not."""
        self.command_env: dict[str, str] = {}
        """What `SessionStart` hooks exported for later commands."""
        self.held: deque[tuple[str, str]] = deque(maxlen=100)
        """Text that arrived between calls, each under the name of the `Trace` list that it belongs in."""
        self.told: set[str] = set()
        """The notices that it has been given."""
        self.warned_of: set[str] = set()
        """The hooks that it has been warned about, for warnings that are given once a session."""
        self.event = ""
        """In the native hook: the event that is being handled."""
        self.reports_ends = False
        """In the native hook: whether the client is set up to send an event after each tool."""
        self.does_chores_later = False
        """In the resident process: undo's chores come after the reply."""
        self.last_checked: dict[str, float] = {}
        """When each after-edit check last ran, by `time.time()`."""
        self.monitors: dict[str, tuple[Json, tuple[int, ...]]] = {}
        """The files that it watches, as they were."""
        self.has_left = False
        """Set when the session is over, so that hooks still running in the background are ended."""

    @cached_property
    def client_process(self) -> str:
        """Identifies the client's process, which is what its hook and its stdio server have in common."""
        return "" if self.is_over_http else client_of(self.parent_pid)

    @property
    def runs_imported_hooks(self) -> bool:
        """Whether this MCP client runs the hooks in Claude Code's settings by itself."""
        return self.is_recognised and load(self.runtime).mcp_name == self.client


@dataclass(eq=False)
class CallScope:
    """What the hooks, the review and the controls all need to know about the call that is being handled."""

    project: Project
    policy: Policy
    caller: Caller
    trace: Trace
    cancelled: Callable[[], bool] = lambda: False
