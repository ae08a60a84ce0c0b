#!/usr/bin/env bash
# SessionStart: tells the agent the branch, what is uncommitted, and the last five commits.
cat >/dev/null
cd "${CLAUDE_PROJECT_DIR:-.}" || exit 1
git rev-parse --is-inside-work-tree >/dev/null 2>&1 || exit 0
status=$(git --no-optional-locks -c color.ui=false status --short | head -n 30)

echo "=== GIT CONTEXT ==="
echo "Branch: $(git symbolic-ref --quiet --short HEAD || echo "none, at $(git rev-parse --short HEAD)")"
echo "Uncommitted:"
echo "${status:-nothing}"
echo "Recent commits:"
git log --oneline --no-color --no-decorate --max-count=5 2>/dev/null || echo "none yet"
