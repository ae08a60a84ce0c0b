"""The person's desktop: notifications and an editor. Text is passed as an argument, never inside a script."""

import html
import os
import shlex
import sys

from mcp_augment.core import CallError, Project, describe, one_line, shorten, visible
from mcp_augment.system import process

_NOTIFICATION = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
_TERMINAL_EDITORS = frozenset("vi vim nvim view nano pico emacs micro hx helix kak joe mcedit ed editor".split())
_WINDOW_EDITORS = ("gnome-text-editor", "gedit", "kate", "mousepad", "xed", "pluma", "code", "zed", "subl")


def notify(title: str, message: str, project: Project) -> None:
    """Show a notification. Raises CallError if none could be shown."""
    title, message = visible(one_line(title)), visible(shorten(message, 1000))
    if osascript := project.find_program("osascript"):
        argv = [osascript, "-e", _NOTIFICATION, "--", title, message]
    elif notify_send := project.find_program("notify-send"):
        # notify-send reads backslash escapes in the body, and the desktop reads markup there.
        body = html.escape(message, quote=False).replace("\\", "\\\\")
        argv = [notify_send, "--app-name=mcp-augment", "--", title, body]
    else:
        raise CallError("this machine has neither osascript nor notify-send")
    try:
        done = process.run(argv, cwd=project.root, env=project.child_env(), timeout_seconds=10)
    except OSError as error:
        raise CallError(f"{argv[0]} could not be run: {describe(error)}") from error
    if done.exit_code:
        raise CallError(f"{os.path.basename(argv[0])} failed: {one_line(done.stderr.text()) or done.ending}")


def editor_command(project: Project) -> tuple[str, list[str]]:
    """An editor's name, and the command that opens it in a window of its own. Raises CallError."""
    env = project.env
    try:
        chosen = shlex.split(env.get("VISUAL") or env.get("EDITOR") or "")
    except ValueError as error:
        raise CallError(f"VISUAL or EDITOR is not a valid command: {error}") from error
    name = os.path.basename(chosen[0]) if chosen else ""
    if chosen and name not in _TERMINAL_EDITORS:
        return name, chosen
    if sys.platform == "darwin":
        return "TextEdit", ["open", "-e"]
    has_display = env.get("DISPLAY") or env.get("WAYLAND_DISPLAY")
    # A terminal editor gets a terminal of its own. Our own stdout carries the protocol, or is the client's screen.
    if chosen and env.get("TMUX") and project.find_program("tmux"):
        return name, ["tmux", "new-window", "--", *chosen]
    if chosen and has_display and project.find_program("x-terminal-emulator"):
        return name, ["x-terminal-emulator", "-e", *chosen]
    if has_display and (name := next((each for each in _WINDOW_EDITORS if project.find_program(each)), "")):
        return name, [name]
    raise CallError("no editor can be opened in a window here; the user can set VISUAL to a graphical one")


def open_in_editor(path: str, project: Project) -> str:
    """Open an absolute path and leave the editor running. Gives the editor's name. Raises CallError."""
    name, command = editor_command(project)
    # tmux takes a final semicolon for the end of its own command.
    argument = path[:-1] + "\\;" if command[0] == "tmux" and path.endswith(";") else path
    try:
        exit_code = process.launch([*command, argument], cwd=project.root, env=project.child_env())
    except OSError as error:
        raise CallError(f"{name} could not be started: {describe(error)}") from error
    if exit_code:
        raise CallError(f"{name} exited with status {exit_code}")
    return name
