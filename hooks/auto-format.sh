#!/usr/bin/env bash
# PostToolUse, for Edit|Write|MultiEdit: runs the first formatter that is already installed. It downloads nothing.
IFS= read -r -d '' program <<'PYTHON'
import json, os, shutil, subprocess, sys

FORMATTERS = {
    "py pyi": ["ruff format --quiet --force-exclude --no-cache", "black --quiet", "autopep8 --in-place"],
    "js jsx mjs cjs ts tsx json css scss html vue md yaml yml": ["prettier --write"],
    "go": ["gofmt -w"],
    "rs": ["rustfmt --edition 2021"],
}

event = json.load(sys.stdin)
root = os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd") or ".")
path = os.path.realpath(os.path.join(event.get("cwd") or root, event["tool_input"].get("file_path", "")))
if not path.startswith(root + "/") or not os.path.isfile(path):
    sys.exit(0)
folders = [os.path.join(root, "node_modules/.bin"), os.path.join(root, ".venv/bin"), os.environ.get("PATH", "")]
extension = os.path.splitext(path)[1][1:].lower()
for command in next((commands for listed, commands in FORMATTERS.items() if extension in listed.split()), []):
    name, *flags = command.split()
    program = shutil.which(name, path=os.pathsep.join(folders))
    if not program:
        continue
    with open(path, "rb") as file:
        before = file.read()
    done = subprocess.run([program, *flags, path], cwd=root, stdin=subprocess.DEVNULL, capture_output=True)
    with open(path, "rb") as file:
        changed = file.read() != before
    shown = os.path.relpath(path, root)
    if done.returncode:
        context = f"{name} could not format {shown}: {done.stderr.decode(errors='replace').strip()[:1000]}"
    else:
        context = f"{name} reformatted {shown}, so read it again before you edit it."
    if done.returncode or changed:
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": context}}))
    break
PYTHON
exec "${MCP_AUGMENT_PYTHON:-python3}" -I -c "$program"
