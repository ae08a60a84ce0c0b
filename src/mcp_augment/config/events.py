"""Claude Code's hook events, as of 2.1.358."""

TOOL_EVENTS = ("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "PermissionDenied")

# Each event, and the field of its input that a matcher is tested against. With none, matchers are ignored.
MATCHED_FIELD = {
    **dict.fromkeys(TOOL_EVENTS, "tool_name"),
    **dict.fromkeys(("SessionStart", "ConfigChange", "DirectoryAdded"), "source"),
    **dict.fromkeys(("SubagentStart", "SubagentStop"), "agent_type"),
    **dict.fromkeys(("PreCompact", "PostCompact", "Setup"), "trigger"),
    **dict.fromkeys(("Elicitation", "ElicitationResult"), "mcp_server_name"),
    "SessionEnd": "reason",
    "Notification": "notification_type",
    "FileChanged": "file_path",
    "UserPromptExpansion": "command_name",
    "StopFailure": "error",
    "InstructionsLoaded": "load_reason",
    **dict.fromkeys(
        """CwdChanged UserPromptSubmit PostToolBatch Stop TaskCreated TaskCompleted TeammateIdle WorktreeCreate
        WorktreeRemove MessageDisplay PreModelSwitch PostModelSwitch PreSkillShellCommand Interrupt""".split(),
        "",
    ),
}

# The events whose action a hook can stop.
BLOCKABLE = frozenset(
    """PreToolUse PermissionRequest ConfigChange UserPromptSubmit UserPromptExpansion PostToolBatch Stop SubagentStop
    TaskCreated TaskCompleted TeammateIdle PreCompact WorktreeCreate Elicitation ElicitationResult PreModelSwitch
    PreSkillShellCommand""".split()
)

# When a custom guard or a check runs, by the name that the config gives it.
CUSTOM_EVENTS = {
    "before_shell": "PreToolUse",
    "after_edit": "PostToolUse",
    "prompt": "UserPromptSubmit",
    "session_start": "SessionStart",
    "stop": "Stop",
    "on_stop": "Stop",
}
