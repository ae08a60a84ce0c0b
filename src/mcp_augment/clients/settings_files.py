"""How the paths of clients' settings files end."""

_ENDINGS = tuple(
    "/" + name
    for name in """.mcp.json mcp_config.json .claude.json .claude/settings.json .claude/settings.local.json
    .codex/config.toml .codex/hooks.json .gemini/settings.json opencode.json opencode.jsonc kilo.json kilo.jsonc
    cline_mcp_settings.json .cursor/mcp.json .cursor/hooks.json .windsurf/hooks.json windsurf/hooks.json
    .github/mcp.json .copilot/mcp-config.json .agents/hooks.json .grok/config.toml hooks/mcp-augment.json
    plugins/mcp-augment.js .gemini/config/hooks.json .cline/data/settings/global-settings.json""".split()
) + tuple(
    f"/.cline/hooks/{event}{ending}"
    for event in "TaskStart UserPromptSubmit PreToolUse PostToolUse TaskComplete SessionShutdown".split()
    for ending in ("", ".sh", ".bash")
)


def settings_endings() -> tuple[str, ...]:
    return _ENDINGS
