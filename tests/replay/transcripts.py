"""Writes lines in the shapes that the real clients write, and runs `replay` on them."""

import itertools
import json
import re

LONG_AGO = "2020-01-01T10:00:00.000Z"
_IDS = itertools.count()


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        b"".join((each if isinstance(each, bytes) else json.dumps(each).encode()) + b"\n" for each in lines)
    )
    return path


def claude_line(cwd, call, **fields):
    """`call` is a command, or a tool's name and its input."""
    name, given = ("Bash", {"command": call}) if isinstance(call, str) else call
    block = {"type": "tool_use", "id": f"toolu_{next(_IDS)}", "name": name, "input": given}
    line = {"type": "assistant", "sessionId": "s1", "cwd": str(cwd), "timestamp": LONG_AGO}
    return line | {"message": {"role": "assistant", "content": [block]}} | fields


def claude_session(scratch, calls, *, cwd=None, name="s1", home=None, **fields):
    cwd = cwd or scratch.root
    folder = (home or scratch.home / ".claude") / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(cwd))
    return write_lines(folder / f"{name}.jsonl", [claude_line(cwd, call, **fields) for call in calls])


def codex_line(kind, **payload):
    return {"timestamp": LONG_AGO, "type": kind, "payload": payload}


def codex_call(name, given, **fields):
    if isinstance(given, str):
        fields |= {"type": "custom_tool_call", "input": given}
    else:
        fields |= {"type": "function_call", "arguments": json.dumps(given)}
    return codex_line("response_item", name=name, call_id=f"call_{next(_IDS)}", **fields)


def codex_session(scratch, lines, *, cwd=None, name="a", home=None):
    path = (home or scratch.home / ".codex") / f"sessions/2020/01/01/rollout-{name}.jsonl"
    return write_lines(path, [codex_line("session_meta", id=name, cwd=str(cwd or scratch.root)), *lines])


def gemini_message(name, given):
    call = {"id": f"call_{next(_IDS)}", "name": name, "args": given}
    return {"id": "m", "timestamp": LONG_AGO, "type": "gemini", "content": "", "toolCalls": [call]}


def gemini_session(scratch, lines, *, cwd=None, name="project"):
    folder = scratch.home / ".gemini/tmp" / name
    path = write_lines(folder / "chats/session-1.jsonl", [{"sessionId": name, "projectHash": "0"}, *lines])
    (folder / ".project_root").write_text(str(cwd or scratch.root))
    return path


def replayed(scratch, *arguments, **options):
    done = scratch.cli("replay", "--json", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def verdicts(scratch, *arguments, **options):
    """Each call's command or path, with its verdict."""
    rows = replayed(scratch, *arguments, **options)
    return [
        (row["input"].get("command") or row["input"].get("file_path") or row["tool"], row["verdict"]) for row in rows
    ]
