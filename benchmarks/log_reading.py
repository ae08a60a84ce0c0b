"""Time and peak memory of `log` and `report`, on made-up logs of 10 and 100 MB."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mcp_augment.audit.writing import stamp

COMMANDS = ("log", "log --since 1h", "log --json", "report --since 1h", "report")
RECORDS_PER_MB = 1800


def write_log(path: Path, root: str, megabytes: int) -> None:
    chance, now, total = random.Random(0), time.time(), megabytes * RECORDS_PER_MB
    with path.open("w", encoding="utf-8") as file:
        for number in range(total):
            finding = {"guard": "git.stage_all", "verdict": "deny", "reason": "This stages all.", "observed": True}
            record = {
                "time": stamp(now - (total - number) * 10),
                "id": f"{number:016x}",
                "project": root,
                "client": "claude",
                "tool": "Bash",
                "input": {"command": f"echo {number} " + "x" * 120},
                "verdict": "allow",
                "findings": [finding],
                "hooks": [{"event": "PreToolUse", "hook": "lint", "outcome": "ok", "ms": chance.randrange(5000) / 10}],
                "guard_ms": {"(parsing)": chance.randrange(50) / 10},
            }
            file.write(json.dumps(record) + "\n")


def main() -> None:
    for megabytes in (10, 100):
        with tempfile.TemporaryDirectory() as home:
            root, log = Path(home).resolve() / "project", Path(home, ".local/state/mcp-augment/audit.jsonl")
            root.mkdir()
            log.parent.mkdir(parents=True)
            write_log(log, str(root), megabytes)
            for command in COMMANDS:
                started = time.perf_counter()
                argv = [sys.executable, "-m", "mcp_augment", *command.split()]
                child = subprocess.Popen(argv, cwd=root, env={"HOME": home}, stdout=subprocess.DEVNULL)
                _, child.returncode, usage = os.wait4(child.pid, 0)
                if child.returncode:
                    sys.exit(f"`{command}` failed")
                peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
                seconds = time.perf_counter() - started
                print(f"{log.stat().st_size / 1e6:4.0f} MB  {command:<20}{seconds:6.2f} s{peak_mb:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
