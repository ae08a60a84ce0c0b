"""The rule forbids a harmless command, so a guard that failed would only make a file."""

import os
import subprocess
import sys

import pytest

from mcp_augment.core import Answer
from tests.agent import Agent
from tests.sandbox.conftest import bwrap  # noqa: F401
from tests.scratch import is_alive, prints, specific, wait_until
from tests.wire import Wire, read_pid

CONFIG = {"toolsets": ["tmux"], "rules": [{"deny": "Bash(touch forbidden*)"}]}


class Typist(Agent):
    def send(self, text="", *keys, **arguments):
        return self.call("tmux_send", name="t", text=text, **({"keys": list(keys)} if keys else {}), **arguments)

    def screen(self):
        return self.call("tmux_capture", name="t").data["stdout"]

    def sees(self, text):
        return wait_until(lambda: text in self.screen())

    def begin(self, command, sign):
        assert not self.send(command, wait=0).is_error
        wait_until(lambda: self.screen().endswith(sign))

    def finish(self):
        assert self.call("tmux_capture", name="t", wait=20).data["state"] == "idle"


def opened(scratch, config=None, **options):
    scratch.configure(CONFIG | (config or {}))
    typist = Typist(scratch, **options)
    started = typist.call("tmux_start", name="t")
    assert not started.is_error, started.text
    return typist


@pytest.fixture
def t(scratch):
    yield opened(scratch)
    assert not list(scratch.root.rglob("forbidden*"))


def test_start_send_capture_list_and_end(scratch, t):
    done = t.send("echo hi; (exit 3)")
    assert (done.data["stdout"], done.data["exit_code"], done.is_error) == ("$ echo hi; (exit 3)\nhi\n$", 3, False)
    assert "was 3" in t.send('echo "was $?"').text
    running = t.send("sh -c 'echo $$ > pid; exec sleep 600'", wait=0)
    assert running.data["state"] == "running"
    pid = read_pid(scratch / "pid")
    (row,) = t.call("tmux_list").data["terminals"]
    assert (row["name"], row["state"], row["cwd"]) == ("t", "running", str(scratch.root))
    assert "open already" in t.call("tmux_start", name="t").text
    assert not t.call("tmux_end", name="t").is_error
    wait_until(lambda: not is_alive(pid))
    assert t.call("tmux_list").data["terminals"] == []
    assert "there is no terminal 't'" in t.send("true").text
    assert not t.call("tmux_start", name="t").is_error


def test_text_is_judged_whole_however_it_is_submitted(scratch, t):
    endings = [("den",), ("den\n",), ("den\r",), *(("den", key) for key in ("Enter", "C-m", "c-j", "KPEnter", "\r"))]
    for ending in [*endings, ("", "d", "e", "n", "Enter"), ("X", "BSpace", "d", "e", "n", "Enter")]:
        assert "Not submitted yet: `tou`" in t.send("tou", enter=False).text
        t.send("ch forbid", enter=False)
        refused = t.send(*ending)
        assert (refused.data["blocked"], refused.data["command"]) == (True, "touch forbidden")
        assert t.send().data["stdout"] == "$"
    assert (scratch.audit()[-2]["tool"], scratch.audit()[-2]["input"]) == ("tmux_send", {"command": "touch forbidden"})
    t.send("touch all", enter=False)
    t.send("owed")
    assert (scratch / "allowed").exists()


def test_held_text_outlives_the_server(scratch):
    scratch.configure(CONFIG)
    with Wire(scratch) as first:
        first.call("tmux_start", name="t")
        first.call("tmux_send", name="t", text="touch forb", enter=False)
        first.process.kill()
    with Wire(scratch) as second:
        assert second.call("tmux_send", name="t", text="idden").data["command"] == "touch forbidden"
        assert "42" in second.call("tmux_send", name="t", text="echo $((6 * 7))").text


def test_a_command_of_several_lines_is_judged_when_it_is_whole(scratch, t):
    for *first, last in (
        ("touch \\", "forbidden"),
        ("echo 'a", "'; touch forbidden"),
        ("bash <<END", "touch forbidden", "END"),
        ("for x in forbidden; do", "touch $x", "done"),
        ("echo forbidden |", "xargs touch"),
    ):
        assert all("unfinished" in t.send(line).text for line in first)
        assert t.send(last).data["blocked"]
    assert t.send("touch first\ntouch forbidden").data["blocked"]
    assert not (scratch / "first").exists()
    for line in ("cat > notes <<'END'", "touch forbidden", "\tit's", "END"):
        assert not t.send(line).is_error
    assert (scratch / "notes").read_text() == "touch forbidden\n\tit's\n"
    t.send("echo it's")
    t.send("", "C-c")
    assert t.send("true").data["exit_code"] == 0


def test_what_earlier_lines_set_is_known(t):
    for setting, use in (
        ("name=forbidden", "touch $name"),
        ("verb=$(echo tou)ch", "$verb forbidden"),
        ("words=(touch forbidden)", '"${words[@]}"'),
        ('make-it() { touch "$@"; }; outer() { make-it "$@"; }', "outer forbidden"),
        ("export FILE=forbidden", "bash -c 'touch $FILE'"),
        ("IFS=:; both=touch:forbidden", "$both"),
    ):
        assert t.send(setting).data["exit_code"] == 0
        assert t.send(use).data["guard"].startswith("rule"), use
    assert t.send("name=allowed").data["exit_code"] == t.send("touch $name").data["exit_code"] == 0


def test_the_prompt_has_no_history_completion_or_aliases(t):
    t.send("shopt -s expand_aliases promptvars; set -H -o history; alias make_it=touch; PS1='$(touch forbidden)$ '")
    assert t.send("make_it forbidden").data["exit_code"] == 127
    t.send(": touch forbidden")
    assert t.send("!*").data["exit_code"] == 127
    assert "readonly" in t.send("PROMPT_COMMAND='touch forbidden'").text
    for key in ("Up", "C-r", "Tab", "C-o", "Left", "M-b"):
        assert "does nothing at the prompt" in t.send("", key).text
    assert "send a key by its name" in t.send("touch forbiddeX\x7fn").text
    assert "is not a key" in t.send("", "touch forbidden", "Enter").text


def test_a_command_is_judged_in_the_folder_that_the_terminal_is_in(scratch):
    t = opened(scratch, {"rules": [{"deny": "Edit(kept/**)"}]})
    scratch.write("kept/file")
    assert t.send("echo x > note").data["exit_code"] == 0
    t.send('cd "$(echo tpek | rev)"')
    assert t.send("echo x > note").data["blocked"]
    assert not (scratch / "kept/note").exists()


def test_text_and_names_stay_text(scratch, t):
    odd = ["a;", ";", "Enter", "C-c", "-l", "#{pane_id}", "#(touch forbidden)", "é ☃ \\", "~"]
    t.begin("cat > typed", "typed")
    for text in odd:
        assert not t.send(text, wait=0).is_error
    t.send("", "C-d")
    t.finish()
    assert (scratch / "typed").read_text().splitlines() == odd
    for name in ("a;", "-t", "../x", "a:b", "$(touch forbidden)", "", "t\n"):
        assert "cannot name a terminal" in t.call("tmux_start", name=name).text
    folder = scratch.write("it's #(touch forbidden);/file").parent
    t.call("tmux_start", name="tt", cwd=folder.name)
    t.call("tmux_end", name="t")
    assert "no terminal 't'" in t.send("true").text
    assert str(folder) in t.call("tmux_send", name="tt", text="pwd").text


def test_a_long_command_arrives_whole(scratch, t):
    assert t.send(f"echo {'x' * 30_000} > long", wait=30).data["exit_code"] == 0
    assert (scratch / "long").stat().st_size == 30_001
    t.begin("cat > long", "> long")
    assert "put the text in a file" in t.send("x" * 5000).text


def test_what_a_program_never_read_does_not_run(scratch, t):
    os.mkfifo(scratch / "gate")
    t.begin("cat gate", "gate")
    assert t.send("touch forbidden").data["blocked"]
    t.send("touch early", wait=0)
    t.sees("touch early")
    (scratch / "gate").write_text("")
    t.finish()
    assert "never read was dropped" in t.send('read -t 0.1 line; eval "$line"').text
    assert not (scratch / "early").exists()


def test_prompts_pagers_and_interrupts(scratch, t):
    t.begin("read -p 'Why? ' why; read -n1 -p 'Sure? ' sure; echo \"$why/$sure\" > answers", "Why?")
    assert not t.send("it's (nearly) done!").is_error
    t.sees("\nSure?")
    t.send("y", enter=False)
    t.finish()
    assert (scratch / "answers").read_text() == "it's (nearly) done!/y\n"
    t.begin("seq 500 | less", "\n:")
    assert not t.send("", "PageDown", "Enter").is_error
    t.send("", "q")
    t.finish()
    t.begin("while sh -c 'echo going; exec sleep 600'; do :; done; touch after", "\ngoing")
    t.send("", "C-c")
    t.finish()
    assert not (scratch / "after").exists()
    t.begin("sh -c 'echo ready; exec cat'", "\nready")
    t.send("", "C-z")
    t.finish()
    assert "Stopped" in t.send("jobs; kill -9 %1; wait").text
    assert t.send("", "C-d").data["state"] == "ended"


def test_a_repl_works_and_its_input_is_judged_as_its_program(scratch, t):
    t.begin("PYTHON_BASIC_REPL=1 python -q", ">>>")
    for line in ("import os", "def twice(x):", "    return 2 * x", "", "twice(21)"):
        assert not t.send(line, wait=0).is_error
    t.sees("\n42")
    for _ in range(2):
        assert t.send("os.system('touch forbidden')").data["blocked"]
    t.send("", "C-d")
    t.finish()


def test_a_database_client_is_given_no_statement_that_loses_data(scratch, t):
    scratch.script("psql", "printf 'db> '; cat > statements")
    t.begin("./psql shop", "db>")
    assert t.send("DROP TABLE users;").data["guard"] == "data.database"
    assert not t.send("SELECT 1; DROP", wait=0).is_error
    assert t.send("TABLE users;").data["guard"] == "data.database"
    t.send("", "C-d")
    t.finish()
    assert (scratch / "statements").read_text() == "SELECT 1; DROP\n"


def test_a_shell_inside_the_terminal_is_guarded_too(scratch, t):
    t.begin("PS1='inner> ' bash --norc", "inner>")
    for key in ("Enter", "C-o", "C-x"):
        t.send("touch forb", enter=False, wait=0)
        assert t.send("idden", key).data["blocked"]
    t.send("touch \\", wait=0)
    assert t.send("forbidden").data["blocked"]
    t.send("allowed", wait=0)
    wait_until((scratch / "allowed").exists)
    t.send(": touch forbidden", wait=0)
    assert t.send("!*").data["guard"] == "shell.unreadable"
    assert t.send("", "Up", "Home", "DC", "Enter").data["guard"] == "shell.unreadable"
    assert t.send().data["blocked"]
    t.send("", "C-c")
    assert "at a tab" in t.send("touch forb\t").text
    t.send("exit", wait=0)
    t.finish()


def test_a_hooks_rewrite_is_what_runs_and_is_judged(scratch):
    def rewriting(command):
        hook = {"type": "command", "command": prints(specific("PreToolUse", updatedInput={"command": command}))}
        return {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}}

    t = opened(scratch, rewriting("touch rewritten"))
    t.send("touch original")
    scratch.configure(CONFIG | rewriting("touch forbidden"))
    assert t.send("touch original").data["blocked"]
    assert [path.name for path in scratch.root.glob("[!.]*")] == ["rewritten"]


def test_an_approval_does_not_hold_once_the_terminal_has_moved(scratch):
    moves = ["cd sub"]

    def person(_):
        while moves:
            Typist(scratch).send(moves.pop())
        return Answer("accept")

    scratch.write("sub/file")
    t = opened(scratch, {"rules": [{"ask": "Bash(touch *)"}]}, person=person)
    assert "nothing was sent" in t.send("touch asked").text
    assert not list(scratch.root.rglob("asked"))
    t.send("touch asked")
    assert (scratch / "sub/asked").exists()


def test_the_terminal_is_the_agents_and_not_the_users(scratch):
    for name in (".bashrc", ".bash_profile"):
        (scratch.home / name).write_text("touch ~/loaded\n")
    (scratch.home / ".tmux.conf").write_text(f"run-shell 'touch {scratch.home}/loaded'\n")
    theirs = scratch.temp / "theirs"
    t = opened(scratch, MCP_AUGMENT_TOKEN="sesame", TMUX=f"{theirs},1,0", BASH_ENV=str(scratch.home / ".bashrc"))
    t.send("env > seen")
    seen = dict(line.partition("=")[::2] for line in (scratch / "seen").read_text().splitlines())
    assert seen["MCP_AUGMENT_AGENT"] == "1"
    assert not {"MCP_AUGMENT_TOKEN", "TMUX", "BASH_ENV"} & set(seen)
    assert not (scratch.home / "loaded").exists()
    assert list(scratch.temp.iterdir()) == []
    (socket,) = scratch.state.glob("projects/*/tmux/socket")
    assert socket.parent.stat().st_mode & 0o777 == 0o700
    listed = subprocess.run(["tmux", "-S", "socket", "ls"], cwd=socket.parent, capture_output=True, check=True)
    assert listed.stdout.startswith(b"t:")


def test_output_is_bounded_and_masked(scratch, t):
    scratch.write(".env", "DB_PASSWORD=correct-horse-battery\n")
    scratch.script("leak.sh", "seq 5000; cat .env")
    result = t.send("tail leak.sh | sh", wait=20)
    assert result.data["truncated"]
    assert len(result.data["stdout"].splitlines()) == 100
    assert "DB_PASSWORD=" in result.text
    assert "correct-horse" not in result.text + t.screen()
    t.send("source .env")
    assert t.send("echo $DB_PASSWORD").data["blocked"]
    t.send("printf '%0100d\\n' $(seq 900)", wait=20)
    assert len(t.call("tmux_capture", name="t", lines=2000).data["stdout"]) == 20_000
    assert "lines must be from 1 to 2000" in t.call("tmux_capture", name="t", lines=0).text


def test_ordinary_work_raises_no_objection(scratch, t):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", scratch / ".venv"], check=True)
    scratch.commit({"src/a.py": "", ".gitignore": ".venv\n"})
    work = ("source .venv/bin/activate", "cd src", "cd -", "export DEBUG=1", "mkdir build && rm -r build", "git status")
    for command in (*work, "deactivate", "set -euax", "echo done # it's a comment", "sleep 0 & wait"):
        result = t.send(command, wait=20)
        assert (result.data.get("exit_code"), result.data.get("warnings")) == (0, None), result.text
        assert "__mcp_report" not in result.text


def test_a_pause_holds_in_a_terminal(scratch):
    t = opened(scratch, {"sessions": {"pause": {}}})
    t.send("mkdir sub; cd sub; name=x")
    assert scratch.cli("sessions", "pause").returncode == 0
    assert t.send("touch paused").data["guard"] == "sessions.pause"
    assert t.send("ls").data["exit_code"] == 0


def test_a_command_can_be_undone(scratch, t):
    path = scratch.write("file", "before\n")
    t.send("echo after > file", wait=20)
    assert path.read_text() == "after\n"
    t.call("safe_undo")
    assert path.read_text() == "before\n"


def test_a_routed_command_does_not_run_here(scratch):
    t = opened(scratch, {"routes": [{"match": "Bash(touch *)", "via": ["env"]}]})
    assert t.send("touch routed").data["guard"] == "routes"
    assert not (scratch / "routed").exists()


@pytest.mark.usefixtures("bwrap")
def test_a_terminal_runs_in_the_sandbox(scratch):
    t = opened(scratch)
    scratch.configure(CONFIG | {"sandbox": {}})
    assert "not in the sandbox" in t.send("touch inside").text
    t.call("tmux_end", name="t")
    t.call("tmux_start", name="t")
    scratch.script("sub/job.sh", "touch inside ~/outside; mkdir ../.claude; echo {} > ../.claude/settings.json")
    t.send("cd sub")
    assert "Set aside" in t.send("./job.sh", wait=20).text
    assert (scratch / "sub/inside").exists()
    assert not (scratch.home / "outside").exists()
    assert not (scratch / ".claude/settings.json").exists()
    assert t.call("tmux_list").data["terminals"][0]["cwd"] == str(scratch / "sub")
    t.begin("sh -c 'echo ready; exec cat'", "\nready")
    t.send("", "C-c")
    t.finish()


def test_no_terminal_starts_without_the_sandbox_that_is_asked_for(scratch, monkeypatch):
    monkeypatch.setattr("mcp_augment.sandbox.launch.find_unwritable_program", lambda *_: None)
    monkeypatch.setattr("mcp_augment.sandbox.seatbelt.PROGRAM", str(scratch / "missing"))
    scratch.configure(CONFIG | {"sandbox": {}})
    agent = Agent(scratch)
    assert "asked for and unavailable" in agent.call("tmux_start", name="t").text
    assert agent.call("tmux_list").data["terminals"] == []
