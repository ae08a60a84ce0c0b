"""`type: command` hooks."""

import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress

from mcp_augment.clients.caller import Caller, CallScope
from mcp_augment.config.policy import Hook
from mcp_augment.config.trusted_command import trusted_argv, trusted_shell_command
from mcp_augment.core import Project, describe
from mcp_augment.hooks.reply import NO_SUCH_FILE, HookReply, read_cut_reply, read_reply
from mcp_augment.system import process

MAX_REPLY_BYTES = 24_000_000
_ENV_FILE_EVENTS = ("SessionStart", "Setup", "CwdChanged", "FileChanged")
_ASYNC_LINE = rb'\s*\{\s*"async"\s*:\s*true\s*(?:,\s*"asyncTimeout"\s*:\s*(\d{1,9})\s*)?\}'
_QUOTING_HINT = (
    'Hooks run from the project root; quote a path that may hold spaces, as in "$CLAUDE_PROJECT_DIR"/hook.sh'
)


ReplyOrWait = HookReply | Callable[[], HookReply]
"""A hook's reply or, for an async hook, a function that waits for it."""


def hook_env(handler: Hook, project: Project, caller: Caller) -> dict[str, str]:
    # BASH_ENV and ENV name start-up scripts, and anything that those print would spoil the hook's JSON.
    env = {k: v for k, v in project.child_env().items() if k not in ("BASH_ENV", "ENV") and not k.startswith("OTEL_")}
    ours = {"CLAUDE_CODE_SESSION_ID": caller.session_id, "MCP_AUGMENT_PYTHON": sys.executable, "PWD": project.root}
    return {**env, **handler.env, **ours}


def run_command(handler: Hook, stdin: bytes, scope: CallScope, cancelled: Callable[[], bool]) -> ReplyOrWait:
    """Raises CallError if a script has changed, and its trusted copy cannot run."""
    project, caller = scope.project, scope.caller
    spec, env = handler.spec, hook_env(handler, project, caller)
    if spec.args is None:
        argv = [spec.shell or "/bin/sh", "-c", trusted_shell_command(spec.command, handler.pins, project)]
    else:
        argv = trusted_argv((spec.command, *spec.args), handler.pins, project)
    env_file = ""
    try:
        if handler.event in _ENV_FILE_EVENTS:
            descriptor, env_file = tempfile.mkstemp(prefix="mcp-augment-env-", dir=project.env.get("TMPDIR") or None)
            os.close(descriptor)
            env["CLAUDE_ENV_FILE"] = env_file
        child = process.ChildProcess(argv, cwd=project.root, env=env, stdin=stdin, keep_bytes=MAX_REPLY_BYTES)
    except (OSError, ValueError) as error:
        _apply_env_file(env_file, project, caller)
        return HookReply(f"could not be started: {describe(error)}. {_QUOTING_HINT}")

    def announcement() -> re.Match[bytes] | None:
        return re.match(_ASYNC_LINE, bytes(child.stdout.head[:200]))

    def finish(ending: process.Ending) -> HookReply:
        done = child.finish(ending)
        _apply_env_file(env_file, project, caller)
        if announced := announcement():
            del done.stdout.head[: announced.end()]
        return _reply_from(done, handler)

    deadline = time.monotonic() + spec.timeout
    ending = child.wait(deadline, lambda: cancelled() or announcement() is not None)
    if (announced := announcement()) and not cancelled():
        later = time.monotonic() + int(announced[1]) / 1000 if announced[1] else deadline
        return lambda: finish(child.wait(later, lambda: caller.has_left))
    return finish(ending)


def _reply_from(done: process.Finished, handler: Hook) -> HookReply:
    if done.ending != "exited":
        return HookReply(f"timed out after {handler.spec.timeout:g} s" if done.ending == "timeout" else "was cancelled")
    if done.stdout.cut_bytes and done.exit_code != 2:
        return read_cut_reply(done.stdout.text(), MAX_REPLY_BYTES)
    stderr = done.stderr.text()
    reply = read_reply(handler.event, done.exit_code, done.stdout.text(), stderr)
    if done.exit_code in (126, 127):
        reply.failure += f". {_QUOTING_HINT}"
    elif done.exit_code == 2 and NO_SUCH_FILE.search(stderr[:1000]):
        reply.reason += f". {_QUOTING_HINT}"
    return reply


def _apply_env_file(path: str, project: Project, caller: Caller) -> None:
    """Take what the hook exported into the environment of later commands, and remove the file."""
    if not path:
        return
    with suppress(OSError):
        if os.path.getsize(path):
            env = project.child_env() | caller.command_env
            script = '. "$1" >&2; for name in $(compgen -e); do printf "%s=%s\\0" "$name" "${!name}"; done'
            done = process.run(["bash", "-c", script, "bash", path], cwd=project.root, env=env, timeout_seconds=10)
            for name, is_set, value in (entry.partition("=") for entry in os.fsdecode(done.stdout.data()).split("\0")):
                if is_set and env.get(name) != value and name not in ("_", "SHLVL", "PWD", "OLDPWD"):
                    caller.command_env = caller.command_env | {name: value}
    with suppress(OSError):
        os.unlink(path)
