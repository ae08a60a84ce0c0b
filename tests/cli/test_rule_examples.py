import json

import jsonschema
import pytest

from tests.in_process import run_verb
from tests.scratch import REPOSITORY

# A rule, what it matches, and what it does not.
RULES = [
    ({"ask": "Bash(./deploy *)"}, ["./deploy --env prod", "cd . && timeout 5 ./deploy"], ["cat deploy", "sudo id"]),
    ({"allow": "Bash(docker system prune *)"}, ["docker system prune -f"], ["docker volume prune"]),
    (
        {"deny": "Edit(migrations/**)"},
        ["migrations/001.sql", {"tool": "Bash", "input": {"command": "rm migrations/001.sql"}}],
        ["src/migrations.py", {"tool": "Read", "input": {"file_path": "migrations/001.sql"}}],
    ),
    ({"warn": "Read(*.csv)"}, ["data/a b.csv"], ["a.csv.md"]),
    ({"allow": "Write(.env.test)"}, [".env.test"], [".env"]),
    ({"deny": "delete_file(docs/**)"}, ["docs/a.md"], ["a.md"]),
    ({"deny": "mcp__github__delete_*"}, ["mcp__github__delete_file"], ["mcp__github__get_issue", "WebSearch"]),
    ({"allow": "mcp__github"}, ["mcp__github__get_issue"], ["mcp__gitlab__get_issue"]),
    ({"ask": "WebFetch(domain:*.example.com)"}, ["https://a.example.com/x"], ["https://example.org/a.example.com"]),
    ({"ask": "Agent(Explore)"}, ["Explore"], ["Plan"]),
    ({"ask": "mcp__db__query(database:prod*)"}, ["production", {"input": {"database": ["a", "prod"]}}], ["staging"]),
    (
        {"ask": "mcp__db__*(database:prod)"},
        [{"tool": "mcp__db__list", "input": {"database": "prod", "limit": 5}}],
        [{"tool": "mcp__db__list", "input": {"database": "test"}}],
    ),
]


def test_true_examples_pass_with_no_trust_and_leave_no_state(scratch):
    config = {"rules": [rule | {"examples": yes, "counterexamples": no} for rule, yes, no in RULES]}
    scratch.configure(config, trust=False)
    done = run_verb(scratch, "check", "--examples")
    assert (done.returncode, done.stdout) == (0, "Passed: 30 examples.\n")
    assert not any(scratch.home.iterdir())
    jsonschema.validate(config, json.loads((REPOSITORY / "docs/config.schema.json").read_text()))
    assert run_verb(scratch, "trust", "--yes").returncode == 0


def test_each_false_example_is_named_and_keeps_the_config_from_being_trusted(scratch):
    scratch.configure("preset: strict")
    scratch.configure(
        {"rules": [rule | {"examples": no, "counterexamples": yes} for rule, yes, no in RULES]}, trust=False
    )
    done = run_verb(scratch, "check", "--examples")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "Failed: 30 of 30 examples.")
    assert "config.yaml: ask: Bash(./deploy *): the example `cat deploy` does not match\n" in done.stdout
    assert "the counterexample `data/a b.csv` matches\n" in done.stdout and "cannot be tested" not in done.stdout
    assert len(json.loads(run_verb(scratch, "check", "--examples", "--json").stdout)["failures"]) == 30
    refused = run_verb(scratch, "trust", "--yes")
    assert refused.returncode == 1 and "`cat deploy` does not match" in refused.stderr
    assert scratch.policy().trust == "changed"


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        (
            """{deny: "Bash(x *)", counterexamples: ["echo 'open"]}""",
            "cannot be tested: This command cannot be checked",
        ),
        ('{deny: "mcp__db__*(name:a)", counterexamples: b}', "it must name one tool"),
        ('{deny: "Edit(a)", counterexamples: [{input: {}}]}', "config.yaml:1: rules[0].counterexamples[0]"),
        ('{deny: "Edit(a)", counterexamples: [{input: {name: a}}]}', "cannot be tested"),
        ('{deny: "Edit(a)", counterexamples: [{tool: Read, input: a}]}', "expected keys and values"),
        ('{deny: "Edit(a)", example: a}', "did you mean 'examples'"),
    ],
)
def test_an_example_that_cannot_be_tested_has_not_passed(scratch, rule, said):
    scratch.configure(f"rules: [{rule}]", trust=False)
    done = run_verb(scratch, "check", "--examples")
    assert done.returncode == 1 and said in done.stdout + done.stderr


def test_an_example_is_only_judged(scratch):
    scratch.configure('rules: [{ask: "Bash(touch *)", examples: "touch $(touch made)"}]', trust=False)
    assert run_verb(scratch, "check", "--examples").returncode == 0
    assert not (scratch / "made").exists()


def test_with_nothing_to_test_it_says_so(scratch):
    assert "there is no .mcp-augment/config.yaml" in run_verb(scratch, "check", "--examples").stdout.lower()
    scratch.configure("rules: [{ask: Bash}]")
    done = run_verb(scratch, "check", "--examples")
    assert (done.returncode, done.stdout) == (0, "No rule has examples.\n")
