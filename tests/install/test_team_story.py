"""One person adopts the guards and commits them. A second, with a home of their own, can always run `ls`.

The registered commands are read from the clone's files and run as each client runs them. The calls are only judged.
"""

import json
import shutil
import subprocess
from itertools import count

from mcp_augment.clients.absence import NOTICE
from mcp_augment.system import resident_control
from tests.hooked import Hooked
from tests.install.installations import install
from tests.scratch import CONFIG, Scratch, prints

HOOK_FILES = {"claude": (".claude/settings.json", ".claude/settings.local.json"), "codex": (".codex/hooks.json",)}
POLICY = "clients: [claude, codex]\ncustom_guards: [{name: team, command: [hooks/guard.sh], on: before_shell}]\n"


def guard_against(word):
    refusal, consent = prints({"decision": "deny", "reason": f"We never {word}."}), prints({"decision": "allow"})
    return f"grep -q {word} && {refusal} || {consent}"


class Person(Scratch):
    def __init__(self, base):
        super().__init__(base)
        self.clients = {name: Hooked(self, name) for name in HOOK_FILES}
        # `Hooked` writes a launcher, and this machine has never had one.
        shutil.rmtree(self.state)
        self.env["PATH"] = f"{self.home}/.local/bin:/usr/bin:/bin"
        del self.env["MCP_AUGMENT_RESIDENT"]
        self.calls = count()

    def install(self, folder):
        install(self.home / folder, self.home / ".local/bin")

    def verb(self, *words):
        done = subprocess.run(["mcp-augment", *words], cwd=self.root, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def replies(self, name, command, session):
        """From each distinct command that the client's files register now."""
        files = (json.loads((self / path).read_text()) for path in HOOK_FILES[name] if (self / path).exists())
        registered = {group["hooks"][0]["command"] for data in files for group in data["hooks"]["PreToolUse"]}
        hooked = self.clients[name]
        event = hooked.shell_event(command) | {"session_id": f"{name}-{session}", "tool_use_id": str(next(self.calls))}
        return [hooked.send(event, command=each, env=self.env) for each in registered]

    def can_run(self, command, session, clients=tuple(HOOK_FILES)):
        """Gives what each client was told."""
        replies = [(name, done) for name in clients for done in self.replies(name, command, session)]
        assert [(name, self.clients[name].refusal(done)) for name, done in replies] == [
            (name, None) for name in clients
        ]
        return [done.stdout for _, done in replies]

    def refusal(self, command, session):
        (done,) = self.replies("claude", command, session)
        return self.clients["claude"].refusal(done) or ""


def test_a_teammate_is_never_unable_to_run_ls(tmp_path, request):
    first, second = Person(tmp_path / "first"), Person(tmp_path / "second")
    request.addfinalizer(lambda: resident_control.stop_all(second.env))

    # The first person adopts the guards, later adds a script, and commits each step.
    first.commit({"README.md": "# Ours\n"})
    first.git("branch", "before-the-guards")
    first.install("tools")
    first.verb("init", "--yes", "--client=claude", "--client=codex")
    first.commit({})
    first.git("branch", "before-the-script")
    first.script("hooks/guard.sh", guard_against("deploy"))
    first.write(CONFIG, POLICY)
    first.verb("init", "--yes")
    first.commit({})

    # The second works without the program, and is told so once a session.
    second.git("clone", "-q", str(first.root), ".")
    for session in ("monday", "tuesday"):
        assert all(NOTICE in told for told in second.can_run("ls", session))
        assert second.can_run("ls", session) == ["", ""]

    # They install it. The built-in guards hold at once, and the team's after `init`, which leaves nothing to commit.
    second.install("old-environment")
    assert NOTICE not in "".join(second.can_run("ls", "installed"))
    assert "Protected file" in second.refusal("echo A=1 > .env", "installed")
    second.verb("init", "--yes")
    assert second.git("status", "--porcelain") == ""
    second.can_run("ls", "set up")
    assert "We never deploy." in second.refusal("echo deploy", "set up")

    # They pull a changed script. The copy that they trusted holds until they trust the new one.
    first.script("hooks/guard.sh", guard_against("publish"))
    first.commit({})
    second.git("pull", "-q")
    assert all("trusted copy" in told for told in second.can_run("ls", "pulled"))
    assert second.can_run("ls", "pulled") == ["", ""]
    assert "We never deploy." in second.refusal("echo deploy", "pulled")
    second.verb("trust", "--yes")
    assert "We never publish." in second.refusal("echo publish", "pulled")

    # They switch to old branches, and can come back. On the oldest, only Claude Code's personal file is left.
    for branch, clients in (("before-the-script", tuple(HOOK_FILES)), ("before-the-guards", ("claude",))):
        second.git("switch", "-q", branch)
        second.can_run("ls", branch, clients)
        second.can_run("git switch main", branch, clients)
        assert "We never publish." in second.refusal("echo publish", branch)
    second.git("switch", "-q", "main")

    # They upgrade, by removing the environment and making another elsewhere, and run no command of ours.
    shutil.rmtree(second.home / "old-environment")
    second.install("new-environment")
    second.can_run("ls", "upgraded")
    assert "We never publish." in second.refusal("echo publish", "upgraded")
    assert second.git("status", "--porcelain") == ""
