version: 1
clients: [claude]
rules:
  - {deny: "Bash(echo forbidden *)", reason: The stored rule.}
  - {ask: "Bash(echo doubtful *)", reason: The stored question.}
hooks:
  PreToolUse:
    - matcher: Bash
      hooks: [{type: command, command: hooks/gate}]
  SessionStart:
    - hooks: [{type: command, command: 'echo export STORED=kept >> "$CLAUDE_ENV_FILE"'}]
  Notification:
    - hooks: [{type: command, command: 'echo ''{"hookSpecificOutput": {"hookEventName": "Notification", "additionalContext": "The held note."}}'''}]
sessions: {registry: {}, pause: {}, broadcast: {}}
limits:
  - {matcher: Bash, per_minute: 600, burst: 100}
