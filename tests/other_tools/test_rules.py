"""Rules that name any tool, and `check --tool`."""

import json

import pytest

from tests.in_process import run_verb
from tests.other_tools.judging import verdict


@pytest.mark.parametrize(
    ("rule", "matches", "misses"),
    [
        ("mcp__hub", "mcp__hub__get_me", "mcp__hubspot__get_me"),
        ("mcp__hub__*", "mcp__plugin_tools_hub__get_me", "mcp__lab__get_me"),
        ("mcp__*__send_*", "mcp__mail__send_email", "mcp__mail__list_sent"),
        ("mcp__my-hub__get_me", "mcp__my_hub__get_me", "mcp__my_hub__get_men"),
        ("mcp__hub__*(owner:acme)", 'mcp__hub__get {"owner": "acme"}', 'mcp__hub__get {"owner": "me", "q": "acme"}'),
        (
            "mcp__hub__*(files.path:*.lock)",
            'mcp__hub__put {"files": [{"path": "a"}, {"path": "u.lock"}]}',
            "mcp__hub__put",
        ),
        ("WebSearch", 'WebSearch {"query": "a"}', 'WebFetch {"url": "https://example.com"}'),
        ("Agent(Explore)", 'Agent {"subagent_type": "Explore"}', 'Agent {"subagent_type": "Plan"}'),
        (
            "Edit(docs/**)",
            'mcp__fs__write_file {"path": "docs/a", "content": ""}',
            'mcp__fs__read_text_file {"path": "docs/a"}',
        ),
        (
            "Bash(make deploy *)",
            'mcp__dc__start_process {"command": "make deploy"}',
            'mcp__dc__start_process {"command": "ls"}',
        ),
    ],
)
def test_a_rule_names_a_tool_and_its_arguments(scratch, rule, matches, misses):
    scratch.configure({"rules": [{"deny": rule}]})
    assert (verdict(scratch, matches), verdict(scratch, misses)) == ("deny", "allow")


def test_an_allow_rule_lifts_a_question_for_just_the_arguments_that_it_names(repo):
    repo.configure({"rules": [{"allow": "mcp__lab__delete_project(name:preview-*)"}]})
    assert verdict(repo, "mcp__lab__delete_project", {"name": "preview-7"}) == "allow"
    assert verdict(repo, "mcp__lab__delete_project", {"name": "shop"}) == "ask"
    assert verdict(repo, "mcp__lab__delete_project", {"name": ["preview-7", "shop"]}) == "ask"


def test_an_allow_rule_for_a_server_does_not_open_our_own_files(repo):
    repo.configure({"rules": [{"allow": "mcp__fs"}]})
    assert verdict(repo, "mcp__fs__write_file", {"path": "~/.config/mcp-augment/config.yaml", "content": ""}) == "deny"


@pytest.mark.parametrize(
    ("rule", "hint"),
    [
        ("Webfetch", "did you mean 'WebFetch'?"),
        ("bash(ls)", "did you mean 'Bash'?"),
        ("mcp_hub_get", "mcp__SERVER__TOOL"),
    ],
)
def test_a_rule_that_could_never_match_is_explained(scratch, rule, hint):
    scratch.configure({"rules": [{"deny": rule}]}, trust=False)
    assert hint in run_verb(scratch, "trust", "--yes").stderr


@pytest.mark.parametrize(
    ("tool", "given", "code", "said"),
    [
        ("mcp__db__execute_sql", {"sql": "DROP TABLE users"}, 3, "data.database"),
        ("mcp__db__execute_sql", {"sql": "SELECT 1"}, 0, "ALLOW"),
        ("mcp__fs__write_file", {"path": ".env", "content": ""}, 2, ".env"),
        ("Bash", {"command": "git reset --hard"}, 3, "src/app.py"),
        ("safe_read", {"file_path": ".env"}, 3, "holds secrets"),
        ("TodoWrite", {}, 0, "ALLOW"),
    ],
)
def test_check_judges_one_call_of_any_tool(shared_repo, tool, given, code, said):
    done = run_verb(shared_repo, "check", "--tool", tool, "--input", json.dumps(given))
    assert (done.returncode, said in done.stdout) == (code, True), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--tool", "WebFetch", "--input", "{url: 1}"), "--input is not JSON"),
        (("--tool", "WebFetch", "--input", "[]"), "must be an object"),
        (("--tool", "webfetch"), "did you mean 'WebFetch'?"),
        (("--tool", "Bash"), "command"),
        (("ls", "--input", "{}"), "--input needs --tool"),
    ],
)
def test_check_explains_bad_input(shared_repo, arguments, said):
    done = run_verb(shared_repo, "check", *arguments)
    assert (done.returncode, said in done.stderr) == (1, True), done.stdout + done.stderr
