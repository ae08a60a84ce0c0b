"""The records that every room shares, and small helpers for text and paths. It needs only the standard library."""

from mcp_augment.core.call import Call, Json, Result
from mcp_augment.core.finding import VERDICTS, Decision, Finding, Verdict, in_force, strictest
from mcp_augment.core.question import Answer, Asking, Question
from mcp_augment.core.trace import Trace, stop_request, worded

__all__ = [
    "VERDICTS",
    "Answer",
    "Asking",
    "Call",
    "Decision",
    "Finding",
    "Json",
    "Question",
    "Result",
    "Trace",
    "Verdict",
    "in_force",
    "stop_request",
    "strictest",
    "worded",
]
