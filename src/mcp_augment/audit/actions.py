"""Logs what the person does, such as a grant or an undo, beside what their agents do."""

import logging
import os
import time

from mcp_augment.audit.writing import FORMAT_VERSION, append, stamp
from mcp_augment.core import Project, StateError, shorten
from mcp_augment.secrets.masking import mask

PERSON = "person"
"""The `event` and the `client` of these records."""


def log_action(project: Project, action: str, subject: str, by: str, step_id: str = "", **details: str) -> None:
    """`by` is where they did it. As for a call, the record's id starts with that of its undo step.

    The action has been done, so a log that cannot be written is only a warning.
    """
    record = {
        "version": FORMAT_VERSION,
        "time": stamp(time.time()),
        "id": (step_id + os.urandom(8).hex())[:16],
        "project": project.root,
        "client": PERSON,
        "session": "",
        "tool": action,
        "input": {"subject": shorten(mask(subject, project.env), 2000), "by": by, **details},
        "cwd": project.root,
        "verdict": "allow",
        "guard": None,
        "event": PERSON,
        "outcome": "done",
    }
    try:
        append(project, record, None)
    except StateError as error:
        logging.getLogger(__name__).warning("mcp-augment: this was done, but not logged: %s", error)
