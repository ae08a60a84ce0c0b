"""`self.protect` reads a client's settings as the client does, whatever their comments and layout."""

import pytest

from tests.guards.test_self_protect import objectors

OPENCODE = """{
  "theme": "light",
  "mcp": {"mcp-augment": {"type": "local", "command": ["mcp-augment", "serve"]}},
  "permission": {
    "bash": "deny",
    "webfetch": "ask"
  }
}
"""
GEMINI = '{\n  // mine\n  "theme": "light",\n  "mcpServers": {"mcp-augment": {"command": "mcp-augment"}}\n}\n'
CLAUDE = '{\n  "theme": "light",\n  "hooks": {"PreToolUse": [{"hooks": [{"command": "mcp-augment hook"}]}]}\n}\n'
CODEX = '[mcp_servers.mcp-augment]\ncommand = "mcp-augment"\n\n[features]\nshell_tool = false\ntheme = "light"\n'
LAYOUTS = {
    "line comment": OPENCODE.replace('  "theme"', '  // mine\n  "theme"'),
    "block comment": OPENCODE.replace('"theme"', '/* "a": } */ "theme"'),
    "trailing comma": OPENCODE.replace('"ask"', '"ask",'),
    "byte order mark": "\ufeff" + OPENCODE,
    "CRLF": OPENCODE.replace("\n", "\r\n"),
    "all of them": "\ufeff// mine\r\n" + OPENCODE.replace('"ask"', '"ask",').replace("\n", "\r\n"),
}


def is_refused(scratch, name, text, old, new):
    """The verdict on one change, which must be the same for an edit and for a write."""
    assert old in text
    (scratch / name).parent.mkdir(exist_ok=True)
    (scratch / name).write_bytes(text.encode())
    as_edit = "self.protect" in objectors(scratch, "Edit", name, old_string=old, new_string=new)
    as_write = "self.protect" in objectors(scratch, "Write", name, content=text.replace(old, new))
    assert as_edit == as_write
    return as_edit


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_only_our_entries_are_protected_in_any_layout(scratch, text):
    assert not is_refused(scratch, "opencode.json", text, '"light"', '"dark"')
    assert not is_refused(scratch, "opencode.json", text, '"light"', '"dark" /* easier at night */')
    assert is_refused(scratch, "opencode.json", text, '"local"', '"local", "enabled": false')
    assert is_refused(scratch, "opencode.json", text, '"bash": "deny"', '"bash": "allow"')


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("opencode.json", OPENCODE, '"mcp":', '// "mcp":'),
        ("opencode.json", OPENCODE, '"bash": "deny",', '// "bash": "deny",'),
        ("opencode.json", OPENCODE, '"bash": "deny",', '"bash": "allow", /* "bash": "deny" */'),
        (".gemini/settings.json", GEMINI, '"light"', '"light", "hooksConfig": {/* x */ "enabled": /* y */ false}'),
        (".gemini/settings.json", GEMINI, '"light"', '"light", "mcp": {"excluded": [/* ] */ "mcp-augment"]}'),
        (".gemini/settings.json", '{\n// "hooksConfig": {"enabled": false}\n}', "// ", ""),
        (".codex/config.toml", CODEX, "shell_tool", "# shell_tool"),
        (".codex/config.toml", CODEX + "# hooks = false\n", "# hooks", "hooks"),
    ],
)
def test_a_comment_cannot_hide_a_switch_off(scratch, name, text, old, new):
    assert is_refused(scratch, name, text, old, new)


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        (".gemini/settings.json", GEMINI, "// mine", '// "hooksConfig": {"enabled": false}'),
        (".codex/config.toml", CODEX, '"light"', '"#fff"  # never set hooks = false'),
        ("opencode.json", '{\n// Try mcp-augment.\n"theme": "light"}', "// Try mcp-augment.", ""),
    ],
)
def test_a_comment_is_not_taken_for_a_setting(scratch, name, text, old, new):
    assert not is_refused(scratch, name, text, old, new)


@pytest.mark.parametrize(("old", "new"), [('"light",', '"light", // mine'), ("]}\n", "],}\n"), ("{\n", "\ufeff{\n")])
def test_a_file_that_must_be_plain_json_stays_so(scratch, old, new):
    assert not is_refused(scratch, ".claude/settings.json", CLAUDE, '"light"', '"https://example.com/dark"')
    assert is_refused(scratch, ".claude/settings.json", CLAUDE, old, new)
