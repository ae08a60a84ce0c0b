"""The native hook as `init` registers it, beside cc-safety-net. Commands are only judged, never run.

python -m benchmarks.native_hook
"""

import json
import shlex
import subprocess
import sys

from benchmarks.harness import interleave, npm_program, report
from tests.conftest import outside_temp
from tests.hooked import Hooked
from tests.scratch import Scratch

TARGET = 0.5
ROUNDS = 40
CASES = {
    "an ordinary command": ("npm test -- --watch=false && git status | head", False, TARGET),
    "a refusal": ("git push --force origin main", True, TARGET),
    "a verdict that asks git": ("git reset --hard", True, None),
}


def measure(scratch: Scratch, command: str, is_stopped: bool) -> dict[str, float]:
    payload = json.dumps(Hooked(scratch, "claude").recorded("before_shell", **{"touch marker": command}))
    settings = json.loads((scratch / ".claude/settings.json").read_text())
    ours = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    theirs = shlex.join([npm_program("cc-safety-net@2.4.5", "cc-safety-net"), "hook", "--claude-code"])

    def run(hook: str) -> None:
        options = {"cwd": scratch.root, "env": scratch.env, "capture_output": True, "text": True}
        done = subprocess.run(["sh", "-c", hook], input=payload, check=True, **options)
        assert ("permissionDecision" in done.stdout) == is_stopped, done.stdout

    return interleave({"ours": lambda: run(ours), "theirs": lambda: run(theirs)}, ROUNDS)


def main() -> bool:
    with outside_temp() as base:
        scratch = Scratch(base).with_unsaved_work()
        scratch.cli("init", "--yes", "--client", "claude").check_returncode()
        met = []
        for label, (command, is_stopped, target) in CASES.items():
            times = measure(scratch, command, is_stopped)
            met.append(report(f"Native hook, {label}", times["ours"], times["theirs"], target))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
