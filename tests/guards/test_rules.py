import pytest


@pytest.mark.parametrize("verdict", ["deny", "ask", "warn"])
def test_a_rule_gives_its_verdict_and_reason(scratch, verdict):
    scratch.configure({"rules": [{verdict: "Bash(npm version *)", "reason": "Releases go through CI."}]})
    [finding] = scratch.findings("npm test && npm version --tag next")
    assert finding[:4] == ("rule Bash(npm version *)", verdict, "Releases go through CI.", "npm version --tag next")


def test_rules_match_parsed_steps(scratch):
    scratch.configure({"rules": [{"deny": "Bash(npm version *)"}, {"deny": "Bash(git push:*)"}]})
    stopped = ["npm version", "env A=1 /usr/bin/npm 'version'", "sh -c 'npm version'", "git -C . push origin"]
    assert [scratch.verdict(command) for command in stopped] == ["deny"] * 4
    passed = ["echo npm version", "npm versioner", "git log --grep push"]
    assert [scratch.verdict(command) for command in passed] == ["allow"] * 3


def test_allow_lifts_the_guards_for_that_step_only(scratch):
    scratch.configure({"rules": [{"allow": "Bash(docker system prune *)"}]})
    assert scratch.guards("docker system prune -f") == []
    assert scratch.guards("docker system prune -f && docker volume prune") == ["infra.containers"]
    assert scratch.guards("sudo docker system prune") == ["shell.privilege"]
    assert scratch.guards("docker system prune $(sudo id)") == ["shell.privilege"]
    assert scratch.guards("docker system prune > .env") == ["files.protected"]


def test_allowing_a_wrapper_does_not_allow_all_that_it_runs(scratch):
    scratch.configure({"rules": [{"allow": "Bash(sudo *)"}, {"allow": "Bash(npx prisma migrate reset)"}]})
    assert scratch.guards("sudo id") == scratch.guards("npx prisma migrate reset") == []
    assert scratch.guards("sudo reboot") == ["shell.system"]


def test_allow_never_lifts_self_protection_or_another_rule(scratch):
    scratch.configure({"rules": [{"allow": "Bash"}, {"allow": "Edit(~/**)"}, {"deny": "Bash(make deploy)"}]})
    assert scratch.guards("mcp-augment trust") == ["self.protect"]
    assert scratch.guards("--write ~/.config/mcp-augment/config.yaml") == ["self.protect"]
    assert scratch.verdict("rm -rf ~") == scratch.verdict("make deploy") == "deny"


def test_file_rules_apply_to_the_shell_too(scratch):
    scratch.write("docs/api/index.md")
    scratch.configure({"rules": [{"deny": "Edit(docs/api/**)"}, {"ask": "Read(*.csv)"}]})
    changes = ["--write docs/api/a.md", "echo > docs/api/a.md", "cd docs; sed -i 1d api/*.md", "mv docs/api x"]
    assert [scratch.verdict(command) for command in (*changes, "rm -rf docs")] == ["deny"] * 5
    assert scratch.verdict("--read data/a.csv") == scratch.verdict("head data/a.csv") == "ask"
    assert [scratch.verdict(c) for c in ("cat docs/api/index.md", "echo > docs/b.md", "echo > a.csv")] == ["allow"] * 3


def test_an_allowed_path_is_lifted_but_not_a_link_from_it(scratch):
    scratch.configure({"rules": [{"allow": "Read(fixtures/**)"}]})
    scratch.write("fixtures/.env")
    (scratch / "fixtures/link").symlink_to(scratch.write(".env"))
    assert scratch.verdict("cat fixtures/.env") == scratch.verdict("--read fixtures/.env") == "allow"
    assert scratch.verdict("cat fixtures/link") == scratch.verdict("cat fixtures/../.env") == "ask"
