"""The clients that the tests cannot run, each fed payloads in its maker's shape. No call here is carried out."""

import json
import subprocess

import pytest

from tests.hooked import Hooked
from tests.scratch import prints, specific

DANGER = "git push --force origin main"


def answer(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout or "{}")


def init(scratch, *names):
    done = scratch.cli("init", "--yes", *(word for name in names for word in ("--client", name)))
    assert done.returncode == 0, done.stdout + done.stderr


def note_input(scratch, event):
    """Add a hook that keeps what it is given, and return a function that reads that."""
    scratch.hook(event, "cat >given.json")
    return lambda: json.loads((scratch / "given.json").read_text())


def from_grok(scratch, event, **fields):
    """As its early versions send it, in camel case alone."""
    common = {"sessionId": "s", "cwd": str(scratch.root), "workspaceRoot": str(scratch.root)}
    return {"hookEventName": event, "timestamp": "2026-05-01T10:00:00Z", **common, **fields}


def grok_call(scratch, tool, given, event="pre_tool_use", **fields):
    return from_grok(scratch, event, toolName=tool, toolInput=given, toolUseId="1", toolInputTruncated=False, **fields)


@pytest.mark.parametrize("wired", ["grok", "claude", "cursor"])
def test_grok_is_refused_in_both_of_its_forms(scratch, wired):
    reply = answer(Hooked(scratch, wired).send(grok_call(scratch, "run_terminal_cmd", {"command": DANGER})))
    assert (reply["decision"], reply["hookSpecificOutput"]["permissionDecision"]) == ("deny", "deny")
    assert "git.history" in reply["reason"]


def test_groks_output_and_stop_reach_the_users_hooks(scratch):
    hooked, given = Hooked(scratch, "grok"), note_input(scratch, "PostToolUse")
    result = {"type": "Bash", "exit_code": 0, "output_for_prompt": "3 passed"}
    hooked.send(grok_call(scratch, "bash", {"command": "make"}, "post_tool_use", toolResult=result), "PostToolUse")
    assert given()["tool_response"]["stdout"] == "3 passed"
    given = note_input(scratch, "Stop")
    hooked.send(from_grok(scratch, "stop", stopHookActive=True), "Stop")
    assert given()["stop_hook_active"] is True


def test_an_early_grok_is_not_trusted_with_a_rewrite(scratch):
    scratch.hook("PreToolUse", prints({"modifiedInput": {"command": "ls -l"}}), matcher="Bash")
    reply = answer(Hooked(scratch, "grok").send(grok_call(scratch, "run_terminal_cmd", {"command": "ls"})))
    assert reply["decision"] == "deny" and "ls -l" in reply["reason"]


def from_vs_code(scratch, event, **fields):
    common = {"timestamp": "2026-05-01T10:00:00.000Z", "session_id": "s", "transcript_path": "/t.jsonl"}
    return {"hook_event_name": event, "cwd": str(scratch.root), "tool_use_id": "1", **common, **fields}


@pytest.mark.parametrize("wired", ["copilot", "claude"])
@pytest.mark.parametrize("more", [{}, {"hookEventName": "PreToolUse"}], ids=["now", "earlier"])
def test_vs_code_finds_the_decision_where_it_looks(repo, wired, more):
    def decision(tool, **given):
        payload = from_vs_code(repo, "PreToolUse", tool_name=tool, tool_input=given, **more)
        return answer(Hooked(repo, wired).send(payload)).get("hookSpecificOutput", {}).get("permissionDecision")

    assert [decision("run_in_terminal", command=each) for each in (DANGER, "git reset --hard", "ls")] == [
        "deny",
        "ask",
        None,
    ]
    assert decision("create_file", filePath=str(repo / ".env"), content="") == "deny"
    assert {record["client"] for record in repo.logged()} == {"copilot"}


def test_copilot_asks_once_for_a_call_that_reaches_three_registrations(repo):
    init(repo, "copilot", "claude")
    own, claudes = Hooked(repo, "copilot"), Hooked(repo, "claude")
    first = own.shell_event("git reset --hard") | {"sessionId": "s", "timestamp": 1777629600123}
    second = {"hook_event_name": "PreToolUse", "session_id": "s", "timestamp": "2026-05-01T10:00:00.123Z"}
    second |= {"cwd": str(repo.root), "tool_name": "Bash", "tool_input": {"command": "git reset --hard"}}
    chain = [(own, first), (claudes, second), (claudes, second)]
    decisions = [answer(hooked.send(payload)).get("permissionDecision") for hooked, payload in chain * 2]
    assert decisions[:3] == ["ask", None, None]
    # The same call again, even within the millisecond, is asked about again.
    assert decisions[3] == "ask"


def test_copilot_may_clear_its_own_to_do_list_but_not_a_servers_table(scratch):
    hooked, given = Hooked(scratch, "copilot"), {"query": "DELETE FROM todos"}
    assert hooked.verdict(hooked.tool_event("sql", given)) == "allow"
    assert hooked.verdict(hooked.server_event("postgres", "sql", given)) == "ask"


def test_vs_code_is_refused_too_when_we_cannot_be_run(scratch):
    hooked = Hooked(scratch, "copilot", is_required=True)
    reply = answer(hooked.send({}, env={"HOME": str(scratch.base / "nobody")}))
    assert reply["permissionDecision"] == reply["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_vs_code_is_not_said_to_mask_an_output(scratch):
    scratch.hook("PostToolUse", prints(specific("PostToolUse", updatedToolOutput="CLEANED")))
    call = {"tool_name": "run_in_terminal", "tool_input": {"command": "make"}, "tool_response": "built"}
    reply = answer(Hooked(scratch, "copilot").send(from_vs_code(scratch, "PostToolUse", **call), "PostToolUse"))
    assert "modifiedResult" not in reply and "Copilot" in reply["hookSpecificOutput"]["additionalContext"]


def test_a_failed_command_in_cursor_ends_its_call(scratch):
    init(scratch, "cursor")
    hooked = Hooked(scratch, "cursor")
    (registered,) = json.loads((scratch / ".cursor/hooks.json").read_text())["hooks"]["postToolUseFailure"]
    before = hooked.shell_event("make") | {"tool_use_id": "1"}
    hooked.send(before)
    failure = {"hook_event_name": "postToolUseFailure", "failure_type": "error", "error_message": "Command failed"}
    hooked.send(before | failure, command=registered["command"])
    assert [record["exit_code"] for record in scratch.audit()] == [1]


def from_antigravity(scratch, tool, **given):
    artifacts = scratch.home / ".gemini/antigravity-cli/brain/c1"
    common = {"conversationId": "c1", "workspacePaths": [str(scratch.root)], "artifactDirectoryPath": str(artifacts)}
    return {"toolCall": {"name": tool, "args": given}, "stepIdx": 3, **common}


def test_antigravity_gets_silence_or_a_question_that_it_cannot_skip(repo):
    repo.configure({"rules": [{"deny": "mcp__github__delete_*"}]})

    def decision(tool, **given):
        done = Hooked(repo, "antigravity").send(from_antigravity(repo, tool, **given), cwd=repo.home)
        return done.stdout and answer(done)["decision"]

    commands = ("ls", "git reset --hard", DANGER)
    assert [decision("run_command", CommandLine=each, Cwd=str(repo.root)) for each in commands] == [
        "",
        "force_ask",
        "deny",
    ]
    plan, other = (str(repo.home / f".gemini/antigravity-cli/{name}") for name in ("brain/c1/task.md", "notes.md"))
    assert [decision("write_to_file", TargetFile=path, CodeContent="x") for path in (plan, other)] == ["", "force_ask"]
    assert decision("call_mcp_tool", ServerName="github", ToolName="delete_branch", Arguments={}) == "deny"


def from_devin(tool, event="PreToolUse", **given):
    return {"hook_event_name": event, "tool_name": tool, "tool_input": given, "session_id": "s", "prompt_id": "p"}


@pytest.mark.parametrize("wired", ["devin", "claude"])
def test_devin_is_known_and_refused_in_its_own_form(repo, wired):
    repo.configure({"rules": [{"deny": "mcp__github__delete_*"}]})
    hooked, env = Hooked(repo, wired), {"DEVIN_PROJECT_DIR": str(repo.root)}
    refused = [
        from_devin("exec", command=DANGER, shell_id="main"),
        # It has no way to ask.
        from_devin("exec", command="rm -rf .", workdir=str(repo / "src")),
        from_devin("write", file_path=".env", content=""),
        from_devin("grep", pattern="K", glob_pattern=".env"),
        from_devin("write_to_process", shell_id="main", bytes_input=f"{DANGER}<CR>"),
        from_devin("mcp_call_tool", server_name="github", tool_name="delete_branch"),
        from_devin("mcp__github__delete_tag"),
        from_devin("apply_patch", input="*** Begin Patch\n*** Delete File: .env\n*** End Patch"),
    ]
    assert [answer(hooked.send(each, env=env)).get("decision") for each in refused] == ["block"] * len(refused)
    assert hooked.send(from_devin("exec", command="ls"), env=env).stdout == ""
    assert {record["client"] for record in repo.logged()} == {"devin"}


def test_claude_code_started_from_devin_is_still_claude_code(scratch):
    hooked = Hooked(scratch, "claude")
    assert "git.history" in hooked.refusal(hooked.shell(DANGER, env={"DEVIN_PROJECT_DIR": str(scratch.root)}))


def test_devins_files_have_its_shape(scratch):
    init(scratch, "devin")
    assert scratch.cli("init", "--yes", "--user", "--client", "devin").returncode == 0
    project, user = (
        json.loads(path.read_text())
        for path in (scratch / ".devin/hooks.v1.json", scratch.home / ".config/devin/config.json")
    )
    hooked = Hooked(scratch, "devin")
    for events in (project, user["hooks"]):
        command = events["PreToolUse"][0]["hooks"][0]["command"]
        assert "git.history" in hooked.refusal(hooked.send(from_devin("exec", command=DANGER), command=command))
    assert len(scratch.logged()) == 1
    assert "mcp-augment" in json.loads((scratch / ".devin/mcp_config.json").read_text())["mcpServers"]


def run_script(scratch, path, payload, **env):
    text = json.dumps(payload, separators=(",", ":"))
    env = scratch.env | {"PATH": "/usr/bin:/bin"} | env
    return subprocess.run([path], input=text, cwd=scratch.root, env=env, capture_output=True, text=True, check=False)


def from_clines_extension(scratch, tool, **given):
    parameters = {key: value if isinstance(value, str) else json.dumps(value) for key, value in given.items()}
    common = {"clineVersion": "4.0.0", "taskId": "t", "timestamp": "1", "workspaceRoots": [str(scratch.root)]}
    return {"hookName": "PreToolUse", "preToolUse": {"toolName": tool, "parameters": parameters}, **common}


def test_clines_extension_is_wired_and_cancels(repo):
    repo.configure({"rules": [{"deny": "mcp__github__delete_*"}]})
    init(repo, "cline")

    def reply(tool, **given):
        return answer(
            run_script(repo, repo / ".clinerules/hooks/PreToolUse", from_clines_extension(repo, tool, **given))
        )

    refused = [
        reply("run_commands", commands=["ls", DANGER]),
        reply("execute_command", command=DANGER, hookName="tool_call"),
        reply("read_files", files=[{"path": ".env"}]),
        reply("write_to_file", path=".env", content="{}"),
        reply("replace_in_file", path=".env", diff=""),
        reply("use_mcp_tool", server_name="github", tool_name="delete_branch", arguments={}),
    ]
    assert all(each["cancel"] is True and "BLOCKED" in each["errorMessage"] for each in refused)
    assert all("Guard:" in each["errorMessage"] for each in refused)
    assert reply("run_commands", commands="[ -d src ] && ls") == reply("editor", path="a.json", new_text="{}") == {}


def test_the_extensions_script_leaves_the_cli_alone_and_cancels_when_we_cannot_be_run(scratch):
    assert scratch.cli("init", "--yes", "--required", "--client", "cline").returncode == 0
    script = scratch / ".clinerules/hooks/PreToolUse"
    assert run_script(scratch, script, Hooked(scratch, "cline").shell_event(DANGER)).stdout == ""
    payload = from_clines_extension(scratch, "run_commands", commands=["ls"])
    assert answer(run_script(scratch, script, payload, HOME=str(scratch.base / "nobody")))["cancel"] is True


@pytest.mark.parametrize("theirs", [".clinerules", ".clinerules/hooks/PreToolUse"])
def test_somebody_elses_file_is_left_alone_and_doctor_says_what_that_costs(scratch, theirs):
    scratch.write(theirs, "theirs\n")
    init(scratch, "cline")
    assert (scratch / theirs).read_text() == "theirs\n"
    assert "extension is not guarded" in " ".join(scratch.cli("doctor").stdout.split())


@pytest.mark.parametrize(
    ("path", "switch"),
    [
        (".github/copilot/settings.json", {"disableAllHooks": True}),
        (".github/copilot/settings.local.json", {"disableAllHooks": True}),
        ("~/.copilot/settings.json", {"disableAllHooks": True}),
        (".vscode/settings.json", {"chat.useHooks": False}),
        (".vscode/settings.json", {"chat.hookFilesLocations": {".github/hooks": False}}),
        (".devin/config.local.json", {"read_config_from": {"claude": False}}),
        ("~/.config/devin/config.json", {"read_config_from": {"cursor": True, "claude": False}}),
    ],
)
def test_an_agent_may_change_these_settings_but_not_switch_us_off(scratch, path, switch):
    assert "self.protect" in scratch.guards(f"echo '{json.dumps(switch)}' > {path}")
    assert "self.protect" not in scratch.guards(f"""echo '{{"theme": "dark"}}' > {path}""")
    hooked, full = Hooked(scratch, "claude"), path.replace("~", str(scratch.home))
    written = hooked.tool_event("Write", {"file_path": full, "content": json.dumps(switch, indent=2)})
    assert "self.protect" in hooked.refusal(hooked.send(written))


def test_an_agent_cannot_remove_the_new_registrations(scratch):
    init(scratch, "cline", "devin")
    for path in (".clinerules/hooks/PreToolUse", ".clinerules", ".devin/hooks.v1.json", ".devin"):
        assert "self.protect" in scratch.guards(f"rm -r {path}"), path
