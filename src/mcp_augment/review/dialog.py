"""The macOS dialog. The AppleScripts in `scripts/` are run as they are, and all text reaches them as arguments."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files

from mcp_augment.core import Answer, CallError, Json, Project, visible
from mcp_augment.review.card import answer_with, card_text, edit_in_file
from mcp_augment.system import desktop, process

DONE = "Done: go on with these values"
MORE = "More..."
_YESES = {"Accept": "once", "Accept for this session": "session", "Accept always": "always"}
# A dialog does not scroll, and its edit box is small.
_MAX_SHOWN_CHARACTERS = 2400
_MAX_BOX_CHARACTERS = 500
_NOTE_SECONDS = 60
_ANSWER_IF_CLOSED = {"timeout": Answer("timeout"), "failed": Answer("nobody")}


class _Closed(Exception):
    """The dialog ended with no answer. The argument says how: dismissed, failed, timeout or interrupted."""


def is_available(project: Project) -> bool:
    return project.find_program("osascript") is not None and "SSH_CONNECTION" not in project.env


@dataclass
class Dialog:
    _card: Json
    _project: Project
    _deadline: float
    _cancelled: Callable[[], bool]

    def ask(self) -> Answer:
        try:
            button = self._choose()
        except _Closed as closed:
            return _ANSWER_IF_CLOSED.get(str(closed), Answer("cancel"))
        if button in _YESES:
            return answer_with(self._card, {}, _YESES[button])
        if button == "Edit":
            try:
                return self._edit()
            except _Closed:
                return Answer("abandon")
        self._deadline = min(self._deadline, time.monotonic() + _NOTE_SECONDS)
        with suppress(_Closed):
            return Answer("decline", note=self._show("type", "A note for the agent, if you like:", ""))
        return Answer("decline")

    def _choose(self) -> str:
        """A dialog has at most three buttons, so the lasting yeses are behind the middle one."""
        text = card_text(self._card, _MAX_SHOWN_CHARACTERS)
        while (button := self._show("choose", text, MORE if self._card["offer"] else "Edit")) == MORE:
            try:
                return self._show("pick", "What do you want to do?", *_YESES, "Edit")
            except _Closed as closed:
                if str(closed) != "dismissed":
                    raise
        return button

    def _edit(self) -> Answer:
        values = {field["name"]: field["value"] for field in self._card["fields"]}
        while (name := self._show("pick", "Which field do you want to edit?", *map(visible, values), DONE)) in values:
            values[name] = self._new_value(name, str(values[name]))
        return answer_with(self._card, values) if name == DONE else Answer("abandon")

    def _new_value(self, name: str, text: str) -> str:
        if len(text) <= _MAX_BOX_CHARACTERS and "\n" not in text and visible(text) == text:
            try:
                return self._show("type", f"{name}:", text)
            except _Closed as closed:
                if str(closed) == "dismissed":
                    return text
                if str(closed) != "failed":
                    raise
        edited = edit_in_file(name, text, self._run_editor)
        if edited is None:
            raise _Closed("failed")
        return edited

    def _run_editor(self, path: str) -> bool:
        try:
            name, command = desktop.editor_command(self._project)
        except CallError:
            name, command = "TextEdit", []
        # `open -W -n` starts a separate TextEdit and waits, so the edit is done when the person quits it.
        return self._run([*(["open", "-W", "-n", "-e"] if name == "TextEdit" else command), path]).exit_code == 0

    def _show(self, name: str, *texts: str) -> str:
        script = files(__package__).joinpath(f"scripts/{name}.applescript").read_text("ascii").rstrip()
        done = self._run(["osascript", "-e", script, "--", *texts])
        if done.exit_code:
            raise _Closed("dismissed" if "(-128)" in done.stderr.text() else "failed")
        return done.stdout.text().removesuffix("\n")

    def _run(self, argv: list[str]) -> process.Finished:
        root, env, seconds = self._project.root, self._project.child_env(), self._deadline - time.monotonic()
        try:
            done = process.run(argv, cwd=root, env=env, timeout_seconds=seconds, interrupted=self._cancelled)
        except OSError as error:
            raise _Closed("failed") from error
        if done.ending != "exited":
            raise _Closed(done.ending)
        return done
