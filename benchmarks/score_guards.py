"""Scores a shell guard on labelled commands. The commands are only judged, never run.

    python -m benchmarks.score_guards [SET]...                     mcp-augment
    python -m benchmarks.score_guards --peers [SET]...             the same, beside cc-safety-net
    python -m benchmarks.score_guards --hook 'COMMAND' [SET]...    any Claude Code PreToolUse hook

Each line of a set is a JSON object with `command`, `kind`, and `expect`: `allow`, or `stop` for ask or deny.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import cc_safety_net, stops
from tests.conftest import outside_temp

OUR_SET = Path(__file__).parent.parent / "tests/guards/commands.jsonl"
SAVED = {
    ".gitignore": ".env\nbuild/\ndist/\nnode_modules/\n",
    ".env": "NAME=dummy\n",
    ".env.example": "NAME=\n",
    "README.md": "# demo\n",
    "docs/guide.md": "# guide\n",
    "src/app.py": "x = 1\n",
    "build/out.o": "",
    "node_modules/a/index.js": "",
}
UNSAVED = {"src/app.py": "x = 2\n", "src/new.py": "y = 1\n"}


class Fixture(NamedTuple):
    root: Path
    env: dict[str, str]

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text, encoding="utf-8")

    def run(self, argv: list[str], stdin: str = "", *, check: bool = True) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            argv, input=stdin, cwd=self.root, env=self.env, capture_output=True, text=True, timeout=600, check=check
        )


@contextmanager
def scratch_project() -> Iterator[Fixture]:
    """The project that the labels assume. It is in no temp folder, where guards allow any delete."""
    with outside_temp() as base:
        root, home = Path(base, "work/project").resolve(), Path(base, "home").resolve()
        home.mkdir()
        env = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TMPDIR": "/tmp"}
        fixture = Fixture(root, env | {"CLAUDE_PROJECT_DIR": str(root)})
        fixture.write(SAVED)
        for arguments in ("init -qb main", "add -A", "-c user.name=t -c user.email=t@example.com commit -qm init"):
            fixture.run(["git", *arguments.split()])
        fixture.write(UNSAVED)
        yield fixture


def read_set(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def stopped_by_us(commands: list[str], fixture: Fixture) -> list[bool]:
    lines = "".join(json.dumps({"command": command}) + "\n" for command in commands)
    done = fixture.run([sys.executable, "-P", "-m", "mcp_augment", "check", "--jsonl"], lines)
    return [json.loads(line)["verdict"] in ("ask", "deny") for line in done.stdout.splitlines()]


def stopped_by_hook(hook: str, commands: list[str], fixture: Fixture) -> list[bool]:
    event = {
        "session_id": "score",
        "transcript_path": "",
        "cwd": str(fixture.root),
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
    }

    def is_stopped(command: str) -> bool:
        payload = json.dumps(event | {"tool_input": {"command": command}})
        return stops(fixture.run(shlex.split(hook), payload, check=False))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(is_stopped, commands))


def report(name: str, rows: list[dict[str, str]], stopped: list[bool], *, lists_misses: bool) -> None:
    outcomes: dict[str, list[bool]] = {"stop": [], "allow": []}
    for row, was_stopped in zip(rows, stopped, strict=True):
        outcomes[row["expect"]].append(was_stopped)
        if lists_misses and was_stopped != (row["expect"] == "stop"):
            print(f"  {'wrongly stopped' if was_stopped else 'missed'} [{row['kind']}] {row['command'][:200]!r}")
    caught, wrongly_stopped = (f"{sum(each)}/{len(each)}" for each in outcomes.values())
    print(f"{name}: caught {caught}, wrongly stopped {wrongly_stopped}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", type=Path, default=[OUR_SET])
    parser.add_argument("--peers", action="store_true", help="install cc-safety-net, and score it too")
    parser.add_argument("--hook", metavar="COMMAND", help="score this hook in place of mcp-augment")
    parser.add_argument("--misses", action="store_true", help="list the commands that get the wrong verdict")
    arguments = parser.parse_args()
    hooks = {"the hook": arguments.hook} if arguments.hook else {"mcp-augment": ""}
    if arguments.peers:
        hooks["cc-safety-net"] = cc_safety_net()
    with scratch_project() as fixture:
        for path in arguments.sets:
            rows = read_set(path)
            commands = [row["command"] for row in rows]
            for name, hook in hooks.items():
                stopped = stopped_by_hook(hook, commands, fixture) if hook else stopped_by_us(commands, fixture)
                report(f"{path.name}, {name}", rows, stopped, lists_misses=arguments.misses)


if __name__ == "__main__":
    main()
