rules:
  - {deny: "Bash(echo mine *)", reason: The stored user rule.}
settings: {import_claude_hooks: true}
