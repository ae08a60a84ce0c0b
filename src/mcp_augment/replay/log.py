"""Our own audit log. It keeps no file contents, masks secrets and cuts long texts, so some inputs are incomplete."""

import re
from collections.abc import Iterator
from pathlib import Path

from mcp_augment.audit.records import clients_of, is_call, is_sound
from mcp_augment.audit.writing import log_path
from mcp_augment.core import Call, Json, Project
from mcp_augment.replay.calls import PastCall, text_at

CUT = "The log has only the start of its input."
LEFT_OUT = "The log does not keep all of its input."
ELIDED = "[...]\n"
"""Stands for the text of a here-document."""
_CUT_MARK = re.compile(r"\[\.\.\. [\d,]+ more characters\]$")


def files(project: Project) -> list[Path]:
    """Oldest first."""
    newest = Path(log_path(project))
    rotated = (path for path in newest.parent.glob(f"{newest.name}.*") if path.suffix[1:].isdigit())
    return [*sorted(rotated, key=lambda path: -int(path.suffix[1:])), *([newest] if newest.exists() else [])]


class LogReader:
    def __init__(self) -> None:
        self.folder = ""

    def claims(self, line: Json) -> bool:
        return "verdict" in line and "tool" in line

    def calls_in(self, line: Json) -> Iterator[PastCall]:
        if not is_sound(line):
            raise ValueError("not a record of the log")
        if not is_call(line):
            return
        tool, given, root = line["tool"], line["input"], line.get("project", "")
        calls = (Call(tool, given, text_at(line, "cwd") or root),)
        findings = [*line.get("findings", ()), *([line] if line.get("guard") else [])]
        logged = frozenset((each["guard"], each["verdict"]) for each in findings if not each.get("observed"))
        call = PastCall(
            clients_of(line)[1], text_at(line, "session"), line["time"], line.get("id", ""), tool, calls, root
        )
        yield call._replace(missing=_missing_from(given), logged=logged)

    def left_over(self) -> Iterator[PastCall]:
        return iter(())


def _missing_from(given: Json) -> str:
    texts = [value for value in given.values() if isinstance(value, str)]
    if any(map(_CUT_MARK.search, texts)):
        return CUT
    has_only_a_size = any(key.endswith("_characters") and key != "description_characters" for key in given)
    return LEFT_OUT if has_only_a_size or any(ELIDED in text or "[masked" in text for text in texts) else ""
