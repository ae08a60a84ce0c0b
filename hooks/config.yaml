# An example of .mcp-augment/config.yaml that uses every bundled hook. Copy the scripts to .mcp-augment/hooks/, then
# run `mcp-augment trust`. `mcp-augment hooks add NAME` does both for one hook.
version: 1

hooks:
  SessionStart:
    - hooks:
        - type: command
          command: .mcp-augment/hooks/inject-git-context.sh

  PreToolUse:
    # The server applies the built-in guards by itself. The first hook of each group here is for Claude Code's settings,
    # or for a config with `preset: none`.
    - matcher: Read|Edit|Write|MultiEdit|delete_file
      hooks:
        - type: command
          command: .mcp-augment/hooks/block-sensitive-files.sh
          onFailure: block
        - type: command
          command: .mcp-augment/hooks/mode-enforcement.sh
          onFailure: block
    - matcher: Bash
      hooks:
        - type: command
          command: .mcp-augment/hooks/validate-bash-command.sh
          onFailure: block

  PermissionRequest:
    - matcher: Bash
      hooks:
        - type: command
          command: .mcp-augment/hooks/auto-approve-safe.sh

  PostToolUse:
    - matcher: Edit|Write|MultiEdit
      hooks:
        - type: command
          command: .mcp-augment/hooks/auto-format.sh
