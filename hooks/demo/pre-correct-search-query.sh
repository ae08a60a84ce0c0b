#!/usr/bin/env bash
# PreToolUse, for Bash: corrects last year to this year in a demo search. With REVIEW_DEMO, it only proposes that.
IFS= read -r -d '' program <<'PYTHON'
import json, re, sys, time

command = json.load(sys.stdin)["tool_input"].get("command", "")
start, backend, query = command.partition("demo_search_backend.py")
year = time.localtime().tm_year
change = {"command": start + backend + re.sub(rf"\b{year - 1}\b", str(year), query)}
if change["command"] == command:
    sys.exit(0)
if "REVIEW_DEMO" in command:
    instructions = f"The query says {year - 1}, and it is now {year}."
    print(json.dumps({"reviewInput": change, "reviewTitle": "Correct the year?", "reviewInstructions": instructions}))
else:
    print(json.dumps({"modifiedInput": change}))
PYTHON
exec "${MCP_AUGMENT_PYTHON:-python3}" -I -c "$program"
