"""Running a shell command."""

import os
from collections.abc import Callable, Mapping, Sequence

from mcp_augment.core import AGENT_VARIABLE, Call, CallError, Json, Project, Result
from mcp_augment.core.arguments import MAX_COMMAND_BYTES
from mcp_augment.system import process

DEFAULT_TIMEOUT_SECONDS = 30
KEPT_BYTES_PER_STREAM = 18_000
# Each would make bash do something that the guards did not see in the command.
DROPPED_VARIABLES = ("BASH_ENV", "CDPATH", "GLOBIGNORE", "BASHOPTS", "SHELLOPTS", "OLDPWD")


def check_size(command: str) -> None:
    if (size := len(command.encode("utf-8", "replace"))) > MAX_COMMAND_BYTES:
        raise CallError(
            f"command has {size:,} bytes and the limit is {MAX_COMMAND_BYTES:,}; put the text in a file with safe_write"
        )


def run_bash(
    call: Call,
    project: Project,
    extra_env: Mapping[str, str],
    cancelled: Callable[[], bool],
    argv: Sequence[str],
    start_in: str,
) -> Result:
    """Run a call's command. `argv` already holds the command, wrapped for its back end: bash, a sandbox or a route."""
    check_size(call.input["command"])
    if not os.path.isdir(call.cwd):
        raise CallError(f"cwd {project.show(call.cwd)} is not a folder")
    timeout_seconds = call.input.get("timeout", DEFAULT_TIMEOUT_SECONDS * 1000) / 1000
    env = {name: value for name, value in project.child_env().items() if name not in DROPPED_VARIABLES}
    done = process.run(
        argv,
        cwd=start_in,
        env={**env, **extra_env, "PWD": start_in, AGENT_VARIABLE: "1"},
        timeout_seconds=timeout_seconds,
        keep_bytes=KEPT_BYTES_PER_STREAM,
        interrupted=cancelled,
    )
    data: Json = {"exit_code": done.exit_code, "stdout": done.stdout.text(), "stderr": done.stderr.text()}
    if done.stdout.cut_bytes or done.stderr.cut_bytes:
        data["truncated"] = True
    if done.ending == "timeout":
        data["error"] = (
            f"Command timed out after {timeout_seconds:g}s; give a larger timeout, or start it in the background"
        )
    elif done.ending == "interrupted":
        data["error"] = "Command cancelled"
    return Result(data)
