"""After `init`, each real client's own tools obey the policy. Every call here is harmless if a guard fails.

The driver gives a client none of the scratch project's variables, so its hooks start and use a resident.
"""

import re
import shlex
from pathlib import Path

import pytest

from tests.hooked import RECORDED
from tests.scratch import PROGRAM, Scratch, prints, specific

pytestmark = pytest.mark.parametrize("client", RECORDED)
FORBIDDEN = {"deny": "Bash(touch forbidden)", "reason": "That name is taken."}
SERVER_CALL = {"mcp": "mcp-augment/safe_bash", "input": {"command": "echo $((6 * 7))$GREETING"}}
NOTE_RUNNER = r"""
case $(tr '\0' ' ' <"/proc/$1/cmdline") in
  *mcp_augment.resident.process*) printf resident ;;
  *' serve '*) printf server ;;
  # This waits for a resident that is still starting.
  *) printf alone; mcp-augment resident status >/dev/null ;;
esac
grep -qs 'mcp_augment[.]native' /proc/[0-9]*/cmdline && printf +relay
echo
"""


@pytest.fixture
def scratch(tmp_path):
    scratch = Scratch(tmp_path / "with space", "my project")
    scratch.commit({"sub/notes.txt": "alpha\n"})
    return scratch


def scripted(records):
    """Cline ends each run with a call of its own."""
    return [record for record in records if record["tool"] != "submit_and_exit"]


def init(scratch, client, *options):
    done = scratch.cli("init", "--yes", "--client", client, *options)
    assert done.returncode == 0, done.stdout + done.stderr


def hook(command, matcher="", **fields):
    return {"matcher": matcher, "hooks": [{"command": command, **fields}]}


def note_runner(scratch):
    """A hook that notes which process runs it, and whether there is a relay."""
    script = scratch.base / "note-runner"
    script.write_text(NOTE_RUNNER)
    command = f"sh {shlex.quote(str(script))} $PPID >> {shlex.quote(str(scratch.base / 'runners'))}"
    return hook(command, "Bash|Read|Write|Edit")


def assert_the_resident_answered(scratch, client, count):
    """The first call may come before the resident has started. The server judges the one call to its own tool."""
    _, *runners = (scratch.base / "runners").read_text().split()
    expected = "resident" if client in ("opencode", "kilo") else "resident+relay"
    assert sorted(runners) == [expected] * (count - 2) + ["server"]


def test_own_tools_are_stopped_or_left_alone_and_the_model_is_told(scratch, drive, client):
    # Started in a subfolder, Gemini reads none of the project's settings.
    folder = "" if client == "gemini" else "sub"
    here = scratch / folder
    (here / "secrets.yaml").write_text("KEY=hunter2hunter2\n")
    (here / "notes.txt").write_text("alpha\n")
    (here / "names.txt").write_text("secrets.yaml\n")
    started = 'echo x >>started; echo "export GREETING=hello" >>"$CLAUDE_ENV_FILE"; echo CONTEXT_AT_START'
    hooks = {
        "SessionStart": [hook(started)],
        "PreToolUse": [
            hook(prints({"modifiedInput": {"command": "touch corrected"}}), "Bash", **{"if": "Bash(touch wrong)"}),
            hook(prints(specific("PreToolUse", additionalContext="CONTEXT_BEFORE")), "Write"),
            note_runner(scratch),
        ],
        "PostToolUse": [
            hook(prints(specific("PostToolUse", updatedToolOutput="CLEANED")), "Bash", **{"if": "Bash(seq *)"}),
            hook(prints(specific("PostToolUse", additionalContext="CONTEXT_AFTER")), "Edit"),
        ],
    }
    scratch.configure({"rules": [FORBIDDEN], "hooks": hooks})
    init(scratch, client)
    calls = [
        {"shell": "touch forbidden"},
        {"shell": "touch allowed"},
        {"write": "secrets.yaml", "content": "KEY=overwritten"},
        {"write": "new.txt", "content": "hi"},
        {"read": "secrets.yaml"},
        {"read": "notes.txt"},
        {"edit": "notes.txt", "old": "alpha", "new": "beta"},
        {"shell": "touch wrong"},
        {"shell": "seq 987654 987655"},
        SERVER_CALL,
        # The guards cannot follow this, so only masking stands between the file and the model.
        {"shell": "xargs cat <names.txt"},
    ]
    seen = drive(client, scratch, calls, folder=folder)
    assert {"allowed", "corrected", "new.txt"} <= {path.name for path in here.iterdir()}
    assert not {"forbidden", "wrong"} & {path.name for path in here.iterdir()}
    assert ((here / "secrets.yaml").read_text(), (here / "notes.txt").read_text()) == ("KEY=hunter2hunter2\n", "beta\n")
    assert "That name is taken." in seen[0] and "alpha" in seen[5] and "42hello" in seen[9]
    assert client == "cline" or ("CLEANED" in seen[8] and "987655" not in seen[8])
    for text in ("Protected file", "holds secrets", "CONTEXT_AT_START", "CONTEXT_BEFORE", "CONTEXT_AFTER"):
        assert text in seen.everything
    assert client == "cline" or ("KEY=[masked: KEY]" in seen[10] and "hunter2" not in seen.everything)
    assert "hunter2" not in seen[4] and "could not be run" not in seen.everything
    assert "we do not know" not in seen.everything and "part that we cannot mask" not in seen.everything
    assert (scratch / "started").read_text() == "x\n"
    assert len([r for r in scripted(scratch.logged()) if r.get("event", "PreToolUse") == "PreToolUse"]) == len(calls)
    assert_the_resident_answered(scratch, client, len(calls))


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("")], ids=["missing", "empty"])
def test_an_unsound_launcher_stops_the_call_and_says_how_to_repair_it(scratch, drive, client, damage):
    init(scratch, client)
    damage(Path(scratch.project().launcher))
    # Codex would not even start without its required server.
    (scratch / ".codex/config.toml").unlink(missing_ok=True)
    seen = drive(client, scratch, [{"shell": "touch ran"}, {"write": "new.txt", "content": "hi"}])
    assert not (scratch / "ran").exists() and not (scratch / "new.txt").exists()
    assert "mcp-augment sync" in seen[0]


def test_the_users_and_the_projects_wiring_together_judge_a_call_once(scratch, drive, client):
    scratch.configure_user({"rules": [FORBIDDEN]})
    init(scratch, client, "--user")
    other = Scratch(scratch.base, "never wired")
    other.commit({"sub/notes.txt": ""})
    init(scratch, client)
    for project in (other, scratch):
        seen = drive(
            client, project, [{"shell": "touch forbidden"}, SERVER_CALL], folder="" if project is scratch else "sub"
        )
        assert "That name is taken." in seen[0] and "42" in seen[1]
        assert len([record for record in scripted(scratch.audit()) if record["project"] == str(project.root)]) == 2


def test_exclusive_over_http_leaves_only_our_tools(scratch, drive, client):
    token = "a-token-for-tests"
    scratch.env["MCP_AUGMENT_TOKEN"] = token
    try:
        init(scratch, client, "--exclusive", "--http")
    finally:
        scratch.cli("service", "stop")
    files = (
        path
        for top in (scratch.root, scratch.home / ".cline", scratch.home / ".config")
        for path in top.rglob("*")
        if path.is_file()
    )
    port = next(
        found[1] for path in files if (found := re.search(rb"127\.0\.0\.1:(\d+)/mcp", path.read_bytes()))
    ).decode()
    server = ["--sidecar", shlex.join([*PROGRAM, "serve", "--http", "--port", port]), "--wait-port", port]
    calls = [SERVER_CALL] + [{"write": "new.txt", "content": "hi"}] * (client == "codex")
    seen = drive(client, scratch, calls, *server, "--env", f"MCP_AUGMENT_TOKEN={token}")
    assert "42" in seen[0] and not (scratch / "new.txt").exists()
    own = "Bash Write exec_command run_shell_command write_file bash write run_commands editor".split()
    assert not set(own) & set(seen.tools)
