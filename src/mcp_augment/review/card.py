"""A question as a person sees it: plain JSON that every channel can show, and that the inbox can store."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from mcp_augment.clients.caller import CallScope
from mcp_augment.config.policy import Policy
from mcp_augment.core import Answer, Json, Question, decode_text, encodable, shorten, visible
from mcp_augment.core.diffs import unified
from mcp_augment.core.grant import Scope
from mcp_augment.secrets.files import is_secret

SCOPES: dict[str, Scope] = {"once": "once", "session": "session", "always": "project"}
_OUTPUT_FIELDS = ("stdout", "stderr", "content", "diff", "output", "error")
_VERBS = {
    "Bash": "run a command",
    "Read": "read a file",
    "Write": "write a file",
    "Edit": "edit a file",
    "delete_file": "delete a file",
}
_FINDING_FIELDS = ("guard", "verdict", "reason", "step")
_SHOWN_BY_THE_DIFF = ("content", "old_string", "new_string")
_MAX_DIFF_LINES = 2000
_MAX_COMPARED_BYTES = 2_000_000


def make_card(question: Question, scope: CallScope, session: str) -> Json:
    project, caller = scope.project, scope.caller
    call, proposal, is_input = question.call, question.proposal, question.phase == "input"
    names = [name for name, value in proposal.items() if isinstance(value, str | int | float)]
    if proposal.get("replace_all") is False is question.original.get("replace_all"):
        names.remove("replace_all")
    if not is_input:
        names = [n for n in names if (n in _OUTPUT_FIELDS and proposal[n]) or proposal[n] != question.original.get(n)]
    wish = "change the hooks" if question.changes_policy else _VERBS.get(call.tool, f"use {call.tool}")
    card = {
        "phase": question.phase,
        "title": question.title or (f"The agent wants to {wish}" if is_input else "Pass this output to the agent?"),
        "instructions": question.instructions,
        "tool": call.tool,
        "subject": str(call.input.get("command") or call.input.get("file_path") or ""),
        "client": caller.client,
        "project": project.root,
        "session": session,
        "cwd": call.cwd,
        "offer": [target.as_json() | {"text": target.describe()} for target in question.offer],
        "findings": [{key: getattr(each, key) for key in _FINDING_FIELDS} for each in question.findings],
        "stakes": _stakes(question, scope.policy),
        "fields": [{"name": name, "value": proposal[name], "original": question.original.get(name)} for name in names],
        "diff": _diff(question) if is_input and call.tool in ("Write", "Edit") else "",
    }
    return dict(encodable(card))


def _stakes(question: Question, policy: Policy) -> str:
    """A guard's reason says whose work is at stake, and whether it can be undone. This is for any other question."""
    if question.phase != "input" or question.changes_policy or question.call.tool == "Read":
        return ""
    if any(finding.guard in policy.guards or finding.guard == "undo" for finding in question.findings):
        return ""
    if not policy.features.undo:
        return "No guard sees anyone's work at stake. Undo is switched off, so it cannot be undone."
    return "No guard sees anyone's work at stake. Undo covers what it does to the project's files, and nothing remote."


def _diff(question: Question) -> str:
    given, before = question.call.input, ""
    path = given["file_path"]
    # The question may travel through the client, which must not learn a secret file's contents from it.
    is_hidden = is_secret(path) or is_secret(os.path.realpath(path))
    if os.path.isfile(path):
        try:
            with open(path, "rb") as file:
                data = b"" if is_hidden else file.read(_MAX_COMPARED_BYTES)
            before = decode_text(data)
        except OSError:
            is_hidden = True
    note = "[The file's present contents are not shown.]\n" if is_hidden and os.path.lexists(path) else ""
    before = before.replace("\r\n", "\n")
    if question.call.tool == "Write":
        return note + unified(before, given["content"].replace("\r\n", "\n"), _MAX_DIFF_LINES, max_width=10_000)
    old, new = (given[name].replace("\r\n", "\n") for name in ("old_string", "new_string"))
    fits = old and old in before and before.count(old) * len(new) < _MAX_COMPARED_BYTES
    before, after = (before, before.replace(old, new)) if fits else (old, new)
    return note + unified(before, after, _MAX_DIFF_LINES, max_width=10_000)


def card_text(card: Json, max_characters: int = 200_000, *, is_for_client: bool = False) -> str:
    """The card as text. Control characters are made visible, and the agent's text is indented to tell it from ours.

    Claude Code 2.1.358 shows only the first three lines of a form's text, so for a client the reasons come sooner.
    """
    title = _indented(card["title"], "")
    if is_for_client:
        lines = [f"{title} (in {_indented(card['cwd'], '')})"]
    else:
        lines = [title, _indented(f"{card['client']}, in {card['cwd']}", "")]
    lines += [_indented(card["instructions"], "| ")] if card["instructions"] else []
    for finding in card["findings"]:
        lines.append(_indented(f"{finding['guard']} ({finding['verdict']}): {finding['reason']}", "! "))
    lines += [_indented(card["stakes"], "! ")] if card.get("stakes") else []
    if card["phase"] == "output":
        lines.append(f"\nIt is the output of:\n{_indented(card['subject'], '    ')}")
    blocks = []
    for field in card["fields"]:
        if field["original"] not in (None, field["value"]):
            blocks.append((f"{field['name']}, originally", field["original"]))
            blocks.append((f"{field['name']}, proposed", field["value"]))
        elif not (card["diff"] and field["name"] in _SHOWN_BY_THE_DIFF):
            blocks.append((field["name"], field["value"]))
    blocks += [("changes", card["diff"])] if card["diff"] else []
    for label, value in blocks:
        text = shorten(str(value).removesuffix("\n"), max_characters // len(blocks))
        lines.append(f"\n{visible(label)}:\n{_indented(text, '    ')}")
    if offer := card.get("offer"):
        lines.append("\nA yes for this session, or for always, covers:")
        lines += [_indented(each["text"], "    ") for each in offer]
    return "\n".join(lines)


def _indented(text: str, prefix: str) -> str:
    return prefix + visible(text).replace("\n", "\n" + (prefix or "    "))


def answer_with(card: Json, values: Json, how_long: object = "once") -> Answer:
    """A yes with these field values: an edit if any differs from the card's. Other names are ignored.

    `how_long` is a key of `SCOPES`. An edit is for once, since the offer was about the call as it stood.
    """
    changed: Json = {}
    for field in card["fields"]:
        shown, given = field["value"], values.get(field["name"])
        if isinstance(shown, str) and isinstance(given, str):
            # Text boxes turn CRLF into LF, which is no edit.
            if given.replace("\r\n", "\n") != shown.replace("\r\n", "\n"):
                changed[field["name"]] = given.replace("\n", "\r\n") if "\r\n" in shown and "\r" not in given else given
        elif given is not None and given != shown and str(given).lower() != str(shown).lower():
            changed[field["name"]] = given
    return Answer("edit", changed) if changed else Answer("accept", scope=SCOPES.get(str(how_long), "once"))


def edit_in_file(name: str, text: str, run_editor: Callable[[str], bool]) -> str | None:
    """The text after `run_editor(path)`, which says whether it went well. None if it did not."""
    with tempfile.TemporaryDirectory(prefix="mcp-augment-") as folder:
        path = Path(folder, "".join(filter(str.isalnum, name))[:40] + ".txt")
        try:
            path.write_bytes(text.encode())
            if not run_editor(str(path)):
                return None
            edited = path.read_bytes().decode()
        except (OSError, UnicodeError):
            return None
    # Most editors end a file with a newline that nobody typed.
    return edited if text.endswith("\n") else edited.removesuffix("\n")
