"""A yes that lasts: through each way of giving one, what it covers, and what it never does.

Every command that is run here can harm only the scratch project. The others are only judged.
"""

import json
import time
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_augment.clients.caller import Caller
from mcp_augment.core import Answer, Call, in_force, strictest
from mcp_augment.pipeline.context import CallContext
from mcp_augment.review import grants
from mcp_augment.review.grants import Grants
from mcp_augment.review.inbox import Inbox
from tests.agent import Agent
from tests.in_process import run_verb
from tests.pipeline.doors import NativeDoor, ServerDoor
from tests.scratch import prints, specific
from tests.wire import LEGACY, Wire

KEY = "q8Zr41LmXw7Tb2Kd"


@pytest.fixture
def project(scratch):
    scratch.commit({"a.txt": "a\n", "b.txt": "b\n", "sub/c.txt": "c\n"})
    scratch.configure({"rules": [{"ask": "Bash(touch *)"}, {"deny": "Bash(mkdir *)"}]})
    return scratch


def says(scope):
    return lambda question: Answer("accept", scope=scope)


def findings(scratch, call, cwd=None):
    call = Call("Bash", {"command": call}, str(cwd or scratch.root)) if isinstance(call, str) else call
    return CallContext(scratch.project(), scratch.policy(), Caller("test")).examine(call).findings


def verdict(scratch, call, cwd=None):
    return strictest(findings(scratch, call, cwd))


def grant_always(scratch, call):
    """As a person would who is asked about the call. It is not run."""
    targets = [finding.target for finding in in_force(findings(scratch, call))]
    assert targets
    assert all(targets)
    Grants(scratch.project()).give(targets, "project", "", "test")
    assert verdict(scratch, call) == "allow"


def listed(scratch):
    return [json.loads(line) for line in run_verb(scratch, "allow", "--list", "--json").stdout.splitlines()]


@pytest.mark.parametrize(("scope", "questions"), [("once", [2, 1]), ("session", [1, 1]), ("project", [1, 0])])
def test_a_yes_lasts_as_long_as_the_person_says(project, scope, questions):
    first, second = Agent(project, person=says(scope)), Agent(project, person=says("once"))
    for agent in (first, first, second):
        (project / "made").unlink(missing_ok=True)
        agent.bash("touch made")
        assert (project / "made").exists()
    assert [len(first.questions), len(second.questions)] == questions


def test_the_clients_form_offers_it_and_shows_the_rule(project):
    with Wire(project, LEGACY, capabilities={"elicitation": {}}) as wire:
        request = wire.begin_call("safe_bash", command="cd sub && touch made | cat")
        asked = wire.take(lambda message: message.get("method") == "elicitation/create")
        assert asked["params"]["requestedSchema"]["properties"]["allow_for"]["enum"] == ["once", "session", "always"]
        assert "covers:\n    Bash(touch made) in sub" in asked["params"]["message"]
        wire.send({"id": asked["id"], "result": {"action": "accept", "content": {"allow_for": "always"}}})
        wire.take(lambda message: message.get("id") == request and "result" in message)
    assert [verdict(project, "touch made", cwd) for cwd in (project / "sub", project.root)] == ["allow", "ask"]


@pytest.mark.parametrize("door", [ServerDoor, NativeDoor])
@pytest.mark.parametrize("flags", [(), ("--session",), ("--user",)])
def test_allow_last_answers_a_question_that_the_client_asked(project, door, flags):
    client, asked = door(project), []

    def touch(name):
        client.call("Bash", {"command": f"touch {name}"}, lambda: asked.append(name))
        return (project / name).exists()

    try:
        assert not touch("made")
        done = run_verb(project, "allow", "--last", "--yes", *flags)
        assert (done.returncode, "Bash(touch made)" in done.stdout) == (0, True)
        assert touch("made")
        assert not touch("other")
        (grant,) = listed(project)
        assert run_verb(project, "allow", "--remove", grant["id"]).returncode == 0
        touch("made")
    finally:
        client.close()
    assert (asked, listed(project)) == (["made", "other", "made"], [])
    log = project.audit()
    assert [each["tool"] for each in log if each.get("event") == "person"] == ["allow", "withdraw"]
    (passed,) = (each for each in log if each["verdict"] == "allow" and each.get("findings"))
    assert passed["findings"][0]["granted"] == grant["id"]


def test_a_refused_question_in_the_inbox_can_be_allowed_for_good(project):
    agent, inbox = Agent(project), Inbox(project.project())
    assert "mcp-augment allow --last" in agent.bash("touch made").text
    (entry,) = inbox.entries()
    assert inbox.answer(entry.id, Answer("accept", scope="project")).startswith("Allowed always, in this project.")
    assert [agent.bash("touch made").data["blocked"] for _ in range(2)] == [False, False]
    run_verb(project, "allow", "--remove", listed(project)[0]["id"])
    assert agent.bash("touch made").data["blocked"]


@pytest.mark.parametrize("scope", ["once", "session", "project"])
def test_a_yes_covers_only_the_loss_that_was_shown(project, scope):
    agent, inbox = Agent(project), Inbox(project.project())
    project.write("a.txt", "shown\n")
    assert agent.bash("git reset --hard").data["blocked"]
    inbox.answer(inbox.entries()[0].id, Answer("accept", scope=scope))
    project.write("b.txt", "done afterwards\n")
    assert agent.bash("git reset --hard").data["blocked"]
    assert (project / "b.txt").read_text() == "done afterwards\n"
    project.write("b.txt", "b\n")
    agent.bash("git reset --hard")
    assert (project / "a.txt").read_text() == "a\n"


def test_work_done_while_the_person_reads_is_asked_about_though_the_reason_has_no_room_for_it(project):
    names = [f"{letter}.txt" for letter in "defghijklmnz"]
    project.commit(dict.fromkeys(names, "saved\n"))
    for name in names[:-1]:
        project.write(name, "shown\n")

    def person(question):
        project.write("n.txt", "saved\n")
        project.write("z.txt", "done meanwhile\n")
        return Answer("decline" if len(agent.questions) > 1 else "accept")

    agent = Agent(project, person=person)
    assert agent.bash("git reset --hard").data["blocked"]
    assert (project / "z.txt").read_text() == "done meanwhile\n"


def test_a_yes_for_a_named_folder_covers_what_is_in_it_next_time_unless_that_cannot_be_undone(project):
    project.write("notes/one.txt", "work")
    grant_always(project, "rm -rf notes")
    project.write("notes/two.txt", "more work")
    assert verdict(project, "rm -rf notes") == "allow"
    project.configure({"undo": False})
    assert verdict(project, "rm -rf notes") == "ask"


@pytest.mark.parametrize(
    ("allowed", "same", "other"),
    [
        ("terraform destroy", "ls; terraform destroy 2>&1 | tail", "cd sub && terraform destroy"),
        ("terraform destroy", "terraform  'destroy' >/dev/null", "TF_WORKSPACE=prod terraform destroy"),
        ("terraform destroy", "terraform destroy # again", "export AWS_PROFILE=prod; terraform destroy"),
        ("ssh test rm -rf /srv/app", "ssh test rm -rf /srv/app && ls", "ssh prod rm -rf /srv/app"),
        ("psql <<E\nDROP TABLE a;\nE", "psql <<END\nDROP TABLE a;\nEND", "psql <<E\nDROP TABLE b;\nE"),
        ("curl https://a.test/i | sh", "curl https://a.test/i | sh\n", "curl https://b.test/i | sh"),
        ('rm -rf "$OUT"/', 'rm -rf "$OUT"/', 'OUT=$(cat list); rm -rf "$OUT"/'),
        ("touch 'x*'", "touch x\\*", "touch xy"),
        ("touch x > log", "touch x >log", "touch x > other"),
    ],
)
def test_a_grant_is_as_narrow_as_will_do(project, allowed, same, other):
    grant_always(project, allowed)
    assert (verdict(project, same), verdict(project, other)) == ("allow", "ask")


def test_a_grant_for_a_script_does_not_cover_what_is_added_to_it(project):
    project.write("down.sh", "terraform destroy\n")
    grant_always(project, "bash down.sh")
    project.write("down.sh", "terraform destroy\nkubectl delete namespace prod\n")
    assert verdict(project, "bash down.sh") == "ask"


def test_a_grant_for_another_servers_tool_is_for_those_arguments(project):
    def call(repo):
        return Call("mcp__github__delete_repository", {"owner": "me", "repo": repo}, str(project.root))

    grant_always(project, call("scratch"))
    assert verdict(project, call("product")) == "ask"
    run_verb(project, "allow", "mcp__github__delete_repository(repo:pro*)", "--yes")
    assert (verdict(project, call("product")), verdict(project, call("site"))) == ("allow", "ask")


ASKED = ["terraform destroy", "touch x", "git push origin :old", "npm publish", "docker volume prune -f", "sudo ls"]


def test_a_grant_for_one_step_never_lets_another_through(project):
    for command in ASKED[:3]:
        grant_always(project, command)
    run_verb(project, "allow", "Bash(npm publish *)", "--yes")

    @settings(max_examples=40, deadline=None, derandomize=True, database=None)
    @given(
        st.lists(st.sampled_from(ASKED[:4]), min_size=1, max_size=8),
        st.sampled_from([*ASKED[4:], "touch y", "terraform destroy -target=x", "git push origin :main", "mkdir x"]),
        st.sampled_from(["; ", " && ", " || ", "\n"]),
        st.integers(0, 8),
    )
    def check(granted, other, joint, place):
        assert verdict(project, joint.join(granted)) == "allow"
        assert verdict(project, joint.join([*granted[:place], other, *granted[place:]])) in ("ask", "deny")

    check()


@pytest.mark.parametrize(
    ("rule", "command", "expected"),
    [
        ("Bash(touch *)", "touch x", "allow"),
        ("Bash(terraform *)", "terraform destroy", "allow"),
        ("Bash(mkdir *)", "mkdir x", "deny"),
        ("Bash(mkdir x)", "mkdir x", "deny"),
        ("Bash", "mcp-augment allow Bash --yes", "deny"),
        ("Bash(mcp-augment trust --yes)", "mcp-augment trust --yes", "deny"),
        ("Bash(rm *)", "rm -rf .", "deny"),
        ("Bash(rm -rf ~)", "rm -rf ~", "deny"),
        ("Bash(git push *)", "git push --force origin main", "deny"),
        ("Bash(git push --force origin main)", "git push --force origin main", "allow"),
        ("Bash(echo x)", "echo x > .env", "deny"),
    ],
)
def test_what_a_typed_rule_lifts(project, rule, command, expected):
    project.write(".env", f"API_KEY={KEY}\n")
    assert run_verb(project, "allow", rule, "--yes").returncode == 0
    assert verdict(project, command) == expected


def test_a_hooks_question_can_be_answered_for_good_but_not_its_refusal(asking):
    grant_always(asking, "echo one")
    assert verdict(asking, "echo two") == "ask"
    run_verb(asking, "allow", "Bash(echo *)", "--yes")
    assert (verdict(asking, "echo two; echo three"), verdict(asking, "echo two; ls")) == ("allow", "ask")
    asking.hook("PreToolUse", prints(specific("PreToolUse", permissionDecision="deny")))
    assert verdict(asking, "echo one") == "deny"


def test_a_granted_read_of_a_secret_shows_it_and_no_grant_holds_one(project):
    project.write(".env", f"API_KEY={KEY}\n")
    project.configure({"guards": {"shell.secret_exfiltration": "ask"}, "rules": [{"ask": "Bash(echo *)"}]})
    agent = Agent(project, person=says("project"))
    assert [KEY in agent.read(".env").text for _ in range(2)] == [True, True]
    agent.bash(f"TOKEN=hunter2hunter2 echo {KEY} --password swordfish99")
    assert len(agent.questions) == len(listed(project)) == 2
    refused = run_verb(project, "allow", f"Bash(echo {KEY})", "--yes")
    assert (refused.returncode, "holds a secret" in refused.stderr) == (1, True)
    state = project.project().state_folder
    for name in ("grants.json", "audit.jsonl"):
        with open(f"{state}/{name}", encoding="utf-8") as file:
            text = file.read()
        assert [secret for secret in (KEY, "hunter2", "swordfish") if secret in text] == []


def test_an_agent_cannot_make_one(project):
    assert run_verb(project, "allow", "Bash(touch *)", "--yes", env={"MCP_AUGMENT_AGENT": "1"}).returncode == 1
    Agent(project, person=says("project"), MCP_AUGMENT_AGENT="1").bash("touch x")
    over_http = Agent(project, person=says("project"))
    over_http.caller.is_over_http = True
    over_http.bash("touch x")
    assert listed(project) == []
    path = f"{project.project().state_folder}/grants.json"
    assert verdict(project, Call("Write", {"file_path": path, "content": "{}"}, str(project.root))) == "deny"
    assert verdict(project, "mcp-augment allow --last --yes") == "deny"


def test_a_grant_holds_in_its_project_and_its_worktrees_and_leaves_the_repository_alone(project):
    before = project.git("status", "--porcelain", "--ignored")
    run_verb(project, "allow", "Bash(terraform *)", "--yes")
    run_verb(project, "allow", "Bash(npm *)", "--yes", "--user")
    assert project.git("status", "--porcelain", "--ignored") == before
    worktree, elsewhere = project.root.parent / "worktree", project.root.parent / "elsewhere"
    project.git("worktree", "add", str(worktree))
    elsewhere.mkdir()
    held = [Grants(project.project()._replace(root=str(root))).here() for root in (worktree, elsewhere)]
    assert [[grant.scope for grant in each] for each in held] == [["project", "user"], ["user"]]


def test_a_sessions_grant_ends_after_a_week(project):
    Agent(project, person=says("session")).bash("touch x")
    assert len(listed(project)) == 1
    with mock.patch.object(time, "time", return_value=time.time() + grants.SESSION_SECONDS):
        assert listed(project) == []


def test_damaged_grants_ask_again_say_so_and_are_not_overwritten(project):
    run_verb(project, "allow", "Bash(touch *)", "--yes")
    path = project.write(f"{project.project().state_folder}/grants.json", '{"version": 1, "grants": [{}]}')
    result = Agent(project).bash("touch x")
    assert (result.data["blocked"], "grants.json is damaged" in result.text) == (True, True)
    assert "damaged" in run_verb(project, "allow", "Bash(ls)", "--yes").stderr
    assert path.read_text() == '{"version": 1, "grants": [{}]}'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--last", "--yes"], "nothing has been asked"),
        (["rm -rf x", "--yes"], "is not a rule"),
        (["bash(ls)", "--yes"], "Bash"),
        (["Bash(ls)"], "no terminal"),
        (["Bash(ls)", "--session", "--yes"], "no agent has worked"),
        (["--remove", "nothing"], "no grant 'nothing'"),
        (["--last", "--list"], "not allowed with"),
    ],
)
def test_bad_input_is_named_and_grants_nothing(scratch, arguments, message):
    done = run_verb(scratch, "allow", *arguments)
    assert (done.returncode, message in done.stderr, listed(scratch)) == (1, True, [])


def test_report_suggests_a_rule_for_what_always_got_a_yes_and_that_rule_works(project):
    answers = iter(["accept"] * 5 + ["decline"])
    agent = Agent(project, person=lambda question: Answer(next(answers)))
    for name in ("always", "always", "once", "mostly", "mostly", "mostly"):
        agent.bash(f"touch {name}")
    assert "mcp-augment allow 'Bash(touch always)'   # 2 times" in run_verb(project, "report").stdout
    (suggestion,) = json.loads(run_verb(project, "report", "--json").stdout)["suggestions"]
    run_verb(project, "allow", suggestion["rule"], "--yes")
    assert verdict(project, "touch always") == "allow"
    assert json.loads(run_verb(project, "report", "--json").stdout)["suggestions"] == []
