"""`mcp-augment review` lets the person answer agents' questions in a terminal."""

import argparse
import shlex
import subprocess
import sys
import termios
import time
from contextlib import suppress

from mcp_augment.cli.terminal import require_person, say
from mcp_augment.core import Answer, Json, Project, UsageError, visible
from mcp_augment.pipeline.answering import answer_question
from mcp_augment.review.card import answer_with, card_text, edit_in_file
from mcp_augment.review.inbox import Inbox, InboxEntry

_POLL_SECONDS = 0.2
_LASTING = {"t": "session", "session": "session", "w": "always", "always": "always"}
_COLOURS = {"    +": "32", "    -": "31", "! ": "33"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It answers for all of your projects. While it is open, a call that needs a yes waits for yours."


def run(arguments: argparse.Namespace, project: Project) -> None:
    require_person(project, "review")
    if not sys.stdin.isatty():
        raise UsageError("review needs a terminal; run it in one, or use `mcp-augment ui`")
    inbox = Inbox(project)
    skipped: set[str] = set()
    number = 0
    with inbox.watching(), suppress(EOFError, KeyboardInterrupt):
        while True:
            if not (queue := _queue(inbox, skipped)):
                queue, number = _wait_for_questions(inbox, skipped), 0
            entry, number = queue[0], number + 1
            _show(entry, f"{number} of {number + len(queue) - 1}")
            if answer := _prompt(entry.card, project):
                say(answer_question(project, entry, answer, "terminal"))
            else:
                skipped.add(entry.id)
    say()


def _queue(inbox: Inbox, skipped: set[str]) -> list[InboxEntry]:
    """Waiting calls, the one nearest its timeout first; then refused ones, the newest first."""
    if all(question_id in skipped for question_id, _ in inbox.states()):
        return []
    entries = (entry for entry in inbox.entries() if entry.id not in skipped)
    return sorted(entries, key=lambda entry: (0, entry.asked) if entry.is_waiting else (1, -entry.asked))


def _wait_for_questions(inbox: Inbox, skipped: set[str]) -> list[InboxEntry]:
    say("\nWatching for questions. Press Ctrl-C to stop.")
    while not (queue := _queue(inbox, skipped)):
        time.sleep(_POLL_SECONDS)
    return queue


def _show(entry: InboxEntry, place: str) -> None:
    say("\n" + f"--- {place} ".ljust(60, "-"))
    for line in card_text(entry.card).split("\n"):
        colour = next((code for start, code in _COLOURS.items() if line.startswith(start)), None)
        say(line, colour=colour)
    when = time.strftime("%H:%M:%S", time.localtime(entry.asked))
    say("\nThe call is waiting." if entry.is_waiting else f"\nIt was refused at {when}. A yes lets one retry through.")


def _prompt(card: Json, project: Project) -> Answer | None:
    """The person's answer, or None to leave the question for later. Raises EOFError when they quit."""
    # A key that was pressed before this question appeared was not meant for it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    yeses = "[a]ccept once, for [t]his session or al[w]ays" if card.get("offer") else "[a]ccept"
    while True:
        choice = input(f"{yeses}, [e]dit, [d]ecline, [s]kip or [q]uit? ").strip().lower()
        if card.get("offer") and choice in _LASTING:
            return answer_with(card, {}, _LASTING[choice])
        if choice in ("a", "accept", "y", "yes"):
            return Answer("accept")
        if choice in ("d", "decline", "n", "no"):
            with suppress(EOFError, KeyboardInterrupt):
                return Answer("decline", note=input("A note for the agent, if you like: "))
            return Answer("decline")
        if choice in ("s", "skip"):
            return None
        if choice in ("q", "quit"):
            raise EOFError
        if choice in ("e", "edit"):
            answer = answer_with(card, {field["name"]: _edit(field, project) for field in card["fields"]})
            if answer.action == "edit":
                return answer
            say("Nothing was changed.")


def _edit(field: Json, project: Project) -> str | None:
    name, text = visible(field["name"]), str(field["value"])
    if "\n" not in text and visible(text) == text:
        return _edit_line(name, text) or None
    if input(f"Open {name} in your editor? [y/N] ").strip().lower() not in ("y", "yes"):
        return None
    editor = project.env.get("VISUAL") or project.env.get("EDITOR") or "vi"
    edited = None
    with suppress(ValueError):
        edited = edit_in_file(name, text, lambda path: subprocess.call([*shlex.split(editor), path]) == 0)
    if edited is None:
        say(f"{editor} failed, so {name} stays as it was.")
    return edited


def _edit_line(name: str, text: str) -> str:
    """A line that starts out holding the text, where Python has readline. An empty line keeps the text."""
    try:
        import readline
    except ImportError:
        return input(f"{name} (Enter keeps it): ")
    readline.set_startup_hook(lambda: readline.insert_text(text))
    try:
        return input(f"{name}: ")
    finally:
        readline.set_startup_hook()
