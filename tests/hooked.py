"""Plays a client: runs the registered hook command with that client's payloads, and reads the reply as it would."""

import json
import re
import subprocess
from pathlib import Path

from mcp_augment import clients
from mcp_augment.clients.client import Setup
from mcp_augment.install.launcher import write_launcher

PAYLOADS = Path(__file__).parent / "native/payloads"
RECORDED = ("claude", "codex", "gemini", "opencode", "kilo", "cline")
SERVER_TOOLS = {
    **dict.fromkeys(("claude", "codex", "devin"), "mcp__{server}__{tool}"),
    **dict.fromkeys(("gemini", "antigravity"), "mcp_{server}_{tool}"),
    **dict.fromkeys(("opencode", "kilo"), "{server}_{tool}"),
    **dict.fromkeys(("cline", "grok"), "{server}__{tool}"),
    "copilot": "{server}-{tool}",
    "cursor": "MCP:{tool}",
}


def _commands_in(value):
    if isinstance(value, str) and re.match(r'\{\s*"', value):
        value = json.loads(value)
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _commands_in(item)
    elif isinstance(value, str) and "hook --client" in value:
        in_plugin = re.search(r"const COMMANDS = (\{.*?\n\});", value, re.DOTALL)
        yield from _commands_in(in_plugin[1]) if in_plugin else [value]


class Hooked:
    def __init__(self, scratch, name, **setup):
        self.scratch, self.name, self.client, self.setup = scratch, name, clients.load(name), setup
        write_launcher(scratch.project())

    def command(self, event="PreToolUse"):
        entries = self.client.entries(Setup(self.scratch.project(), [event], **self.setup))
        return next(_commands_in([entry.value for entry in entries]))

    def recorded(self, name, **replacements):
        text = (PAYLOADS / self.name / f"{name}.json").read_text().replace("/project", str(self.scratch.root))
        for old, new in replacements.items():
            text = text.replace(old, json.dumps(new)[1:-1])
        return json.loads(text)

    def send(self, payload, event="PreToolUse", *, env=None, cwd=None, command=None):
        return subprocess.run(
            ["sh", "-c", command or self.command(event)],
            input=payload if isinstance(payload, str) else json.dumps(payload),
            cwd=cwd or self.scratch.root,
            env=self.scratch.env | {"PATH": "/usr/bin:/bin"} | (env or {}),
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )

    def shell_event(self, command):
        return self.client.shell_event(command, str(self.scratch.root))

    def shell(self, command, /, **options):
        """Have a command judged. Nothing runs it."""
        return self.send(self.shell_event(command), **options)

    def tool_event(self, tool, given):
        """The event before a call of any tool, which is given by this client's own name for it."""
        event = self.shell_event("")
        if self.name in ("opencode", "kilo"):
            return {"input": event["input"] | {"tool": tool}, "output": {"args": given}}
        parts = {
            "antigravity": {"toolCall": {"name": tool, "args": given}},
            "cline": {"tool_call": {"id": "1", "name": tool, "input": given}},
            "copilot": {"toolName": tool, "toolArgs": json.dumps(given)},
            "grok": {"toolName": tool, "toolInput": given},
        }
        return event | parts.get(self.name, {"tool_name": tool, "tool_input": given})

    def server_event(self, server, tool, given):
        """The same for a tool of an MCP server."""
        if self.name == "windsurf":
            info = {"mcp_server_name": server, "mcp_tool_name": tool, "mcp_tool_arguments": given}
            return {"agent_action_name": "pre_mcp_tool_use", "trajectory_id": "1", "tool_info": info}
        name = SERVER_TOOLS[self.name].format(
            server=server.replace("-", "_") if self.name == "codex" else server, tool=tool
        )
        context = {"mcp_context": {"server_name": server, "tool_name": tool}} if self.name == "gemini" else {}
        return self.tool_event(name, given) | context

    def verdict(self, event):
        """The verdict in the log's record of this event. Nothing runs the call."""
        before = len(self.scratch.logged())
        done = self.send(event)
        assert "could not be run" not in done.stdout + done.stderr, done.stdout + done.stderr
        (record,) = self.scratch.logged()[before:]
        return record["verdict"]

    def start_resident(self):
        """Have a hook start one, and give its process id."""
        self.send({"hook_event_name": "Unknown"}, "Stop", command=Hooked(self.scratch, "claude").command("Stop"))
        pid = self.scratch.resident()
        assert pid, "no resident started"
        return pid

    def refusal(self, done):
        """The reason for which this client would stop the call, by its measured or documented contract; else None."""
        name = self.name
        if done.returncode == 2 and name not in ("cline", "copilot", "antigravity"):
            return done.stderr or None
        assert done.returncode == 0, done.stderr
        answer = json.loads(done.stdout or "{}")
        if name in ("claude", "codex"):
            inner = answer.get("hookSpecificOutput", {})
            is_refused = inner.get("permissionDecision") == "deny" and inner["hookEventName"] == "PreToolUse"
            return inner["permissionDecisionReason"] if is_refused and len(answer) == 1 else None
        if name == "cline":
            given = json.dumps(answer.get("overrideInput"))
            return (
                given + answer.get("contextModification", "") if "/dev/null/" in given else answer.get("errorMessage")
            )
        key, reason = {
            "cursor": ("permission", "agent_message"),
            "copilot": ("permissionDecision", "permissionDecisionReason"),
        }.get(name, ("decision", "reason"))
        assert name != "cursor" or done.stdout, "silence would block"
        assert name != "antigravity" or not done.stdout or key in answer, "an answer with no decision would block"
        return answer[reason] if answer.get(key) == ("block" if name == "devin" else "deny") else None
