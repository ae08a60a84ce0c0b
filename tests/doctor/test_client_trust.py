import json

import pytest

from mcp_augment.doctor.wiring import check_client_trust
from tests.doctor.wired_project import summary


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        (
            "claude",
            [
                ("~/.claude.json", '{"projects": {ROOT: {"hasTrustDialogAccepted": true}}}', ""),
                ("~/.claude/settings.json", '{"disableAllHooks": true}', "fail: ~/.claude/settings.json sets"),
                (".claude/settings.local.json", '{"disableAllHooks": false}', ""),
                (".claude/settings.local.json", '{"disableAllHooks": true}', "fail: .claude/settings.local.json"),
                ("~/.claude/settings.json", "{", "fail: "),
            ],
        ),
        (
            "gemini",
            [
                ("~/.gemini/trustedFolders.json", '{ROOT: "DO_NOT_TRUST", "/": "TRUST_FOLDER"}', "fail: The folder"),
                ("~/.gemini/trustedFolders.json", '{"/a": "TRUST_PARENT"}', ""),
                ("~/.gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "fail: ~/.gemini/settings.json"),
                ("~/.gemini/settings.json", '{"hooksConfig": {"disabled": ["mcp-augment"]}}', "fail: "),
                ("~/.gemini/settings.json", '{"hooksConfig": {"disabled": ["other"]}}', ""),
            ],
        ),
        (
            "codex",
            [
                ("~/.codex/config.toml", 'projects.ROOT.trust_level = "trusted"', "warn: The hook in"),
                ("~/.codex/config.toml", "features.hooks = false", "fail: ~/.codex/config.toml sets"),
                ("~/.codex/config.toml", 'projects.ROOT.trust_level = "untrusted"', "fail: The folder"),
            ],
        ),
        ("grok", [("~/.grok/trusted_folders.toml", "folders.ROOT.trusted = true", "")]),
    ],
)
def test_each_stored_state_is_read(wire, name, steps):
    scratch = wire(name)
    assert summary(scratch.run(check_client_trust)).startswith("warn: The folder is not trusted")
    for path, text, start in steps:
        scratch.put(path, text.replace("ROOT", json.dumps(str(scratch.root))))
        said = summary(scratch.run(check_client_trust))
        assert said.startswith(start) if start else said == "", (text, said)


def test_a_variable_that_unloads_the_plugin_fails(wire):
    scratch = wire("opencode")
    assert scratch.run(check_client_trust) == []
    assert summary(scratch.run(check_client_trust, OPENCODE_PURE="1")).startswith("fail: OPENCODE_PURE")
