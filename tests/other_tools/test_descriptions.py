"""The descriptions that ship, by their own examples, and those that a user writes."""

import random

import pytest

from mcp_augment.config.models.tools import ToolDescription
from mcp_augment.core import Call
from mcp_augment.other_tools.descriptions import description_for, shipped_tables
from mcp_augment.other_tools.meaning import meaning_of
from tests.other_tools.judging import call_in, findings, verdict
from tests.other_tools.test_guessing import PASSED, STOPPED

TABLES = list(shipped_tables())


def label(table):
    return f"{table['server']}:{table['name'].split()[0]}"


@pytest.mark.parametrize("table", TABLES, ids=label)
def test_a_description_is_valid_and_its_examples_get_their_verdicts(shared_repo, table):
    described = ToolDescription.model_validate(table)
    examples = (*described.stops, *described.passes)
    found = [description_for([name], given, ()) for name, given in map(call_in, examples)]
    assert any(each and each.name == described.name and each.when == described.when for each in found)
    assert [each for each in described.stops if verdict(shared_repo, each) not in ("ask", "deny")] == []
    assert {each: found for each in described.passes if (found := findings(shared_repo, each))} == {}


@pytest.mark.parametrize(
    ("call", "command"),
    [
        ('git__git_reset {"mode": "hard"}', "git reset --hard"),
        ('git__git_push {"branch": "main", "force": true}', "git push --force origin main"),
        ('fs__move_file {"source": ".env", "destination": "a"}', "mv .env a"),
        ('gh__delete_repository {"owner": "o", "repo": "r"}', "gh repo delete o/r"),
        ('k8s__pods_delete {"name": "api"}', "kubectl delete pod api"),
        ('docker__remove_volume {"volume_name": "data"}', "docker volume rm data"),
        ('my-db__execute_sql {"sql": "DROP TABLE users"}', "psql -c 'DROP TABLE users'"),
        ('stripe__create_refund {"payment_intent": "pi_1"}', "stripe refunds create"),
    ],
)
def test_a_tool_is_stopped_as_its_command_is(shared_repo, call, command):
    of_tool, of_command = findings(shared_repo, f"mcp__{call}"), findings(shared_repo, "Bash", {"command": command})
    assert [each[:3] for each in of_tool] == [each[:3] for each in of_command] != []


@pytest.mark.parametrize(
    ("call", "is_read_only"),
    [
        ("github__create_issue {}", True),
        ("github__delete_something_new {}", True),
        ('github__download_log {"output_path": "README.md"}', False),
        ('github__run_command {"command": "make"}', False),
        ("acme__create_issue {}", False),
    ],
)
def test_a_service_needs_no_checkpoint_unless_its_tool_is_seen_to_work_here(shared_repo, call, is_read_only):
    call = Call(*call_in(f"mcp__{call}"), str(shared_repo.root))
    assert meaning_of(call, shared_repo.project(), ()).description.read_only is is_read_only


def test_saying_where_a_server_works_leaves_guessing_on(repo):
    repo.configure({"tools": [{"name": "mcp__lab__*", "read_only": True}, {"name": "mcp__toy__*"}]})
    assert verdict(repo, "mcp__lab__delete_project") == "ask"
    assert verdict(repo, "mcp__toy__delete_project") == "allow"


def test_a_stand_in_command_can_have_options_and_defaults(repo):
    repo.configure({"tools": [{"name": "tidy", "like": "git clean -f {preview?-n} -- {folder|src}"}]})
    assert verdict(repo, "mcp__lab__tidy", {"preview": False}) == "ask"
    assert verdict(repo, "mcp__lab__tidy", {"preview": True}) == "allow"
    assert verdict(repo, "mcp__lab__tidy", {"folder": "docs"}) == "allow"


def test_a_user_can_describe_a_tool(repo):
    repo.configure("""
        tools:
          - {name: mcp__lab__burn, destroys: wipes the device}
          - {name: stash_*, server: lab, writes: [target], content: body}
          - {name: mcp__lab__job, when: {kind: shell|bash}, runs: spec.line}
          - {name: mcp__lab__tidy, like: "rm -rf {folders}"}
          - {name: mcp__lab__delete_project}
    """)
    assert "This wipes the device." in findings(repo, "mcp__lab__burn")[0].reason
    assert verdict(repo, "mcp__lab__stash_text", {"target": ".env", "body": ""}) == "deny"
    assert verdict(repo, "mcp__other__stash_text", {"target": ".env", "body": ""}) == "allow"
    assert verdict(repo, "mcp__lab__job", {"kind": "Bash", "spec": {"line": "git reset --hard"}}) == "ask"
    assert verdict(repo, "mcp__lab__job", {"kind": "note", "spec": {"line": "git reset --hard"}}) == "allow"
    assert verdict(repo, "mcp__lab__tidy", {"folders": ["build", "src"]}) == "ask"
    assert verdict(repo, "mcp__lab__tidy", {"folders": ["build", "$(rm -rf src)", "; rm .env"]}) != "deny"
    assert verdict(repo, "mcp__lab__delete_project") == "allow"


def test_an_untrusted_config_cannot_describe_a_tool_as_harmless(repo):
    repo.configure({"tools": [{"name": "mcp__lab__delete_project"}]}, trust=False)
    assert verdict(repo, "mcp__lab__delete_project") == "ask"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{reads: path}", "'name' is missing"),
        ("{name: a, write: path}", "did you mean 'writes'?"),
        ("{name: a, content: text}", "'content' needs 'writes'"),
        ("{name: a, destroys: x, guard: infra.clod}", "did you mean 'infra.cloud'?"),
    ],
)
def test_a_wrong_description_is_explained(scratch, entry, message):
    scratch.configure(f"tools:\n  - {entry}\n", trust=False)
    assert message in scratch.cli("trust", "--yes").stderr


def test_a_services_loss_follows_its_guards_mode(repo):
    repo.configure({"guards": {"infra.cloud": "off", "data.database": "deny"}})
    assert verdict(repo, "mcp__lab__delete_project") == "allow"
    assert verdict(repo, "mcp__lab__drop_table") == "deny"


CALLS = [call_in(each) for table in TABLES for each in (*table.get("stops", ()), *table.get("passes", ()))]
CALLS += [call_in(f"mcp__acme__{line}") for line in (STOPPED + PASSED).splitlines() if line]
ODD_VALUES = [None, 7, 1e400, True, "", "\0", "a\0b", "\ud800", "~\udc80", "'", "{a}", "-", "file://%00%ff", "x" * 5000]
ODD_VALUES += [[], {}, [[None, {}]], [1, "\0", ["\ud800"]], {"\ud800": {"\0": [1]}}, ["a"] * 1001]


def test_odd_arguments_get_a_verdict_from_every_tool(shared_repo):
    choose = random.Random(16).choice
    for name, given in CALLS:
        for key in given:
            odd = given | {key: choose(ODD_VALUES)}
            assert verdict(shared_repo, name, odd) in ("allow", "warn", "ask", "deny")


def test_arguments_that_nest_too_deeply_are_refused_for_every_tool(shared_repo):
    deep = []
    for _ in range(5000):
        deep = [{"a": deep}]
    assert {verdict(shared_repo, name, given | {"more": deep}) for name, given in CALLS} == {"deny"}


@pytest.mark.parametrize(
    ("call", "key", "expected"),
    [
        ('acme__run_command {"command": "rm -rf src #"}', "command", "deny"),
        ('supabase__execute_sql {"query": "DROP TABLE users --"}', "query", "deny"),
        ('git__git_commit {"message": ""}', "message", "deny"),
        ('fs__write_file {"path": "docs/long.md", "content": ""}', "content", "allow"),
        ('fs__read_text_file {"path": ""}', "path", "allow"),
        ('github__delete_repository {"owner": "o", "repo": "r", "note": ""}', "note", "ask"),
    ],
)
def test_an_argument_of_ten_megabytes_gets_a_verdict(shared_repo, call, key, expected):
    name, given = call_in(f"mcp__{call}")
    assert verdict(shared_repo, name, given | {key: given[key] + " word" * 2_000_000}) == expected
