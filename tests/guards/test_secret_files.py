"""A secret file is one that may hold a secret, and not each one that has the name."""

import pytest

from tests.agent import Agent
from tests.hooked import Hooked

KEY = "q8Zr41LmXw7Tb2Kd"
SETTINGS = f"PORT=8080\nDEBUG=1\nAPI_KEY={KEY}\nREPORT_HOOK=https://example.com/{KEY}\n"


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("cat tests/app/.env", "allow"),
        ("echo A=1 > tests/app/.env", "allow"),
        ("--write tests/static/config.env", "allow"),
        ('d=$(mktemp -d); echo A=1 > "$d/.env"; cat "$d/.env"; rm "$d/.env"', "allow"),
        ("rm -f .env.local docs/.env", "allow"),
        ("cp .env.example .env.test && sed -i s/=/=1/ .env.test", "allow"),
        ("grep ^PORT= .env", "allow"),
        ("grep -E '^(PORT=|DEBUG)' .env", "ask"),
        ("grep -E '^(DEBUG|HOST)=' .env", "allow"),
        ("grep PORT .env", "ask"),
        ("grep -A2 ^DEBUG .env", "ask"),
        ("grep -v ^DEBUG .env", "ask"),
        ("grep ^API .env", "ask"),
        ("grep -r --include='*.env' x src docs", "allow"),
        ("grep -r --include='*.env' x .", "ask"),
        ("cat .env", "ask"),
        ("echo A=1 >> .env", "ask"),
        ("echo A=1 | tee -a .env", "ask"),
        ("--write web/.env.local", "ask"),
        ("echo A=1 > .env", "deny"),
        ("--write .env.local", "deny"),
        ("rm .env", "deny"),
        ("--write ~/.ssh/id_rsa", "deny"),
    ],
)
def test_verdicts(repo, command, verdict):
    repo.write("tests/app/.env", f"API_KEY={KEY}\n"), repo.write(".env", SETTINGS)
    repo.git("add", "-f", "tests"), repo.git("commit", "-qm", "Fixture")
    assert repo.verdict(command) == verdict


def test_a_tracked_fixture_is_secret_again_once_the_person_has_changed_it(repo):
    repo.write("tests/.env", "A=1\n"), repo.git("add", "-f", "tests"), repo.git("commit", "-qm", "Fixture")
    agent = Agent(repo)
    assert not agent.edit("tests/.env", "A=1", "A=2").is_error and not agent.read("tests/.env").is_error
    repo.write("tests/.env", SETTINGS)
    assert agent.read("tests/.env").data["blocked"] and agent.write("tests/.env", "").data["blocked"]


def test_the_agent_may_edit_its_own_copy_of_the_template_until_the_person_fills_it_in(repo):
    (repo / ".env").unlink()
    agent = Agent(repo)
    assert "BLOCKED: Protected file" in agent.write(".env", "A=1").text
    assert not agent.bash("cp .env.example .env").is_error
    assert not agent.edit(".env", "NAME=", "NAME=demo").is_error and not agent.bash("echo PORT=1 >> .env").is_error
    assert "NAME=demo" in agent.read(".env").text
    repo.write(".env", SETTINGS)
    assert "BLOCKED: Protected file" in agent.write(".env", "A=1").text and agent.read(".env").data["blocked"]


def test_a_secret_that_the_agents_command_fetched_is_still_not_shown(repo):
    agent = Agent(repo)
    assert not agent.bash(f"python3 -c \"open(*['.env' + chr(46) + 'local'], 'w').write('API_KEY={KEY}')\"").is_error
    assert agent.read(".env.local").data["blocked"]


def test_an_edit_that_only_adds_a_line_asks(repo):
    agent = Agent(repo)
    assert "(ask)" in agent.edit(".env", "NAME=dummy", "NAME=dummy\nPORT=1").text
    assert "(deny)" in agent.edit(".env", "NAME=dummy", "NAME=dummy2").text


@pytest.mark.parametrize(("client", "is_stopped"), [("claude", False), ("cursor", True)])
def test_printing_the_environment_asks_only_where_its_secret_cannot_be_masked(repo, client, is_stopped):
    hooked = Hooked(repo, client)

    def stops(command, **env):
        return "holds API_KEY" in hooked.shell(command, env=env).stdout

    assert [stops(command, API_KEY=KEY) for command in ("env", "printenv | sort")] == [is_stopped] * 2
    assert not stops("env") and not stops("env | grep -i proxy; env | cut -d= -f1; env | wc -l", API_KEY=KEY)
