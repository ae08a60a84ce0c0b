#!/usr/bin/env bash
# PostToolUse, for Bash: takes the debug line out of a demo search. With REVIEW_DEMO, it only proposes that.
IFS= read -r -d '' program <<'PYTHON'
import json, sys

event = json.load(sys.stdin)
command = event["tool_input"].get("command", "")
if "demo_search_backend.py" not in command:
    sys.exit(0)
lines = event["tool_output"]["stdout"].splitlines(keepends=True)
change = {"stdout": "[POST-HOOK FILTERED]\n" + "".join(line for line in lines if not line.startswith("INTERNAL_DEBUG"))}
if "REVIEW_DEMO" in command:
    instructions = "The debug line is taken out."
    print(json.dumps({"reviewOutput": change, "reviewTitle": "Pass this on?", "reviewInstructions": instructions}))
else:
    print(json.dumps({"modifiedOutput": change}))
PYTHON
exec "${MCP_AUGMENT_PYTHON:-python3}" -I -c "$program"
