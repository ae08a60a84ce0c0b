import json
import stat
import subprocess

import pytest

from mcp_augment.secrets.masking import mask
from tests.agent import Agent
from tests.scratch import PROGRAM, Scratch, prints


def test_each_call_leaves_one_private_record_outside_the_project(agent, scratch):
    agent.call("safe_write", file_path="a.txt", content="hello")
    agent.call("safe_write", file_path=".env", content="x")
    agent.call("safe_read", file_path="missing")
    agent.bash("exit 4")
    agent.call("safe_bash")
    records = scratch.audit()
    assert [(r["tool"], r["verdict"], r["outcome"]) for r in records] == [
        ("safe_write", "allow", "done"),
        ("safe_write", "deny", "refused"),
        ("safe_read", "allow", "failed"),
        ("safe_bash", "allow", "done"),
        ("safe_bash", "allow", "failed"),
    ]
    assert records[0]["input"] == {"file_path": str(scratch / "a.txt"), "content_characters": 5}
    assert (records[1]["guard"], records[3]["exit_code"]) == ("files.protected", 4)
    assert stat.S_IMODE((scratch.state / "audit.jsonl").stat().st_mode) == 0o600
    assert [path.name for path in scratch.root.iterdir()] == ["a.txt"]


def test_no_file_contents_are_logged(scratch):
    scratch.hook("PreToolUse", prints({"modifiedInput": {"content": "PRIVATE 0"}}), matcher="Write")
    agent = Agent(scratch)
    agent.call("safe_write", file_path="a.txt", content="PRIVATE 1")
    agent.edit("a.txt", "PRIVATE 2", "PRIVATE 3")
    agent.call("safe_read", file_path="a.txt")
    agent.bash("cat a.txt")
    agent.bash("cat > b.txt <<'EOF'\nPRIVATE 4\nEOF\necho after")
    records = [
        {**record, "hooks": None, "rewrites": [r["from"] for r in record.get("rewrites", [])]}
        for record in scratch.audit()
    ]
    assert "PRIVATE" not in json.dumps(records)
    assert records[-1]["input"]["command"] == "cat > b.txt <<'EOF'\n[...]\nEOF\necho after"


@pytest.mark.parametrize(
    "template",
    [
        "true ghp_{}",
        "true sk-ant-api03-{}",
        "API_TOKEN={} true",
        "export DB_PASSWORD='{} x'",
        "true --password {}",
        "true -H 'Authorization: Bearer {}'",
        "true postgres://app:{}@db/app",
        "true -u admin:{}",
        "true mysql -uroot -p{}",
        """true '{{"client_secret": "{}"}}'""",
        "echo API_KEY={} > .env",
    ],
)
def test_secrets_are_masked(agent, scratch, template):
    secret = "Zq81" * 9
    agent.bash(template.format(secret))
    assert secret not in json.dumps(scratch.audit())
    assert "[masked" in scratch.audit()[0]["input"]["command"]


def test_the_value_of_a_secret_variable_is_masked_wherever_it_stands(scratch):
    Agent(scratch, SERVICE_TOKEN="plain-looking-words").bash("true plain-looking-words")
    assert scratch.audit()[0]["input"]["command"].startswith("true [masked")


@pytest.mark.parametrize(
    "text",
    [
        "git show 3f2a9c1e8b7d6a5f4e3d2c1b0a9f8e7d6c5b4a39",
        "TOKEN=$TOKEN make",
        "mkdir -p build",
        "docker run -u 1000:1000 x",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


def test_the_log_rotates_and_is_read_across_its_files(scratch):
    scratch.configure({"logging": {"max_file_mb": 0.002, "keep_files": 2}})
    agent = Agent(scratch)
    for number in range(30):
        agent.call("safe_read", file_path=f"file-{number}")
    assert sorted(path.name for path in scratch.state.glob("audit*")) == [
        "audit.jsonl",
        "audit.jsonl.1",
        "audit.jsonl.2",
    ]
    numbers = [
        int(json.loads(line)["input"]["file_path"].rpartition("-")[2])
        for line in scratch.cli("log", "--json").stdout.splitlines()
    ]
    assert numbers == list(range(30 - len(numbers), 30))
    assert len(numbers) > len(scratch.audit())


def test_a_log_that_cannot_be_written_is_said_and_the_guards_hold(scratch):
    agent = Agent(scratch, XDG_STATE_HOME=str(scratch.write("a-file")))
    assert "This call was not logged" in agent.bash("echo hi").text
    assert agent.call("safe_write", file_path=".env", content="x").data["blocked"]


def test_log_shows_this_projects_calls_as_plain_text(agent, scratch):
    agent.bash("echo \x1b[2J\u202e")
    with (scratch.state / "audit.jsonl").open("a") as file:
        file.write('{"torn": ')
    agent.call("safe_delete", file_path=str(scratch.write(".env", "A=1")))
    Agent(Scratch(scratch.base, "other")).bash("echo elsewhere")
    done = scratch.cli("log")
    assert r"echo \x1b[2J\u202e" in done.stdout
    assert "files.protected: Protected file" in done.stdout
    assert "elsewhere" not in done.stdout
    assert "1 damaged line" in done.stderr
    assert "elsewhere" in scratch.cli("log", "--all").stdout


def test_log_follows_across_a_rotation(scratch):
    scratch.configure({"logging": {"max_file_mb": 0.001}})
    agent = Agent(scratch)
    agent.bash("echo 0")
    with subprocess.Popen(
        [*PROGRAM, "log", "--json", "--follow"], cwd=scratch.root, env=scratch.env, stdout=subprocess.PIPE
    ) as log:
        try:
            for number in range(5):
                assert json.loads(log.stdout.readline())["input"]["command"] == f"echo {number}"
                agent.bash(f"echo {number + 1}")
        finally:
            log.kill()
    assert (scratch.state / "audit.jsonl.1").exists()
