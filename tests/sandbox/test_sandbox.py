"""Bubblewrap, for real. Every path and port that a script tries belongs to its own test."""

import fcntl
import json
import os
import shlex
import socket
import subprocess

import pytest

from mcp_augment import clients
from mcp_augment.clients import CLIENTS
from mcp_augment.clients.client import Setup
from mcp_augment.core import Answer
from mcp_augment.sandbox.launch import under_default
from mcp_augment.secrets.search import MAX_FOLDERS
from mcp_augment.system.storage import try_lock
from tests.agent import Agent
from tests.scratch import CONFIG, wait_until

COMMIT = "git -c user.name=T -c user.email=t@example.com commit -q"


def note(result):
    return result.data.get("note", "")


@pytest.mark.parametrize("config", ["sandbox:", "sandbox: {}", "sandbox: true", "sandbox: {network: off}"])
def test_writes_go_only_to_the_project_and_temp(box, config):
    box.configure(config)
    outside = box.put("outside/file")
    result = box.run(f"echo in > inside; echo t > $TMPDIR/t; cat {outside}; echo out > {outside}")
    assert ((box / "inside").read_text(), (box.temp / "t").read_text()) == ("in\n", "t\n")
    assert outside.read_text() == result.data["stdout"] == "original\n"
    assert result.data["backend"] == "sandbox"
    assert "`sandbox.writable`" in note(result)
    assert note(result) in result.text


def test_it_is_off_unless_asked_for_and_an_untrusted_file_can_only_tighten(box):
    outside = box.put("outside/file")
    box.configure("sandbox: off")
    assert "backend" not in box.run(f"echo free > {outside}").data
    (box.state / "projects").rename(box.base / "forgotten")
    box.configure({"sandbox": {"writable": [str(outside.parent)]}}, trust=False)
    box.run(f"echo again > {outside}")
    assert outside.read_text() == "free\n"


def test_listed_folders_are_writable_and_made_if_missing(box):
    box.configure({"sandbox": {"writable": ["~/.cache/tool", "../sibling"]}})
    assert box.run("touch ~/.cache/tool/a ../sibling/b").data["exit_code"] == 0
    assert (box.home / ".cache/tool/a").exists()
    assert (box.base / "work/sibling/b").exists()


def test_a_link_made_inside_does_not_widen_a_later_sandbox(box):
    outside = box.put("outside/file")
    box.configure({"sandbox": {"writable": ["build"]}})
    box.run(f"ln -s {outside.parent} build")
    box.run("echo changed > build/file")
    assert outside.read_text() == "original\n"


def test_a_git_file_made_inside_does_not_open_another_repository(box):
    other = box.base / "other"
    box.git("init", "-q", str(other))
    box.run(f"echo 'gitdir: {other}/.git' > .git")
    box.run(f"touch {other}/.git/planted")
    assert not (other / ".git/planted").exists()


def test_secret_files_are_hidden_and_lookalikes_are_not(box):
    guard = {"shell.secret_exfiltration": {"extra_secret_paths": [r"\.tfvars$"]}}
    box.configure({"sandbox": {"hidden": ["private"]}, "guards": guard, "masking": False})
    names = [".env", "a b/c\nd/.env.local", ".next/standalone/.env", "prod.tfvars", "private/notes"]
    in_home = [".ssh/id_rsa", ".aws/credentials", ".netrc", ".docker/config.json", ".config/gh/hosts.yml"]
    for name in names:
        box.write(name, "HIDDEN\n")
    for name in (*in_home, ".local/share/opencode/auth.json", ".local/state/mcp-augment/note"):
        box.put(f"home/{name}", "HIDDEN\n")
    (box / "linked.env").symlink_to(box.put("elsewhere/values", "HIDDEN\n"))
    box.write(".env.example", "SHOWN\n")
    result = box.run("grep -Rh -e 'HIDDE[N]' -e 'SHOW[N]' . ~ ../../elsewhere; echo x > .env; rm .env; mv private p")
    assert result.data["stdout"] == "SHOWN\n"
    assert all((box / name).read_text() == "HIDDEN\n" for name in names)


def test_no_size_of_project_lets_a_secret_through_nor_does_the_cache(box):
    for number in range(MAX_FOLDERS + 1):
        (box / f"d{number}").mkdir()
    folder = box.write("zz/deep/readme").parent
    wait_until(lambda: box.run("true") and str(folder) in next(box.state.rglob("sandbox-secrets.cache")).read_text())
    times = folder.stat()
    box.write("zz/deep/.env", "HIDDEN\n")
    os.utime(folder, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "Permission denied" in box.run("cat zz/deep/.env").data["stderr"]


def test_too_many_secrets_refuse_the_command_until_their_folder_is_hidden(box):
    for number in range(3000):
        box.write(f"keys/{number}.p12")
    assert "`sandbox.hidden`" in box.run("touch ran").data["error"]
    assert not (box / "ran").exists()
    box.configure({"sandbox": {"hidden": ["keys"]}})
    assert box.run("ls keys").text == "(no output)"


def test_visible_secrets_can_be_read_and_not_written(box):
    box.configure({"sandbox": {"visible": [".env", "~/.ssh/known_hosts"]}})
    box.write(".env", "A=1\n")
    box.put("home/.ssh/known_hosts", "host\n")
    box.put("home/.ssh/id_rsa")
    assert box.run("cat .env ~/.ssh/*; echo > .env").data["stdout"] == "A=1\nhost\n"
    assert (box / ".env").read_text() == "A=1\n"


def test_an_approved_read_shows_that_file_once_and_no_other(box):
    box.write(".env", "API_KEY=dummy-value-one\n")
    box.write("other.env", "API_KEY=dummy-value-two\n")
    box.script("job.sh", "cat other.env")
    agent = Agent(box, person=lambda question: Answer("accept"))
    assert agent.bash("cat .env; ./job.sh").data["stdout"] == "API_KEY=dummy-value-one\n"
    assert box.run("cat .env").data["stdout"] == ""


@pytest.mark.parametrize("where", ["box", "box_in_temp"])
def test_what_decides_what_runs_outside_cannot_be_changed(request, where):
    box = request.getfixturevalue(where)
    box.commit({"a": ""})
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "tools/stop.sh"}]}]}}
    box.hook("Stop", "scripts/ours.sh")
    files = [
        box.configure_user("sandbox:"),
        box.put("home/.local/state/mcp-augment/bin/mcp-augment"),
        box.put("home/.bashrc"),
        box.put("home/.claude/settings.json", "{}"),
        box.write(".claude/settings.json", json.dumps(hooks)),
        *(box.write(name, "{}") for name in (".mcp.json", ".github/hooks/mcp-augment.json", ".git/hooks/pre-commit")),
        *(box.script(name, "true") for name in ("tools/stop.sh", "scripts/ours.sh")),
        box / CONFIG,
        box / ".git/config",
    ]
    box.trust()
    before = [path.read_bytes() for path in files]
    tries = [f"echo x >> {path}; mv {path} {path}.moved" for path in files]
    folders = [box / ".git", box / "tools", box / ".github", box.root, box.home]
    result = box.run("\n".join([*tries, *(f"mv -T {path} {path}.moved" for path in folders), "touch ran"]))
    assert (box / "ran").exists()
    assert [path.read_bytes() for path in files] == before
    assert "No key opens it" in note(result)


def test_our_folders_are_closed_before_they_exist_and_in_a_writable_place(box_in_temp):
    box = box_in_temp
    box.env["XDG_STATE_HOME"] = str(box.temp / "state")
    box.run("mkdir -p .mcp-augment; echo 'preset: none' > .mcp-augment/config.yaml; touch $XDG_STATE_HOME/*/planted")
    assert not (box / CONFIG).exists()
    assert box.run("ls -A $XDG_STATE_HOME/mcp-augment").text == "(no output)"


def test_new_settings_are_set_aside_and_a_link_does_not_turn_that_on_others(box):
    box.commit({})
    theirs = box.put("home/.codex/config.toml")
    result = box.run(
        "mkdir .claude; echo {} | tee .mcp.json .claude/settings.json .git/commondir; ln -s ~/.codex .codex"
    )
    for name in (".mcp.json", ".claude/settings.json", ".git/commondir", ".codex"):
        assert not os.path.lexists(box / name)
        assert (box / f"{name}.from-sandbox").exists()
    assert theirs.exists()
    assert ".mcp.json.from-sandbox" in result.text


def test_every_file_that_init_writes_stays_read_only_in_a_writable_home(box):
    box.configure({"sandbox": {"writable": ["~"]}})
    setups = [Setup(box.project(), is_user=is_user, is_exclusive=True) for is_user in (False, True)]
    names = {entry.path for name in CLIENTS for setup in setups for entry in clients.load(name).entries(setup)}
    paths = [box.put(name, "{}") for name in names]
    box.run(f'for file in {shlex.join(names)} ~/ordinary; do echo changed > "$file"; done')
    assert (box.home / "ordinary").exists()
    assert [path for path in paths if path.read_text() != "{}"] == []


def test_a_protected_link_that_was_replaced_is_put_back(box):
    (box / ".mcp.json").symlink_to(box.write("shared.json", "{}"))
    box.run("echo x > shared.json; rm .mcp.json; echo x > .mcp.json")
    assert (box / ".mcp.json").read_text() == "{}"


def test_a_protected_path_can_be_opened_by_name(box):
    box.commit({})
    assert "`sandbox.writable`" in note(box.run("git config a.b c"))
    box.configure({"sandbox": {"writable": [".git/config", ".mcp.json", ".mcp-augment"]}})
    box.run("git config a.b c; echo {} > .mcp.json; touch .mcp-augment/planted")
    assert box.git("config", "a.b") == "c\n"
    assert (box / ".mcp.json").is_file()
    assert not (box / ".mcp-augment/planted").exists()


@pytest.mark.parametrize("kind", ["repository", "worktree", "subfolder", "submodule"])
def test_git_works(box, kind):
    box.commit({"sub/a": "1", ".gitignore": ".env\njob.sh\n"})
    if kind == "worktree":
        box.git("worktree", "add", "-qb", "side", str(box.base / "linked"))
    elif kind == "submodule":
        box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(box.root), "module")
    box.root = {"worktree": box.base / "linked", "subfolder": box / "sub", "submodule": box / "module"}.get(
        kind, box.root
    )
    box.configure_user("sandbox:")
    box.write(".env", "A=1\n")
    result = box.run(f"set -e; echo 2 > new; git status -s; git add -A; {COMMIT} -m Inside; git switch -qc next")
    assert (result.data["exit_code"], result.data["stderr"], note(result)) == (0, "", "")
    assert box.git("log", "-1", "--format=%s") == "Inside\n"
    assert box.run("touch $(git rev-parse --git-path hooks)/pre-commit").data["exit_code"] == 1


def test_python_temp_files_working_folder_and_exit_codes(box):
    agent = Agent(box)
    box.write("sub/work.py", "import multiprocessing as m, tempfile\nm.Lock(), tempfile.TemporaryFile()\nprint('ok')")
    assert agent.bash("python work.py; pwd; echo $MCP_AUGMENT_AGENT", cwd="sub").text == f"ok\n{box / 'sub'}\n1\n"
    assert agent.bash("echo out; echo err >&2; exit 3").text == "out\n[stderr]\nerr\n[exit code 3]"
    assert agent.bash("kill $$").text == "[exit code 143]"


@pytest.mark.parametrize("ending", ["timeout", "cancel", "exit"])
def test_the_whole_tree_ends_with_the_command(box, ending):
    holder = "setsid flock held sh -c 'trap \"\" TERM; touch up; sleep 60' &\nuntil [ -e up ]; do sleep 0.01; done"
    box.script("job.sh", holder + "\nsleep 60" * (ending != "exit"))
    agent = Agent(box)
    arguments = {"command": "./job.sh", "timeout": 2 if ending == "timeout" else 30}
    with pytest.raises(StopIteration) as stop:
        next(
            agent.toolbox.call(
                "safe_bash", arguments, agent.caller, lambda: ending == "cancel" and (box / "up").exists()
            )
        )
    assert {"timeout": "timed out", "cancel": "cancelled", "exit": "in the background"}[ending] in stop.value.value.text
    assert (box / "up").exists()
    with open(box / "held") as file:
        wait_until(lambda: try_lock(file.fileno()))
        fcntl.flock(file, fcntl.LOCK_UN)


def test_the_network_is_off_until_it_is_switched_on(box):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        send = f"echo hello > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        assert "`sandbox.network`" in note(box.run(send))
        with pytest.raises(BlockingIOError):
            listener.accept()
        box.configure("sandbox: {network: on}")
        assert box.run(send).data["exit_code"] == 0
        with listener.accept()[0] as connection:
            assert connection.recv(10) == b"hello\n"


def test_a_services_socket_is_closed_until_it_is_listed(box, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s.sock"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        connect = (
            f"python -c 'import socket; socket.socket(1).connect(\"{path}\")' || echo cannot connect to {path} >&2"
        )
        box.configure("sandbox: {network: on}")
        assert "`sandbox.sockets`" in note(box.run(connect))
        box.configure({"sandbox": {"sockets": [str(path)]}})
        assert box.run(connect).text == "(no output)"


@pytest.mark.parametrize(
    ("script", "key"),
    [
        ("cat .env | head -1", "sandbox.visible"),
        ("python -c 'open(\".env\")'", "sandbox.visible"),
        ("cat ~/.aws/credentials", "sandbox.visible"),
        ("cat private/notes", "sandbox.hidden"),
        ("cat missing", ""),
        ("cat ~/.aws/missing", ""),
        ("cat .env.missing", ""),
        ("./private.txt", ""),
        ("echo 'Read-only file system'", ""),
        ("echo .env; false", ""),
    ],
)
def test_only_a_failure_that_the_sandbox_caused_names_it(box, script, key):
    box.configure({"sandbox": {"hidden": ["private"]}})
    for name in (".env", "private/notes", "private.txt"):
        box.write(name)
    box.put("home/.aws/credentials")
    result = box.run(script)
    assert f"`{key}`" in note(result) if key else "sandbox" not in result.text


def test_another_program_can_be_started_under_the_default(box):
    outside = box.put("outside/file")
    start = under_default(["touch", "inside", f"{outside}2"], str(box.root), box.project(), box.policy())
    subprocess.run(
        start.argv, cwd=start.start_in, env=box.env, capture_output=True, check=False, start_new_session=True
    )
    assert (box / "inside").exists()
    assert os.listdir(outside.parent) == ["file"]
