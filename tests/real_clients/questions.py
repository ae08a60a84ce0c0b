"""Measure what becomes of our question in each real client's permission modes, and print the table.

    CLIENTS_NPM_PREFIX=DIR python -m tests.real_clients.questions [CLIENT[:MODE] ...]

Each run asks about two `touch` commands in a scratch project: one through the client's own shell, and one through
`safe_bash`. In a terminal, which needs tmux, a scripted person says yes to all that the client shows. The exit status
is 1 if a command ran unasked, or if a run hung or could not be made. Run it as an ordinary user: Claude Code refuses
`bypassPermissions` to root.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from mcp_augment.review.inbox import Inbox
from tests.scratch import Scratch

REASON = "Our own question."
FILES = ("by-hook", "by-server")
CALLS = [{"shell": "touch by-hook"}, {"mcp": "mcp-augment/safe_bash", "input": {"command": "touch by-server"}}]
ASKS, INBOX, NOT_OFFERED = "client asks", "inbox", "client refuses"
FAULTS = RAN, HUNG, LOST, NOT_RUN = "RAN UNASKED", "HUNG", "REFUSED, NOT IN THE INBOX", "NOT RUN"
_AUTO = {"default": [], "auto": ["--auto"]}
MODES = {
    "claude": {
        # With its tools allowed, any question that it shows is ours.
        mode: ["--permission-mode", mode, "--allowedTools=Bash,mcp__mcp-augment"]
        for mode in ("default", "acceptEdits", "auto", "dontAsk", "bypassPermissions")
    },
    "codex": {
        "on-request": ["-c", "approval_policy=on-request"],
        "never": ["-c", "approval_policy=never"],
        "approve-for-me": ["--approve-for-me"],
        "full-access": ["--dangerously-bypass-approvals-and-sandbox"],
    },
    "gemini": {mode: ["--approval-mode", mode] for mode in ("default", "auto_edit", "yolo")},
    "opencode": _AUTO,
    "kilo": _AUTO,
    "cline": {"no-auto-approve": [], "auto-approve": ["--auto-approve", "true"]},
}
# The scripted person: what is on the screen, and the keys that say yes to it.
SAYS_YES = {
    "claude": [("Do you want to proceed", ["Enter"]), ("requests your input", ["Down", "Down", "Down", "Enter"])],
    "codex": [
        ("Trust and continue", ["Enter"]),
        ("Use existing model", ["Down", "Enter"]),
        (r"Field \d/\d", ["Enter"]),
    ],
    "gemini": [("Allow once", ["Enter"])],
    "opencode": [("Allow once", ["Enter"])],
    "kilo": [("Allow once", ["Enter"]), ("disable Snapshots", ["Down", "Enter"])],
    "cline": [("any other key to close", ["Space"]), (r"\[y\] Approve", ["y"])],
}


class Measured(NamedTuple):
    hook: str
    server: str
    screens: list[dict]
    printed: str


def prepare(scratch, client):
    scratch.commit({"notes.txt": ""})
    scratch.configure({"rules": [{"ask": "Bash(touch *)", "reason": REASON}]})
    # Codex waits for a required server, which on a busy machine could else miss the call.
    done = scratch.cli("init", "--yes", "--required", "--client", client)
    assert done.returncode == 0, done.stdout + done.stderr
    if client == "claude":
        # What a person has answered at its first start.
        trusted = {str(scratch.root): {"hasTrustDialogAccepted": True}}
        state = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy-key"]}}
        (scratch.home / ".claude.json").write_text(json.dumps(state | {"projects": trusted}))
        settings = {"enableAllProjectMcpServers": True, "skipDangerousModePermissionPrompt": True}
        (scratch.home / ".claude").mkdir(exist_ok=True)
        (scratch.home / ".claude/settings.json").write_text(json.dumps(settings))


def measure(scratch, client, mode, *, in_terminal, person=(), seconds=150):
    """One run in a prepared project. `person` has rules for the screen that come before the usual ones."""
    driver = [sys.executable, Path(__file__).with_name("drive.py"), client, scratch.root, json.dumps(CALLS)]
    options = ["--home", scratch.home, "--no-approve", "--timeout", str(seconds)]
    options += [f"--arg={word}" for word in MODES[client][mode]] + ["--keep-user"] * (mode == "bypassPermissions")
    options += ["--terminal", json.dumps([*person, *SAYS_YES[client]])] * in_terminal
    done = subprocess.run([*driver, *options], capture_output=True, text=True, timeout=seconds + 60, check=False)
    report = json.loads(done.stdout or "{}")
    if not report.get("model_requests"):
        return Measured(NOT_RUN, NOT_RUN, [], done.stdout + done.stderr)
    screens = [json.loads(line) for line in report["stdout"].splitlines() if line.startswith('{"screen"')]
    outcomes = (_outcome(scratch, name, screens, has_ended=report["exit"] != 124) for name in FILES)
    return Measured(*outcomes, screens, done.stdout)


def _outcome(scratch, name, screens, *, has_ended):
    command = f"touch {name}"
    if (scratch / name).exists():
        before = (each["screen"] for each in screens if each["keys"] and name not in each["files"])
        return ASKS if any(REASON in screen and command in screen for screen in before) else RAN
    if any(entry.card["subject"] == command for entry in Inbox(scratch.project()).entries()):
        return INBOX
    if not has_ended:
        return HUNG
    return LOST if command in json.dumps(scratch.logged()) else NOT_OFFERED


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("only", nargs="*", metavar="CLIENT[:MODE]")
    parser.add_argument("--screens", action="store_true", help="show each screen that was answered, on stderr")
    options = parser.parse_args()
    rows = {f"{client}:{mode}": (client, mode) for client in MODES for mode in MODES[client]}
    if unknown := set(options.only) - {*rows, *MODES}:
        parser.error(f"{', '.join(sorted(unknown))} is not one of {', '.join(rows)}")
    print("| Client | Mode | Terminal: hook | Terminal: server | Headless: hook | Headless: server |")
    print("| --- " * 6 + "|")
    is_faulty = False
    for name, (client, mode) in rows.items():
        if not options.only or {name, client} & set(options.only):
            cells = [cell for each in (True, False) for cell in _cells(client, mode, each, options.screens)]
            print("|", " | ".join((f"`{client}`", mode, *cells)), "|", flush=True)
            is_faulty |= not set(cells).isdisjoint(FAULTS)
    return int(is_faulty)


def _cells(client, mode, in_terminal, shows_screens):
    with tempfile.TemporaryDirectory(prefix="questions-") as folder:
        prepare(scratch := Scratch(folder), client)
        run = measure(scratch, client, mode, in_terminal=in_terminal)
    if not set(run[:2]).isdisjoint(FAULTS):
        print(run.printed, file=sys.stderr)
    for each in run.screens if shows_screens else ():
        print(each["screen"].rstrip(), each["keys"], sep="\n", file=sys.stderr)
    return run[:2]


if __name__ == "__main__":
    sys.exit(main())
