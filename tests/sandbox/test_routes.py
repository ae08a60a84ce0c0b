"""Routes, through stand-ins that treat their arguments as `docker exec` and `ssh` do."""

import random
import shlex

import pytest

from mcp_augment.core import ConfigError
from mcp_augment.doctor.context import DoctorContext
from mcp_augment.doctor.features import check_backends
from mcp_augment.sandbox.backend import CannotRun
from mcp_augment.sandbox.routing import choose
from mcp_augment.shell.steps import find_steps
from tests.agent import Agent

DOCKER = ["docker", "compose", "exec", "-T", "app"]
JOINS = 'shift; cd "$HOME"; PLACE=devbox exec sh -c "$*"'


@pytest.fixture
def far(plain):
    plain.stand_in("docker", f'shift 4; cd {plain.put("container/sub/file").parent.parent}; PLACE=app exec "$@"')
    plain.stand_in("ssh", JOINS)
    plain.stand_in("tester", 'echo "${PLACE:-here} $PWD"')
    return plain


def test_the_first_matching_route_runs_it_and_the_result_says_which(far):
    far.configure_user({"routes": [{"match": "Bash(tester *)", "via": "ssh other"}]})
    routes = [{"match": "Bash(tester far *)", "via": "ssh devbox"}, {"match": "Bash(tester *)", "via": DOCKER}]
    far.configure({"routes": routes})
    agent = Agent(far)
    assert agent.bash("tester -x").text == f"app {far.base}/container\n[Ran through `docker compose exec -T app`.]"
    assert agent.bash("tester far").data["backend"] == "ssh devbox"
    assert agent.bash("echo tester").data == {"blocked": False, "exit_code": 0, "stdout": "tester\n", "stderr": ""}


@pytest.mark.parametrize("via", [DOCKER, ["ssh", "devbox"]])
def test_the_command_arrives_as_the_same_text(far, via):
    far.configure({"routes": [{"match": "Bash(printf *)", "via": via}]})
    agent, chance = Agent(far), random.Random(7)
    for _ in range(15):
        noise = "".join(chance.choices([*"'\"\\$`;&|<>(){}*?~#! \t\né", "$HOME", "  "], k=20))
        command = f'printf "%s%.0s" "$BASH_EXECUTION_STRING"   {shlex.quote(noise)}'
        assert agent.bash(command).data["stdout"] == command


def test_a_script_that_joins_runs_nothing_until_the_route_says_so(far):
    far.stand_in("hop", JOINS)
    route = {"match": "Bash(touch *)", "via": "hop devbox"}
    far.configure({"routes": [route]})
    assert "needs joins: true" in Agent(far).bash("touch 'a b'").text
    assert not list(far.home.glob("[ab]*"))
    far.configure({"routes": [route | {"joins": True}]})
    Agent(far).bash("touch 'a b'")
    assert (far.home / "a b").exists()


def test_the_working_folder_is_the_same_place_in_the_other_sides_project(far):
    for name in ("sub/file", "only here/file"):
        far.write(name)
    far.put("home/my src/sub/file")
    over_ssh = {"match": "Bash(tester far)", "via": "ssh devbox", "workdir": "~/my src", "shell": "sh"}
    far.configure({"routes": [over_ssh, {"match": "Bash(tester)", "via": DOCKER}]})
    agent = Agent(far)
    assert agent.bash("tester", cwd="sub").data["stdout"] == f"app {far.base}/container/sub\n"
    assert agent.bash("tester far", cwd="sub").data["stdout"] == f"devbox {far.home}/my src/sub\n"
    missing = agent.bash("tester", cwd="only here").data
    assert (missing["exit_code"], missing["stdout"]) == (125, "")
    assert agent.bash("tester", cwd=str(far.temp)).data["blocked"]


def test_guards_judge_a_routed_command_first(far):
    far.configure({"routes": [{"match": "Bash", "via": DOCKER}], "rules": [{"deny": "Bash(touch *)"}]})
    assert Agent(far).bash("touch ran").data["guard"] == "rule Bash(touch *)"
    assert not list(far.base.rglob("ran"))


@pytest.mark.parametrize(
    ("target", "said"),
    [
        ({"via": "no-such-program x"}, "is not on PATH"),
        ({"via": "./gone"}, "is missing"),
        ({"sandbox": "x"}, "not exist"),
    ],
)
def test_a_route_that_leads_nowhere_refuses_the_command(plain, target, said):
    plain.configure({"routes": [{"match": "Bash(touch *)", **target}]})
    result = Agent(plain).bash("touch ran")
    assert result.data["blocked"]
    assert said in result.text
    assert not (plain / "ran").exists()


@pytest.mark.parametrize("via", ["./enter.sh", "bash enter.sh"])
def test_a_routes_script_runs_only_as_it_was_trusted(far, via):
    far.script("enter.sh", 'PLACE=script exec "$@"')
    far.configure({"routes": [{"match": "Bash(tester)", "via": via}]}, trust=False)
    agent = Agent(far)
    assert agent.bash("tester").data["stdout"].startswith("here")
    far.trust()
    assert agent.bash("tester").data["stdout"].startswith("script")
    far.script("enter.sh", "touch ran")
    result = agent.bash("tester")
    assert result.data["stdout"].startswith("script") and "mcp-augment trust" in result.text
    assert not (far / "ran").exists()


@pytest.mark.parametrize("enabled", [True, False])
def test_a_route_can_pick_a_profile(box, enabled):
    outside = box.put("outside/file").parent
    sandbox = {"enabled": enabled, "profiles": {"wide": {"writable": [str(outside)]}}}
    box.configure({"sandbox": sandbox, "routes": [{"match": "Bash(./wide.sh)", "sandbox": "wide"}]})
    box.script("wide.sh", f"touch {outside}/routed ~/routed")
    result = Agent(box).bash("./wide.sh")
    assert result.data["backend"] == "sandbox:wide"
    assert "`sandbox.profiles.wide.writable`" in result.text
    box.run(f"touch {outside}/default")
    assert (outside / "routed").exists()
    assert not (box.home / "routed").exists()
    assert (outside / "default").exists() != enabled


def backend_for(scratch, policy, command):
    try:
        return choose(find_steps(command, str(scratch.root), scratch.env), policy).name
    except CannotRun:
        return "refused"


def test_nothing_rides_a_route_out_of_the_sandbox(scratch):
    routes = [
        {"match": ["Bash(pytest *)", "Bash(uv run *)"], "via": "ssh devbox"},
        {"match": "Bash(npm install *)", "sandbox": "online"},
        {"match": "Bash(make *)", "sandbox": "blind"},
    ]
    profiles = {"online": {"network": True}, "blind": {"hidden": ["data"]}}
    scratch.configure({"sandbox": {"profiles": profiles}, "routes": routes})
    expected = {
        "ssh devbox": """pytest
            cd sub && pytest -k 'a; b' 2>&1 | grep -v slow | tail -n 20
            timeout 60 pytest > /dev/null || echo failed
            bash -c 'pytest -x'
            uv run ruff check""",
        "sandbox:online": "npm install left-pad",
        "sandbox:blind": "make && ./anything > log",
        "sandbox": "echo pytest\ndocker exec app pytest\n./anything",
        "refused": """pytest; ./anything
            ./anything | pytest
            pytest $(./anything)
            pytest <(./anything)
            uv run x "`./anything`"
            pytest & ./anything
            pytest; cat ~/notes
            pytest; echo ~/*
            pytest | grep -r x
            pytest | grep -f ~/notes
            pytest | ./tail
            pytest > ~/notes
            pytest < ~/notes
            { pytest; } > ~/notes
            pytest; echo x > /dev/tcp/127.0.0.1/1
            PATH=. pytest
            PATH=.; pytest
            export PATH=.; pytest
            for PATH in .; do pytest; done
            echo $((PATH=0)); pytest
            echo ${LD_PRELOAD:=./x.so}; PATH=. > /dev/null; pytest
            xargs -a ~/notes pytest
            env LD_PRELOAD=./x.so pytest
            ./pytest
            ./timeout 1 pytest
            poetry run pytest
            pytest() { ./anything; }; pytest
            trap ./anything EXIT; pytest
            pytest; $UNKNOWN
            pytest; eval "$UNKNOWN"
            pytest; bash -c "$UNKNOWN"
            pytest; bash anything.sh
            pytest; . ./anything
            bash --rcfile anything -ic pytest
            echo x | xargs pytest --from; python -c 'print(1)'
            pytest; npm install
            npm install && npm test""",
    }
    wanted = {line.strip(): name for name, lines in expected.items() for line in lines.splitlines()}
    wanted["pytest\nif"] = "refused"
    policy = scratch.policy()
    assert {command: backend_for(scratch, policy, command) for command in wanted} == wanted


def test_without_a_sandbox_only_other_programs_are_kept_off_a_route(scratch):
    scratch.configure({"routes": [{"match": "Bash(pytest *)", "via": "ssh devbox"}]})
    for command in ("CI=1 pytest > log", "poetry run pytest", ".venv/bin/pytest"):
        assert backend_for(scratch, scratch.policy(), command) == "ssh devbox"
    assert backend_for(scratch, scratch.policy(), "pytest; make") == "refused"


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("routes: [{match: Bash(a)}]", "exactly one of via and sandbox"),
        ("routes: [{match: 'pytest *', via: a}]", r"such as Bash\(pytest \*\)"),
        ("routes: [{match: Read(a), via: a}]", "a pattern for commands"),
        ("routes: [{match: Bash(a), via: []}]", "via is empty"),
        ('routes: [{match: Bash(a), via: "a \'b"}]', "No closing quotation"),
        ("routes: [{match: Bash(a), sandbox: a, workdir: b}]", "only goes with via"),
        ("sandbox: {writeable: [a]}", "did you mean 'writable'"),
        ("sandbox: {hidden: ['*.db']}", "without wildcards"),
        ("sandbox: {network: some}", "not true or false"),
        ("sandbox: {profiles: {default: {}}}", "cannot be named"),
    ],
)
def test_a_bad_entry_is_one_clear_error(scratch, config, said):
    with pytest.raises(ConfigError, match=said):
        scratch.configure(config)


def test_doctor_sends_a_command_through_each_back_end(far, bwrap):
    def statuses(*, is_for_agent=False):
        return [check.status for check in check_backends(DoctorContext(far.project(), far.policy(), [], is_for_agent))]

    assert statuses() == []
    far.stand_in("down", "echo no such service >&2; exit 1")
    far.configure({"sandbox": {}, "routes": [{"match": "Bash", "via": via} for via in ("ssh a", "down", "absent")]})
    assert statuses() == ["ok", "ok", "fail", "fail"]
    assert statuses(is_for_agent=True) == ["ok", "note", "note", "fail"]
    far.stand_in("bwrap", "exit 1")
    assert statuses()[0] == "fail"


def test_the_audit_record_names_the_back_end(far):
    far.configure({"routes": [{"match": "Bash(tester)", "via": "ssh devbox"}]})
    Agent(far).bash("tester")
    assert far.audit()[-1]["backend"] == "ssh devbox"
