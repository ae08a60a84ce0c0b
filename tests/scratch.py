"""A scratch project, with a home folder and a temp folder of its own."""

import json
import os
import shlex
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from mcp_augment.audit.reading import Log
from mcp_augment.config.loading import Loader
from mcp_augment.config.trust import read_proposal, store
from mcp_augment.core import in_force, strictest
from mcp_augment.core.arguments import make_call
from mcp_augment.guards.judge import judge
from mcp_augment.guards.registry import GUARDS
from mcp_augment.system import resident_control
from mcp_augment.system.project_root import find_project

PROGRAM = [sys.executable, "-P", "-m", "mcp_augment"]
REPOSITORY = Path(__file__).parent.parent
CONFIG = ".mcp-augment/config.yaml"


def wait_until(condition, seconds=20):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
    return value


def prints(reply):
    """A hook command that prints this JSON."""
    return f"printf %s {shlex.quote(json.dumps(reply))}"


def specific(event, **fields):
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


class Scratch:
    def __init__(self, base, name="project"):
        self.base = Path(base).resolve()
        self.root, self.home, self.temp = self.base / "work" / name, self.base / "home", self.base / "tmp"
        for folder in (self.root, self.home, self.temp):
            folder.mkdir(parents=True, exist_ok=True)
        self.state = self.home / ".local/state/mcp-augment"
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(self.temp),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            # The `with_resident` fixture takes this out, and stops the process afterwards.
            "MCP_AUGMENT_RESIDENT": "0",
        }
        self.env |= {name: value for name, value in os.environ.items() if name == "COVERAGE_PROCESS_CONFIG"}

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def script(self, name, body, interpreter="/usr/bin/env bash"):
        path = self.write(name, f"#!{interpreter}\n{textwrap.dedent(body).lstrip()}\n")
        path.chmod(0o755)
        return path

    def git(self, *arguments, cwd=None):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"]
        done = subprocess.run(
            ["git", *identity, *arguments],
            cwd=cwd or self.root,
            env=self.env,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self, files):
        if not (self.root / ".git").exists():
            self.git("init", "-qb", "main")
        for name, content in files.items():
            self.write(name, content)
        self.git("add", "-A")
        self.git("commit", "-qm", "Save", "--allow-empty")

    def with_unsaved_work(self):
        """The project that the guards' examples assume."""
        ignored = {
            ".gitignore": ".env\nbuild/\ndist/\nnode_modules/\n",
            "build/out.o": "",
            "node_modules/a/index.js": "",
        }
        secrets = {".env": "NAME=dummy\n", ".env.example": "NAME=\n"}
        self.commit(
            ignored | secrets | {"README.md": "# demo\n", "docs/guide.md": "# guide\n", "src/app.py": "x = 1\n"}
        )
        self.git("worktree", "add", "-qb", "review", str(self.base / "work/review"))
        self.write("src/app.py", "x = 2\n")
        self.write("src/new.py", "y = 1\n")
        return self

    def cli(self, *arguments, stdin="", env=None, cwd=None):
        return subprocess.run(
            [*PROGRAM, *map(str, arguments)],
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    def configure(self, config, *, trust=True):
        """Write the project's config, from YAML text or from data."""
        self.write(CONFIG, textwrap.dedent(config) if isinstance(config, str) else json.dumps(config, indent=1))
        if trust:
            self.trust()

    def trust(self):
        store(self.project(), read_proposal(self.project(), GUARDS))

    def hook(self, event, *commands, matcher="", settings=None, **fields):
        """Trust a config that has just these command hooks."""
        handlers = [{"type": "command", "command": command, **fields} for command in commands]
        self.configure({"hooks": {event: [{"matcher": matcher, "hooks": handlers}]}, "settings": settings})

    def configure_user(self, config):
        path = self.home / ".config/mcp-augment/config.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(config) if isinstance(config, str) else json.dumps(config))
        return path

    def project(self, **env):
        return find_project(str(self.root), self.env | env, str(self.root))

    def policy(self):
        return Loader(self.project(), GUARDS).policy()

    def findings(self, command, known=None):
        """What the guards say of a command, or of `--read PATH` and its kin. Nothing is run."""
        flag, _, path = command.partition(" ")
        tool = {"--read": "Read", "--write": "Write", "--delete": "delete_file"}.get(flag, "Bash")
        given = {"command": command} if tool == "Bash" else {"file_path": path, "content": ""}
        call = make_call(tool, given, str(self.root), self.project())
        return judge(call, self.project(), self.policy(), known).findings

    def verdict(self, command):
        return strictest(self.findings(command))

    def guards(self, command, known=None):
        return [finding.guard for finding in in_force(self.findings(command, known))]

    def resident(self):
        """The id of the resident process, or None."""
        running = resident_control.status(resident_control.resident_stem(self.env))
        return running and running.pid

    def logged(self):
        """The log's records, with those of the calls that are still open."""
        with Log(self.project()) as log:
            return list(log.oldest_first(bool))

    def audit(self):
        path = self.state / "audit.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
