"""Git and package managers inside the real sandbox."""

import re

import pytest

from tests.agent import Agent
from tests.sandbox.test_sandbox import COMMIT, note
from tests.scratch import CONFIG

WORK = f"""set -e; git status -s; git diff --stat; echo 2 > new; git -c user.name=T -c user.email=t@e stash -qu
git stash pop -q > /dev/null; git add -A; {COMMIT} -m Inside"""


@pytest.mark.parametrize("name", ["tests/fixtures/.env", "fixtures/.ssh/id_rsa"])
@pytest.mark.parametrize("is_changed", [False, True])
def test_git_works_beside_a_tracked_secret_and_only_its_copy_shows(box, name, is_changed):
    box.commit({name: "A=1\n", ".gitignore": "job.sh\n"})
    path = box.write(name, "A=LOCAL\n" if is_changed else "A=1\n")
    result = box.run(f"{WORK}; cat {name}")
    assert (result.data["exit_code"], result.data["stdout"], result.data["stderr"]) == (0, "A=1\n", "")
    assert box.git("show", "--format=", "--name-only") == "new\n"
    assert path.read_text() == ("A=LOCAL\n" if is_changed else "A=1\n")
    assert box.git("status", "-s") == f" M {name}\n" * is_changed
    assert ("git's copy" in note(Agent(box).bash("git status"))) == is_changed


def test_flags_in_the_index_show_no_more(box):
    box.commit({".env.test": "A=1\n"})
    box.write(".env.test", "A=LOCAL\n")
    box.git("update-index", "--assume-unchanged", ".env.test")
    assert box.run("cat .env.test").data["stdout"] == "A=1\n"


@pytest.mark.parametrize("hidden", [".git", ".env.test"])
def test_hidden_wins(box, hidden):
    box.configure({"sandbox": {"hidden": [hidden]}})
    box.commit({".env.test": "A=1\n"})
    assert box.run("cat .env.test").data["stdout"] == ""


@pytest.mark.parametrize("kind", ["untracked", "announced", "filtered"])
def test_a_secret_with_no_copy_to_show_is_never_committed_and_the_result_says_why(box, kind):
    box.commit({".env.test": "A=1\n", ".gitattributes": ".env.test filter=crypt\n"} if kind == "filtered" else {})
    box.write(".env.test", "A=LOCAL\n")
    if kind == "announced":
        box.git("add", "-N", ".env.test")
    assert box.run("git status" + " && git diff" * (kind == "untracked")).data["exit_code"] == 0
    assert "`sandbox.visible`" in note(box.run(f"git add -A && {COMMIT} -m Inside"))
    assert box.git("log", "--format=%s") == "Save\n"


@pytest.mark.parametrize("is_there", [True, False])
def test_the_way_back_from_a_branch_with_another_config_works(box, is_there):
    text = (box / CONFIG).read_text()
    box.commit({"a": "new"})
    box.git("checkout", "-qb", "old")
    box.write(CONFIG, text + "\n# old\n") if is_there else (box / CONFIG).unlink()
    box.commit({"a": "old"})
    box.git("checkout", "-q", "main")
    agent = Agent(box)
    said = note(agent.bash("git checkout old"))
    assert "No key opens it" in said and "writable" not in said
    result = agent.bash(re.search(r"`(git add .*?)`", said)[1])
    assert result.data.get("exit_code") == 0, result.text
    assert box.git("status", "-sb") == "## main\n"
    assert ((box / "a").read_text(), (box / CONFIG).read_text()) == ("new", text)


@pytest.mark.parametrize(
    ("command", "body", "is_said"),
    [
        (
            "./job.sh",
            "echo 'ERROR: Could not find a version that satisfies six (from versions: none)' >&2; false",
            True,
        ),
        ("pip install -q six", "exit 1", True),
        ("pip install -q six", "exit 0", False),
        ("pip show six", "exit 1", False),
    ],
)
def test_a_failed_download_names_the_network(box, command, body, is_said):
    box.script("job.sh", body), box.stand_in("pip", body)
    assert ("`sandbox.network`" in note(Agent(box).bash(command))) == is_said
