#!/usr/bin/env bash
# PreToolUse, for Bash: stops destructive commands, leaks of secrets and the loss of unsaved work.
# It has no rules of its own: it hands the event to mcp-augment, which it looks for in the places below.
event=$(cat)
here=$(dirname "${BASH_SOURCE[0]}")
launcher=${HOME-}/.local/state/mcp-augment/bin/mcp-augment
if [ -n "${MCP_AUGMENT_PYTHON-}" ]; then
  program=("$MCP_AUGMENT_PYTHON" -P -m mcp_augment)
elif command -v mcp-augment >/dev/null; then
  program=(mcp-augment)
elif [ -x "$launcher" ] && read -r _ <"$launcher"; then # One that a crash left empty would pass every call.
  program=("$launcher")
elif [ -f "$here/../src/mcp_augment/__main__.py" ]; then
  program=(env "PATH=$here/../.venv/bin:$PATH" "PYTHONPATH=$here/../src" python3 -P -m mcp_augment)
elif [ "${here##*/}" = bundled_hooks ]; then
  program=(env "PYTHONPATH=$here/../.." python3 -P -m mcp_augment)
else
  program=(false)
fi
printf '%s' "$event" | "${program[@]}" front bash ${CLAUDE_PROJECT_DIR:+"--project=$CLAUDE_PROJECT_DIR"}
status=$?
if [ "$status" -ne 0 ] && [ "$status" -ne 2 ]; then
  echo "The guard could not be run, so this call is refused. Install mcp-augment, or put it on PATH." >&2
  status=2
fi
exit "$status"
