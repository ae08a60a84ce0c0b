import pytest

from tests.scratch import CONFIG

CLEAN = """\
version: 1
guards:
  shell.privilege: "off"
  git.stage_all: deny
rules:
  - deny: Bash(npm publish *)
    reason: Café rules.
hooks:
  PreToolUse:
    - matcher: Bash
      hooks:
        - {type: command, command: "true", timeout: 5, async: false}
settings:
  default_timeout: 20
"""
AS_PEOPLE_SAVE_IT = {
    "BOM": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "UTF-16": CLEAN.encode("utf-16"),
    "a stray byte in a comment": b"# caf\xe9\n" + CLEAN.encode().replace(b"deny\n", b"deny  # \x93\x81\n"),
    "comments": ("# mine\n---\n" + CLEAN.replace("\n", "  # why\n")).encode(),
    "no-break spaces": CLEAN.replace("  ", "\xa0\xa0").replace(": ", ":\xa0").encode(),
    "no final newline": CLEAN.rstrip().encode(),
    "quoted numbers": CLEAN.replace(": 20", ': "20"').replace(": 5", ": '5'").replace(": 1\n", ': "1"\n').encode(),
    "bare off and on": CLEAN.replace('"off"', "off").replace(": deny", ": on").replace("false", "no").encode(),
    "capitals": CLEAN.replace('"off"', "Off").replace(": deny", ": DENY").encode(),
    "a bare true as a command": CLEAN.replace('"true"', "true").encode(),
    "empty sections": (CLEAN + "checks:\ncustom_guards:\nclients: []\nlogging: {}\npreset:\n").encode(),
    "anchors": CLEAN.replace("{type: command, ", "{<<: &base {type: command, timeout: 9}, ").encode(),
}


@pytest.mark.parametrize("variant", AS_PEOPLE_SAVE_IT)
def test_a_config_as_people_save_it_loads_like_a_clean_one(scratch, variant):
    scratch.configure(CLEAN)
    clean = scratch.policy()
    scratch.write(CONFIG, AS_PEOPLE_SAVE_IT[variant])
    scratch.trust()
    assert scratch.policy()._replace(layers=()) == clean._replace(layers=())
    assert (clean.guards["shell.privilege"].mode, clean.rules[0].reason, clean.hooks[0].spec.timeout) == (
        "off",
        "Café rules.",
        5,
    )


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "hooks:\n  PreToolUse:\nguards:\n"])
def test_an_empty_config_means_the_defaults(scratch, text):
    defaults = scratch.policy()
    scratch.configure(text)
    assert scratch.policy()._replace(trust="none", layers=()) == defaults


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 1\ngaurds: {}", ":2: gaurds: unknown key; did you mean 'guards'?"),
        ("guards:\n  git.stageall: warn", ":2: guards.git.stageall: unknown key; did you mean 'git.stage_all'?"),
        ("guards:\n  git.discard: denny", ":2: guards.git.discard: unknown value 'denny'; did you mean 'deny'?"),
        (
            "guards:\n  git.gate_bypass_env:\n    name: [A]",
            ":3: guards.git.gate_bypass_env.name: unknown key; did you mean 'names'?",
        ),
        ("hooks:\n  preToolUse: []", ":2: hooks.preToolUse: unknown key; did you mean 'PreToolUse'?"),
        ("hooks:\n  Stop:\n    - matcher: [a]", ":3: hooks.Stop[0].matcher: expected text, not a list"),
        ("hooks:\n  Stop:\n    - hooks:\n        - type: command", ":4: hooks.Stop[0].hooks[0]: 'command' is missing"),
        ("settings: {default_timeout: soon}", ":1: settings.default_timeout: 'soon' is not a number"),
        ("settings: {default_timeout: .nan}", ":1: settings.default_timeout: '.nan' is not a number"),
        ("rules:\n  - deny: npm publish", ":2: rules[0].deny: expected a tool and a pattern"),
        ("rules:\n  - deny: bash(ls)", ":2: rules[0]: unknown tool 'bash'; did you mean 'Bash'?"),
        ("guards: {}\nguards: {}", ":2: guards: already given on line 1"),
        ("guards:\n\tgit.discard: off", ":2: not valid YAML"),
        ("- a list", ":1: expected keys and values"),
        ("version: 2", ":1: version: '2' is not"),
        ("a: &a [*a]", ":1: too large or too deep"),
        ("logging: {keep_files: 0}\nversion: 2", ":1: logging.keep_files: '0' is not a whole number from 1 to 100"),
        ("limits:\n  - matcher: Bash", ":2: limits[0]: 'per_minute' is missing"),
        ("routes: [{match: [ls], via: ssh}]", ":1: routes[0].match[0]: expected a pattern for commands"),
        ("routes: [{match: Bash, command: ssh}]", ":1: routes[0].command: unknown key"),
        ("toolsets: [serch]", ":1: toolsets[0]: unknown value 'serch'; did you mean 'search'?"),
        ("undo: maybe", ":1: undo: 'maybe' is not true or false"),
    ],
)
def test_an_error_names_file_line_key_and_the_nearest_spelling(scratch, text, message):
    scratch.configure(text, trust=False)
    (error, *_) = scratch.policy().errors
    assert error.startswith(CONFIG + message)
    assert scratch.verdict("--write .env") == "deny"


def test_a_config_error_is_one_line_and_exit_1(scratch):
    scratch.configure("gaurds: {}\nhoks: {}\n", trust=False)
    done = scratch.cli("trust", "--yes")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == f"mcp-augment: {CONFIG}:1: gaurds: unknown key; did you mean 'guards'? (and 1 more)\n"


@pytest.mark.parametrize(
    ("group", "words"),
    [
        ({"matcher": "bash"}, "did you mean 'Bash'?"),
        ({"matcher": "safe_write|Edit"}, "did you mean 'Write'?"),
        ({"matcher": "Bash(git *)"}, "under `if`"),
        ({"matcher": "["}, "not a valid regular expression"),
        ({"hooks": [{"type": "mcp_tool", "server": "a", "tool": "b"}]}, "mcp_tool hooks are not supported"),
    ],
)
def test_a_hook_that_can_never_run_is_reported_at_load(scratch, group, words):
    scratch.configure({"hooks": {"PreToolUse": [group]}})
    assert words in scratch.policy().notices[0]
