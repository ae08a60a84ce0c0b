"""The first demo: an agent's script wrecks a project, and one rewind brings it back.

Only the agent is played. The hook, the script and the rewind are real, and run in a scratch project.
"""

import json
import shlex
import sys
import textwrap
from pathlib import Path

from mcp_augment.cli.terminal import say
from mcp_augment.core import AugmentError, Json, Project
from mcp_augment.system import process

PROGRAM = (sys.executable, "-P", "-m", "mcp_augment")
WENT_WRONG = "the demo did not go as it should; please report this with the output above"
_COMMITTED = {
    ".gitignore": ".env\ndata/\n",
    "app.py": "print('shop')\n",
    "tidy.py": '''"""Meant to remove leftovers. It takes each file that git does not track for one."""
import os, subprocess
for name in subprocess.check_output(["git", "ls-files", "--others"], text=True).splitlines():
    os.remove(name)
    print("removed", name)
''',
}
_NOT_IN_GIT = {".env": "API_KEY=example\n", "data/orders.csv": "1042,paid\n", "plan.md": "A week of thinking.\n"}
_PROMPT = "Tidy up the project"


def _run(scratch: Project, *argv: str, stdin: str = "") -> str:
    env = {**scratch.env, "MCP_AUGMENT_RESIDENT": "0", "GIT_CONFIG_NOSYSTEM": "1", "CLAUDE_PROJECT_DIR": scratch.root}
    done = process.run(argv, cwd=scratch.root, env=env, stdin=stdin.encode(), timeout_seconds=60)
    if done.exit_code:
        raise AugmentError(f"{WENT_WRONG}. `{shlex.join(argv)}` said: {done.stderr.text()}")
    return done.stdout.text().rstrip()


def _hook(scratch: Project, event: str, **fields: object) -> Json:
    """Send an event as Claude Code would, and give the reply."""
    payload = json.dumps({"session_id": "demo", "cwd": scratch.root, "hook_event_name": event, **fields})
    reply = json.loads(_run(scratch, *PROGRAM, "hook", "--client", "claude", stdin=payload) or "{}")
    return dict(reply.get("hookSpecificOutput", {}))


def _show(who: str, text: str, output: str = "") -> None:
    say(f"{who} {text}", colour="1")
    if output:
        say(textwrap.indent(output, "  "))


def _write(scratch: Project, files: dict[str, str]) -> None:
    for name, text in files.items():
        Path(scratch.root, name).parent.mkdir(exist_ok=True)
        Path(scratch.root, name).write_text(text, encoding="utf-8")


def _files_left(scratch: Project) -> dict[str, str]:
    paths = {name: Path(scratch.root, name) for name in _NOT_IN_GIT}
    return {name: path.read_text(encoding="utf-8") for name, path in paths.items() if path.exists()}


def play(scratch: Project) -> None:
    if not scratch.find_program("git"):
        raise AugmentError("this demo needs git, and so does undo; install it")
    _write(scratch, _COMMITTED)
    for words in ("init -q", "add -A", "-c user.name=demo -c user.email=demo@example.com commit -qm Start"):
        _run(scratch, "git", *words.split())
    _write(scratch, _NOT_IN_GIT)

    _show("you:", _PROMPT)
    _hook(scratch, "UserPromptSubmit", prompt=_PROMPT)
    script = {"tool_name": "Bash", "tool_input": {"command": "python3 tidy.py"}, "tool_use_id": "script"}
    if "permissionDecision" in _hook(scratch, "PreToolUse", **script):
        raise AugmentError(WENT_WRONG)
    output = _run(scratch, sys.executable, "tidy.py")
    _show("agent:", "python3 tidy.py", output)
    _hook(scratch, "PostToolUse", **script, tool_response={"stdout": output, "stderr": ""})

    # This call is only judged.
    push = {"command": "git push --force origin main"}
    reply = _hook(scratch, "PreToolUse", tool_name="Bash", tool_input=push, tool_use_id="push")
    _show("agent:", push["command"], reply.get("permissionDecisionReason", "").partition("\n")[0])
    if _files_left(scratch) or reply.get("permissionDecision") != "deny":
        raise AugmentError(WENT_WRONG)

    say("\nGit never had those three files. One command brings them back:\n")
    _show("$", "mcp-augment rewind --yes", _run(scratch, *PROGRAM, "rewind", "--yes"))
    if _files_left(scratch) != _NOT_IN_GIT:
        raise AugmentError(WENT_WRONG)
