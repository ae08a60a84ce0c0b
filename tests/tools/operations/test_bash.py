import os
import signal

from tests.agent import Agent
from tests.scratch import is_alive, wait_until
from tests.wire import read_pid


def test_it_is_real_bash_in_its_own_process_group(agent):
    lines = agent.bash("a=(x y); echo ${a[1]}; echo $$; ps -o pgid= -p $$").text.split()
    assert lines[0] == "y"
    assert lines[1] == lines[2] != str(os.getpgid(0))


def test_a_failing_command_is_a_result_and_no_error(agent):
    result = agent.bash("echo out; echo err >&2; exit 3")
    assert not result.is_error
    assert result.data == {"blocked": False, "exit_code": 3, "stdout": "out\n", "stderr": "err\n"}
    assert result.text == "out\n[stderr]\nerr\n[exit code 3]"
    assert agent.bash("true").text == "(no output)"


def test_cwd_is_where_the_command_runs_and_is_judged(agent, scratch):
    scratch.write("sub/.env", "KEY=1")
    (scratch / "sub/notes").symlink_to(".env")
    assert agent.bash("pwd", cwd="sub").text == f"{scratch / 'sub'}\n"
    assert agent.bash("echo x > notes", cwd="sub").data["blocked"]
    assert "is not a folder" in agent.bash("pwd", cwd="missing").data["error"]


def test_a_background_child_holds_nothing_up_and_lives_on(agent, scratch):
    result = agent.bash(
        "(until [ -e go ]; do sleep 0.02; done; echo late; touch wrote; exec sleep 60) & echo $! > pid; echo started"
    )
    child = read_pid(scratch / "pid")
    try:
        assert result.text == "started\n"
        scratch.write("go")
        wait_until((scratch / "wrote").exists)
    finally:
        os.kill(child, signal.SIGKILL)


def test_a_command_that_ignores_sigterm_is_still_ended(agent, scratch):
    result = agent.bash("trap '' TERM; sleep 60 & echo $! > pid; wait", timeout=0.5)
    assert "timed out after 0.5s" in result.data["error"]
    wait_until(lambda: not is_alive(read_pid(scratch / "pid")), 5)


def test_long_output_keeps_head_and_tail_and_says_what_was_cut(agent):
    result = agent.bash("seq 1 500000")
    head, rest = result.text.split("[... ")
    cut, tail = rest.split(" bytes of output cut here ...]\n")
    assert head.startswith("1\n2\n")
    assert tail.endswith("499999\n500000\n")
    assert len(head) + int(cut.replace(",", "")) + len(tail) == sum(len(str(n)) + 1 for n in range(1, 500001))
    assert result.data["truncated"]


def test_bad_arguments_run_nothing(agent, scratch):
    assert "positive" in agent.bash("touch ran", timeout=-1).text
    assert "must be a number" in agent.bash("touch ran", timeout="soon").text
    assert "NUL" in agent.bash("touch ran\0").text
    assert "the limit is 128,000" in agent.bash("touch ran #" + "x" * 200_000).text
    assert not (scratch / "ran").exists()


def test_the_environment_cannot_change_what_was_judged(scratch):
    profile = scratch.write("profile.sh", "echo greeting")
    (scratch.temp / "sub").mkdir()
    agent = Agent(scratch, BASH_ENV=str(profile), CDPATH=str(scratch.temp))
    assert agent.bash("cd sub 2>/dev/null; pwd").text == f"{scratch.root}\n"
