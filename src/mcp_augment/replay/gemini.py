"""Gemini CLI's chats, as of 0.72.0. A message is written again each time that one of its calls makes progress."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mcp_augment.clients.gemini import CLIENT
from mcp_augment.core import Json, Project
from mcp_augment.replay.calls import PastCall, decoded, text_at

_KEYS = ("projectHash", "toolCalls", "$set", "$rewindTo")
_MESSAGE_TYPES = ("user", "gemini", "info", "error", "warning")


def transcripts(project: Project) -> Iterator[Path]:
    """Of all projects. Earlier versions kept a whole chat as one JSON document."""
    folder = Path(project.env.get(CLIENT.home_variable) or project.home, ".gemini/tmp")
    return (path for path in folder.glob("*/chats/**/*") if path.suffix in (".json", ".jsonl"))


class GeminiReader:
    def __init__(self, path: Path, roots: Sequence[str]) -> None:
        self.folder = ""
        self._session = ""
        self._path, self._roots = path, roots

    def claims(self, line: Json) -> bool:
        is_message = "id" in line and "content" in line and line.get("type") in _MESSAGE_TYPES
        return is_message or any(key in line for key in _KEYS)

    def calls_in(self, line: Json) -> Iterator[PastCall]:
        self._session = text_at(line, "sessionId") or self._session
        self.folder = self.folder or self._named_beside() or self._with_hash(line.get("projectHash"))
        for message in (line, *line.get("messages", ()), *line.get("$set", {}).get("messages", ())):
            for call in message.get("toolCalls") or ():
                time = text_at(call, "timestamp") or text_at(message, "timestamp")
                tool = text_at(call, "name")
                calls = decoded("gemini", tool, call.get("args"), self.folder)
                yield PastCall("gemini", self._session, time, text_at(call, "id"), tool, calls, self.folder)

    def _named_beside(self) -> str:
        """A chat does not say where it took place. A file beside the `chats` folder does."""
        for folder in (each for each in self._path.parents if each.name == "chats"):
            with suppress(OSError):
                return os.fsdecode(folder.with_name(".project_root").read_bytes()).strip()
        return ""

    def _with_hash(self, digest: object) -> str:
        return next((root for root in self._roots if hashlib.sha256(os.fsencode(root)).hexdigest() == digest), "")

    def left_over(self) -> Iterator[PastCall]:
        return iter(())
