# The config of `mcp-augment demo correction`, for a project that holds this folder as hooks/demo.
hooks:
  PreToolUse:
    - matcher: Bash
      hooks:
        - type: command
          command: bash hooks/demo/pre-correct-search-query.sh
  PostToolUse:
    - matcher: Bash
      hooks:
        - type: command
          command: bash hooks/demo/post-shape-search-output.sh
