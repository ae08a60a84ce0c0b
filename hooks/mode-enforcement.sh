#!/usr/bin/env bash
# PreToolUse, for Edit|Write|MultiEdit|delete_file: freezes parts of the project while an experiment runs.
#
# The mode is one word in a file: research (the default; nothing is frozen), benchmark, optimize, or eval (all is).
#   --mode-file PATH    .claude/session-env/autoresearch_mode unless given
#   --benchmark GLOB    what benchmark mode freezes; repeat it for more
#   --optimize GLOB     the same for optimize mode
# Paths are from the project root. A glob's * stays within one name, and a folder's glob covers all that is in it.
IFS= read -r -d '' program <<'PYTHON'
import argparse, fnmatch, json, os, sys

parser = argparse.ArgumentParser(prog="mode-enforcement.sh")
parser.add_argument("--mode-file", default=".claude/session-env/autoresearch_mode")
parser.add_argument("--benchmark", action="append")
parser.add_argument("--optimize", action="append")
options = parser.parse_args()
frozen = {
    "benchmark": options.benchmark or ["target/current", "target/*.py", "target/candidates/*/*"],
    "optimize": options.optimize or ["eval", "target/current"],
    "eval": ["*"],
}


def refuse(reason):
    print(reason, file=sys.stderr)
    sys.exit(2)


event = json.load(sys.stdin)
root = os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd") or ".")
mode_file = os.path.realpath(os.path.join(root, options.mode_file))
try:
    with open(mode_file, encoding="utf-8-sig") as file:
        mode = file.read().strip().lower() or "research"
except FileNotFoundError:
    mode = "research"
given = event["tool_input"].get("file_path") or event["tool_input"].get("notebook_path")
if mode == "research" or not given or event.get("tool_name") == "Read":
    sys.exit(0)
if mode not in frozen:
    refuse(f"{options.mode_file} says {mode[:40]!r}, which is not research, benchmark, optimize or eval.")
path = os.path.realpath(os.path.join(event.get("cwd") or root, given))
parts = os.path.relpath(path, root).split("/")
if path == mode_file:
    refuse(f"Only the user may leave {mode} mode.")
for glob in frozen[mode]:
    names = os.path.normpath(glob).split("/")
    if len(parts) >= len(names) and all(map(fnmatch.fnmatchcase, parts, names)):
        refuse(f"{'/'.join(parts)} is frozen in {mode} mode.")
PYTHON
"${MCP_AUGMENT_PYTHON:-python3}" -I -c "$program" "$@" || exit 2
