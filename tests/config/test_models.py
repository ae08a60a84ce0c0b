import hashlib
import json
import subprocess
import sys

import pytest
from pydantic import ValidationError

from mcp_augment.config import trust
from mcp_augment.config.models.file import Settings
from mcp_augment.config.tables import ConfigTable
from tests.scratch import CONFIG

SHORT_FORMS = """\
guards: {git.stage_all: on, shell.heredoc: {}, shell.runaway_regex: {threshold: "9"}}
rules: [{deny: "Edit(docs/**)"}]
hooks: {PreToolUse: {matcher: Bash, hooks: {command: ./a.sh, args: [], if: "Bash(git *)", async: no, timeout: 5.0}}}
custom_guards: [{name: a, command: "./a.sh 'x y'"}]
checks: {after_edit: {files: "*.py", command: lint}, on_stop: make test}
settings: {model: {command: ask}}
undo: off
routes: [{match: Bash, via: ssh box}]
sessions: {pause: , leases: {db: {commands: a, blocks: [[b, c]]}, port: d}, roles: {reader: }}
toolsets: [tmux]
"""
NOT_UTF_8 = "# Thé rules\nrules:\n  - {deny: Bash(make *), reason: Café rules.}\n  - {deny: Bash(just *)}\n"


def test_what_is_stored_about_a_config_keeps_its_form(scratch):
    """Lock files hold this hash and trusted.json these keys, so a change would show as drift or lose the pins."""
    scratch.configure(SHORT_FORMS)
    (layer,) = scratch.policy().layers
    assert (
        hashlib.sha256(json.dumps(layer.config.as_json(), sort_keys=True).encode()).hexdigest()[:16]
        == "f90add17a6d2f1cc"
    )
    assert list(trust.in_force(scratch.project()).pins) == [
        '["./a.sh", []]',
        '[["./a.sh", "x y"], null]',
        '[["lint"], null]',
        '[["make", "test"], null]',
        '[["ask"], null]',
        '[["ssh", "box"], null]',
    ]


def test_every_key_has_a_description():
    models = [ConfigTable]
    for model in models:
        models += model.__subclasses__()
        assert [name for name, field in model.model_fields.items() if not field.description] == []


def test_a_projects_tables_merge_with_the_users_key_by_key(scratch):
    roles = {"a": {"allow_commands": ["ls"]}, "b": None}
    scratch.configure_user({"undo": {"max_file_mb": 1}, "masking": "off", "sessions": {"pause": None, "roles": roles}})
    roles = {"a": {"allow_commands": ["cat"]}, "b": "off"}
    scratch.configure({"undo": {"max_age_days": 2}, "masking": None, "sessions": {"pause": "off", "roles": roles}})
    features = scratch.policy().features
    assert (features.undo.max_file_mb, features.undo.max_age_days, features.undo.budget_seconds) == (1, 2, 5)
    assert (bool(features.masking), features.sessions.pause, list(features.sessions.roles)) == (True, None, ["a"])
    assert [pattern.specifier for pattern in features.sessions.roles["a"].allow_commands] == ["ls *", "cat *"]


def test_a_bad_byte_in_a_value_is_named_and_the_other_entries_load(scratch):
    scratch.write(CONFIG, NOT_UTF_8.encode("cp1252"))
    assert scratch.policy().errors == (
        f"{CONFIG}:3: rules[0].reason: it holds a byte that is not UTF-8; save the file as UTF-8",
    )
    assert scratch.verdict("just test") == "deny"


def test_a_file_that_was_trusted_as_windows_1252_stays_trusted_until_it_changes(scratch):
    scratch.write(CONFIG, NOT_UTF_8.encode("cp1252"))
    trust.store(scratch.project(), trust.ProposedConfig({CONFIG: NOT_UTF_8}, {}))
    policy = scratch.policy()
    assert (policy.trust, policy.notices, policy.rules[0].reason) == ("trusted", (), "Café rules.")
    scratch.write(CONFIG, NOT_UTF_8.replace("é", "è").encode("cp1252"))
    assert scratch.policy().trust == "changed"


def test_one_callers_environment_does_not_reach_the_next(scratch):
    scratch.configure("preset: strict")
    scratch.env["MCP_AUGMENT_MODE"] = "manual"
    assert scratch.policy().settings.mode == "manual"
    del scratch.env["MCP_AUGMENT_MODE"]
    assert scratch.policy().settings.mode == "auto"


def test_a_policy_cannot_be_changed_in_place(scratch):
    scratch.configure(SHORT_FORMS)
    policy = scratch.policy()
    with pytest.raises(ValidationError):
        policy.settings.mode = "manual"
    for mapping in (policy.guards, policy.features.sessions.leases, policy.hooks[0].pins, policy.hooks[0].spec.headers):
        with pytest.raises(TypeError):
            mapping["new"] = None


def test_a_model_can_be_made_from_python_values():
    assert Settings(verbose=True, default_timeout=2, model={"command": ["ask"]}).model.command == ("ask",)


def test_a_project_without_a_config_builds_no_validator_and_leaves_no_file(scratch):
    script = """\
import os
from mcp_augment.config.loading import Loader
from mcp_augment.config.tables import ConfigTable
from mcp_augment.core.project import Project
from mcp_augment.guards.registry import GUARDS
Loader(Project(os.getcwd(), os.environ["HOME"], {}), GUARDS).enforced()
models = [ConfigTable]
for model in models:
    models += model.__subclasses__()
print([model for model in models if model.__pydantic_complete__])"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=scratch.root, env=scratch.env, text=True)
    assert (printed, scratch.state.exists()) == ("[]\n", False)


def test_an_edit_keeps_a_stray_byte_in_a_comment(scratch):
    path = scratch.write(CONFIG, b"# caf\xe9\npreset: strict\n")
    scratch.trust()
    for arguments in (["hooks", "add", "--command", "true"], ["init", "--client", "claude", "--yes"]):
        done = scratch.cli(*arguments)
        assert done.returncode == 0, done.stderr
    assert path.read_bytes().startswith(b"# caf\xe9\npreset: strict\n")
    policy = scratch.policy()
    assert (policy.trust, policy.hooks[0].label, policy.layers[0].config.clients) == ("trusted", "true", ("claude",))
