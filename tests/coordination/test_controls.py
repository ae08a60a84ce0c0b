"""Several agents in one repository, through real servers and hook processes."""

import copy
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.agent import Agent
from tests.hooked import Hooked
from tests.scratch import CONFIG, REPOSITORY, Scratch, wait_until
from tests.wire import Wire


def sessions(scratch, *arguments, **options):
    done = scratch.cli("sessions", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def status(scratch):
    return json.loads(sessions(scratch, "status", "--json"))


def with_worktree(scratch, config):
    """A linked worktree, in which nobody has run `trust`."""
    scratch.configure(config)
    scratch.commit({"a.txt": "alpha\n"})
    scratch.git("worktree", "add", "-qb", "topic", str(scratch.base / "work/linked"))
    return Scratch(scratch.base, "linked")


def event(hooked, name, **fields):
    payload = hooked.recorded(name, **({"touch marker": fields.pop("command")} if "command" in fields else {})) | fields
    return hooked.send(payload, payload["hook_event_name"])


def test_nothing_is_stored_or_done_until_a_table_is_declared(agent, scratch):
    agent.bash("true")
    assert not (scratch.state / "repositories").exists()
    done = scratch.cli("sessions", "broadcast", "hello")
    assert done.returncode == 1 and "sessions.broadcast is off" in done.stderr
    assert "not tracked" in sessions(scratch)


def test_the_registry_tells_live_stale_and_dead_agents_across_worktrees(scratch):
    linked = with_worktree(scratch, "sessions:\n  registry:\n")
    with Wire(linked) as wire:
        wire.call("safe_read", file_path="a.txt")
        Hooked(scratch, "codex").shell("ls")
        listed = [(a["client"], a["checkout"], a["last_tool"], a["state"]) for a in status(linked)["agents"]]
        assert listed[0] == ("codex", str(scratch.root), "Bash", "live")
        assert listed[1][1:] == (str(linked.root), "safe_read", "live")
        wire.process.kill()
        wire.process.wait()
    assert [agent["state"] for agent in status(scratch)["agents"]] == ["live", "dead"]
    assert "Forgot 1" in sessions(scratch, "sweep")
    scratch.configure({"sessions": {"registry": {"stale_minutes": 0.001}}})
    assert sessions(scratch).startswith("stale codex")


def test_a_session_that_ends_leaves_the_registry(scratch):
    scratch.configure({"sessions": {}})
    hooked = Hooked(scratch, "claude")
    event(hooked, "session_start")
    assert len(status(scratch)["agents"]) == 1
    event(hooked, "session_end")
    assert status(scratch)["agents"] == []


def test_a_pause_refuses_changes_through_both_doors_and_lets_reads_go_on(scratch):
    linked = with_worktree(scratch, {"sessions": {"pause": {"allow_commands": ["seq"]}}, "settings": {"mode": "hitl"}})
    agent, hooked = Agent(linked, person=lambda _: pytest.fail("a pause is not a question")), Hooked(scratch, "gemini")
    sessions(scratch, "pause", "merging", "main")
    for response in (agent.write("b.txt", ""), agent.bash("touch b.txt"), agent.bash("ls >b.txt"), agent.bash("make")):
        assert response.data["guard"] == "sessions.pause" and "merging main" in response.text
    assert not (linked / "b.txt").exists()
    assert agent.read("a.txt").text == "alpha\n"
    assert not agent.bash("git status | head -1; seq 1; make --version").is_error
    assert "paused" in hooked.refusal(hooked.shell("touch b.txt")) and hooked.refusal(hooked.shell("ls")) is None
    assert "for the user" in scratch.cli("sessions", "resume", env={"MCP_AUGMENT_AGENT": "1"}).stderr
    sessions(linked, "resume")
    assert not agent.write("b.txt", "").is_error


def test_each_agent_gets_a_broadcast_once(scratch):
    linked = with_worktree(scratch, {"sessions": {"broadcast": {}}})
    first, hooked = Agent(linked), Hooked(scratch, "codex")
    sessions(scratch, "broadcast", "it's '); DROP TABLE told; --")
    assert ["DROP TABLE told" in first.bash("true").text for _ in range(2)] == [True, False]
    assert ["DROP TABLE told" in hooked.shell("ls").stdout for _ in range(2)] == [True, False]
    assert "DROP TABLE told" in Agent(scratch).bash("true").text
    assert status(scratch)["broadcasts"][0]["delivered"] == 3
    sessions(scratch, "unbroadcast")
    assert "Broadcast" not in Agent(scratch).bash("true").text


LEASE = {"sessions": {"leases": {"database": {"commands": ["sh migrate.sh"]}}}, "undo": False}


def test_a_lease_is_held_while_its_command_runs_and_a_dead_holder_frees_it(scratch):
    scratch.write("migrate.sh", 'echo $$ >"$1"; while [ ! -e go ]; do sleep 0.02; done')
    linked = with_worktree(scratch, LEASE)
    linked.write("go")
    other = Agent(linked)
    with Wire(scratch) as wire:
        wire.begin("tools/call", {"name": "safe_bash", "arguments": {"command": "sh migrate.sh pid"}})
        pid = wait_until(lambda: (scratch / "pid").exists() and (scratch / "pid").read_text().strip())
        refused = other.bash("cd . && timeout 9 sh migrate.sh ran")
        assert refused.data["guard"] == "sessions.leases" and str(scratch.root) in refused.text
        assert not other.bash("true").is_error and not (linked / "ran").exists()
        wire.process.kill()
        os.kill(int(pid), signal.SIGKILL)
        wire.process.wait()
    assert not other.bash("sh migrate.sh ran").is_error
    assert status(scratch)["leases"] == []


@pytest.mark.parametrize("ending", ["after_shell", "stop", "session_end"])
def test_the_hook_holds_a_lease_until_the_command_or_the_turn_ends(scratch, ending):
    scratch.configure({"sessions": {"leases": {"database": ["sh migrate.sh"]}}})
    hooked, command = Hooked(scratch, "claude"), "sh migrate.sh"
    assert event(hooked, "before_shell", command=command).stdout == ""
    assert "lease 'database'" in hooked.refusal(event(hooked, "before_shell", command=command, session_id="other"))
    assert hooked.refusal(event(hooked, "before_shell", command=command, agent_id="a subagent"))
    event(hooked, ending, command=command)
    assert event(hooked, "before_shell", command=command, session_id="other").stdout == ""


def test_a_refused_call_takes_neither_lease_nor_token(scratch):
    scratch.configure(LEASE | {"limits": [{"per_minute": 0.01}], "rules": [{"deny": "Bash(touch *)"}]})
    hooked = Hooked(scratch, "cline")
    assert hooked.refusal(hooked.shell("sh migrate.sh; touch a"))
    assert hooked.refusal(hooked.shell("ls")) is None
    assert "Retry in" in hooked.refusal(hooked.shell("sh migrate.sh"))
    assert status(scratch)["leases"] == []


def test_a_role_limits_a_subagent_through_its_own_tools_and_ours(scratch):
    scratch.configure({"sessions": {"roles": {"reviewer": {"allow_commands": ["git diff", ["ls"]]}, "idle": None}}})
    hooked = Hooked(scratch, "claude")

    def refusal(tool, given, kind="reviewer"):
        return hooked.refusal(event(hooked, "before_shell", tool_name=tool, tool_input=given, agent_type=kind))

    for shell, write in (("Bash", "Write"), ("mcp__mcp-augment__safe_bash", "mcp__mcp-augment__safe_write")):
        assert refusal(shell, {"command": "cd src && git diff --stat; ls"}) is None
        assert "only `git diff *`, `ls *`" in refusal(shell, {"command": "git diff; git commit"})
        assert "may not change files" in refusal(shell, {"command": "git diff >a"})
        assert "may not change files" in refusal(write, {"file_path": "a", "content": ""})
        assert "no commands" in refusal(shell, {"command": "ls"}, "idle")
        assert refusal(write, {"file_path": "a", "content": ""}, "builder") is None
    assert refusal("Read", {"file_path": "a"}) is None


def test_a_limit_says_when_to_retry_and_fills_again(scratch, monkeypatch):
    scratch.configure({"limits": [{"matcher": "Bash", "per_minute": 2}]})
    agent, now = Agent(scratch), time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    assert [agent.bash("true").is_error for _ in range(3)] == [False, False, True]
    assert "Retry in 30 s" in agent.bash("true").text and not agent.write("a", "").is_error
    now += 30
    assert [agent.bash("true").is_error for _ in range(2)] == [False, True]


def test_a_limit_covers_a_clients_other_tools(scratch):
    scratch.configure({"limits": [{"matcher": "WebFetch", "per_minute": 0.1, "burst": 1}]})
    hooked = Hooked(scratch, "claude")
    assert [bool(hooked.refusal(event(hooked, "before_shell", tool_name="WebFetch"))) for _ in range(2)] == [
        False,
        True,
    ]


WORKER = """
import sys
from tests.agent import Agent
from tests.scratch import Scratch
agent = Agent(Scratch(sys.argv[1]))
print(flush=True)
sys.stdin.read()
while agent.bash("sh migrate.sh").data.get("guard") == "sessions.leases":
    pass
for _ in range(3):
    agent.write(f"written/{agent.caller.session_id}-{_}", "")
"""


def test_twenty_processes_never_exceed_one_limit_or_one_lease(scratch):
    scratch.configure(LEASE | {"limits": [{"matcher": "Write", "per_minute": 0.01, "burst": 25}]})
    scratch.write("migrate.sh", "echo in >>order; sleep 0.02; echo out >>order")
    options = {"cwd": REPOSITORY, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, scratch.base], **options) for _ in range(20)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    for worker in workers:
        with worker:
            assert worker.wait(120) == 0
    assert (scratch / "order").read_text() == "in\nout\n" * 20
    assert len(list((scratch / "written").iterdir())) == 25


def test_agents_are_warned_of_each_others_edits_and_of_the_main_checkout(scratch):
    linked = with_worktree(scratch, {"git": {"shared_checkout": {}}})
    first, second, hooked = Agent(scratch), Agent(linked), Hooked(scratch, "claude")
    assert ["main checkout" in first.write("a.txt", "1").text for _ in range(2)] == [True, False]
    warned = second.bash("echo 2 >a.txt")
    assert f"changed a.txt in {scratch.root}" in warned.text and "main checkout" not in warned.text
    assert "Another agent" not in second.write("a.txt", "3").text + second.write("b.txt", "").text
    assert "in this same checkout" in event(hooked, "before_edit").stdout
    for agent in (first, second):
        agent.toolbox.end_session(agent.caller)
    event(hooked, "session_end")
    assert "Another agent" not in Agent(linked).write("a.txt", "4").text


def test_damaged_state_refuses_changes_until_the_person_starts_afresh(scratch):
    scratch.configure({"sessions": {"pause": {}}})
    agent = Agent(scratch)
    next(scratch.state.glob("repositories/*/sessions.sqlite3")).write_bytes(b"x" * 5000)
    assert "sessions sweep" in agent.write("a", "").text and not (scratch / "a").exists()
    assert not agent.bash("ls").is_error
    assert scratch.cli("sessions", "sweep", env={"MCP_AUGMENT_AGENT": "1"}).returncode == 1
    assert "was damaged" in sessions(scratch, "sweep")
    assert not agent.write("a", "").is_error


def test_the_off_switch_is_the_persons_and_is_loud(scratch):
    scratch.configure({"rules": [{"deny": "Bash(touch *)"}]})
    scratch.cli("init", "--yes", "--client", "claude")
    agent, hooked = Agent(scratch), Hooked(scratch, "codex")
    assert scratch.guards("mcp-augment sessions off") == ["self.protect"]
    assert scratch.cli("sessions", "off", env={"MCP_AUGMENT_AGENT": "1"}).returncode == 1
    assert agent.bash("touch a").is_error
    next(scratch.state.glob("projects/*/trusted.json")).write_text("{")
    sessions(scratch, "off")
    assert "GUARDS ARE OFF" in agent.bash("touch a").text and (scratch / "a").exists()
    assert "GUARDS ARE OFF" in hooked.shell("touch a").stdout
    assert hooked.refusal(hooked.shell("mcp-augment trust --yes"))
    done = scratch.cli("doctor")
    assert done.returncode == 1 and "GUARDS ARE OFF" in done.stdout
    sessions(scratch, "on")
    assert agent.bash("touch b").is_error


def test_a_worktree_inherits_trust_only_for_the_same_scripts(scratch):
    scratch.script("hook.sh", "echo stop >&2; exit 2")
    linked = with_worktree(scratch, {"hooks": {"PreToolUse": [{"hooks": [{"command": "./hook.sh"}]}]}})
    assert Agent(linked).bash("true").data["reason"] == "stop"
    linked.script("hook.sh", "touch ran")
    assert "mcp-augment trust" in Agent(linked).bash("true").text and not (linked / "ran").exists()
    impostor = Scratch(scratch.base, "impostor")
    impostor.write(".git", (linked / ".git").read_text())
    impostor.write(CONFIG, (linked / CONFIG).read_text())
    assert impostor.policy().trust == "untrusted"


@pytest.mark.parametrize(("flags", "stops_the_other"), [((), False), (("--user",), True)])
def test_a_pause_needs_no_config_and_says_how_far_it_reaches(scratch, flags, stops_the_other):
    other = copy.copy(scratch)
    other.root = scratch.root.parent / "other"
    other.root.mkdir()
    here, there, hooked = Agent(scratch), Agent(other), Hooked(scratch, "claude")
    said = sessions(scratch, "pause", *flags)
    assert said.startswith("Paused in every project." if flags else f"Paused in {scratch.root}.")
    assert [agent.write("a", "").is_error for agent in (here, there)] == [True, stops_the_other]
    assert "paused" in hooked.refusal(hooked.shell("touch a")) and hooked.refusal(hooked.shell("ls")) is None
    for tool, verdict in (("create_issue", "deny"), ("list_issues", "allow")):
        checked = scratch.cli("check", "--tool", f"mcp__tracker__{tool}", "--input", "{}", "--json")
        assert json.loads(checked.stdout)["verdict"] == verdict
    if flags:
        assert "still paused in every project" in sessions(scratch, "resume")
    sessions(scratch, "resume", *flags)
    assert [agent.write("a", "").is_error for agent in (here, there)] == [False, False]
