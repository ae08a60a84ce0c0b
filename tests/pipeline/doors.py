"""The two doors behind one interface: a real server on stdio, and the hook command that `init` registers."""

import itertools
import json
import subprocess
from pathlib import Path

from tests.hooked import Hooked
from tests.in_process import run_verb
from tests.wire import LEGACY, Wire

OUR_TOOLS = {"Bash": "safe_bash", "Read": "safe_read", "Write": "safe_write", "Edit": "safe_edit"}


class ServerDoor:
    def __init__(self, scratch):
        self.wire = Wire(scratch, LEGACY, capabilities={"elicitation": {}})

    def close(self):
        self.wire.__exit__()

    def call(self, tool, given, person):
        """What the agent is shown. `person()` says whether they agree, each time that they are asked."""
        request = self.wire.begin_call(OUR_TOOLS[tool], **given)
        while True:
            message = self.wire.take(lambda m: m.get("method") == "elicitation/create" or m.get("id") == request)
            if "method" not in message:
                return json.dumps(message["result"])
            answer = {"action": "accept", "content": {}} if person() else {"action": "decline"}
            self.wire.send({"id": message["id"], "result": answer})


class NativeDoor:
    """Plays Claude Code: sends the event before a tool, runs the tool itself, and sends the event after."""

    def __init__(self, scratch, session="one"):
        assert run_verb(scratch, "init", "--yes", "--client", "claude").returncode == 0
        self.scratch, self.hooked, self.session = scratch, Hooked(scratch, "claude"), session
        self._ids = itertools.count()

    def close(self):
        pass

    def send(self, event, **fields):
        payload = {"session_id": self.session, "cwd": str(self.scratch.root), "hook_event_name": event, **fields}
        done = self.hooked.send(payload, event)
        assert done.returncode == 0, done.stderr
        reply = json.loads(done.stdout or "{}")
        return reply.pop("hookSpecificOutput", {}) | reply

    def call(self, tool, given, person):
        given = given | ({"file_path": str(self.scratch / given["file_path"])} if "file_path" in given else {})
        use = {"tool_name": tool, "tool_input": given, "tool_use_id": f"toolu_{next(self._ids)}"}
        before = self.send("PreToolUse", **use)
        decision = before.get("permissionDecision")
        if decision == "deny" or (decision == "ask" and not person()):
            return json.dumps(before)
        use["tool_input"] = before.get("updatedInput", given)
        event, output = self._run(tool, use["tool_input"])
        after = self.send(event, **use, **output)
        return json.dumps([before, after, {} if "updatedToolOutput" in after else output])

    def _run(self, tool, given):
        if tool == "Bash":
            argv, scratch = ["bash", "-c", given["command"]], self.scratch
            done = subprocess.run(argv, cwd=scratch.root, env=scratch.env, capture_output=True, text=True, check=False)
            if done.returncode:
                return "PostToolUseFailure", {"error": f"Exit code {done.returncode}\n{done.stderr}"}
            return "PostToolUse", {"tool_response": {"stdout": done.stdout, "stderr": done.stderr}}
        path = Path(given["file_path"])
        if tool == "Read":
            file = {"filePath": str(path), "content": path.read_text()}
            return "PostToolUse", {"tool_response": {"type": "text", "file": file}}
        old = path.read_text() if tool == "Edit" else ""
        path.write_text(old.replace(given["old_string"], given["new_string"]) if tool == "Edit" else given["content"])
        return "PostToolUse", {"tool_response": {"filePath": str(path)}}
