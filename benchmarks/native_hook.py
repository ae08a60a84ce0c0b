"""The native hook as `init` registers it, beside cc-safety-net. Commands are only judged, never run.

python -m benchmarks.native_hook
"""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable
from functools import partial

from benchmarks.harness import cc_safety_net, interleave, report
from mcp_augment.system import resident_control
from tests.conftest import outside_temp
from tests.hooked import Hooked
from tests.scratch import Scratch

ROUNDS = 60
ORDINARY = "npm test -- --watch=false && git status | head"
BEFORE, BOTH = ("PreToolUse",), ("PreToolUse", "PostToolUse")
# Each has a command, whether it is stopped, the events that are timed together, and the target.
CASES = {
    "an ordinary command": (ORDINARY, False, BEFORE, 0.2),
    "a refusal": ("git push --force origin main", True, BEFORE, 0.2),
    "a verdict that asks git": ("git reset --hard", True, BEFORE, 0.35),
    "both hooks of a read-only call": ("git status | head", False, BOTH, 0.35),
}


def run_hook(scratch: Scratch, hook: str, payload: str, **env: str) -> str:
    options = {"cwd": scratch.root, "env": scratch.env | env, "capture_output": True, "text": True}
    return subprocess.run(["sh", "-c", hook], input=payload, check=True, **options).stdout


def hooks(scratch: Scratch, command: str, is_stopped: bool, events: tuple[str, ...], **env: str) -> dict[str, Callable]:
    """Ours and theirs, on the same event. cc-safety-net has no hook after a tool."""
    hooked, registered = Hooked(scratch, "claude"), json.loads((scratch / ".claude/settings.json").read_text())["hooks"]
    names = {"PreToolUse": "before_shell", "PostToolUse": "after_shell"}
    payloads = {event: json.dumps(hooked.recorded(names[event], **{"touch marker": command})) for event in events}
    theirs = cc_safety_net()

    def run(commands: dict[str, str]) -> None:
        replies = "".join(run_hook(scratch, hook, payloads[event], **env) for event, hook in commands.items())
        assert ("permissionDecision" in replies) == is_stopped, replies

    ours = {event: registered[event][0]["hooks"][0]["command"] for event in events}
    return {"ours": lambda: run(ours), "theirs": lambda: run({"PreToolUse": theirs})}


def unknown_tool(scratch: Scratch) -> dict[str, Callable]:
    """The call of a tool that nobody has described, and an ordinary command, both through our hook."""
    hooked = Hooked(scratch, "claude")
    hook = json.loads((scratch / ".claude/settings.json").read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    command = hooked.recorded("before_shell", **{"touch marker": ORDINARY})
    given = {"title": "Retry the upload", "body": "It fails on a slow line. " * 40, "labels": ["bug", "upload"]}
    tool = command | {"tool_name": "mcp__tracker__create_ticket", "tool_input": given}
    events = {"tool": tool, "command": command}
    return {name: partial(run_hook, scratch, hook, json.dumps(event)) for name, event in events.items()}


def main() -> bool:
    with outside_temp() as base:
        scratch, met = Scratch(base).with_unsaved_work(), []
        scratch.write(".env", "".join(f"SERVICE{n}_KEY=k{n}Zr2LmX9vB4nT8wK3sD6fH1jP5\n" for n in range(5)))
        del scratch.env["MCP_AUGMENT_RESIDENT"]
        scratch.cli("init", "--yes", "--client", "claude").check_returncode()
        try:
            Hooked(scratch, "claude").start_resident()
            for label, (command, is_stopped, events, target) in CASES.items():
                times = interleave(hooks(scratch, command, is_stopped, events), ROUNDS)
                met.append(report(f"Native hook, {label}", times["ours"], times["theirs"], target))
            times = interleave(unknown_tool(scratch), ROUNDS)
            met.append(
                report("An unknown tool's call, beside our own for a command", times["tool"], times["command"], 1)
            )
            work = hooks(scratch, ORDINARY, False, BEFORE, MCP_AUGMENT_RESIDENT="0")
            empty = shlex.join([sys.executable, "-I", "-S", "-c", ""])
            times = interleave(work | {"floor": lambda: run_hook(scratch, empty, "")}, ROUNDS // 3)
            report("Native hook, without the resident", times["ours"], times["theirs"], None)
            report("A Python that does nothing", times["floor"], times["theirs"], None)
        finally:
            resident_control.stop_all(scratch.env)
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
