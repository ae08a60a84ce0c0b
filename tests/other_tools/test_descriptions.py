"""The descriptions that ship, by their own examples, and those that a user writes."""

import pytest

from mcp_augment.config.models.tools import ToolDescription
from mcp_augment.other_tools.descriptions import description_for, shipped_tables
from tests.other_tools.judging import call_in, findings, verdict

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
