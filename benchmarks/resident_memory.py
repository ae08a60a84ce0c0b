"""The resident's memory over 10,000 calls in 20 projects, each with its own config and secrets. It needs Linux.

python -m benchmarks.resident_memory
"""

import json
import os
import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mcp_augment.system import resident_address, resident_control
from tests.conftest import outside_temp
from tests.hooked import Hooked
from tests.scratch import Scratch

CALLS, PROJECTS, SAMPLES = 10_000, 20, 5
LIMIT_MB, MOST_GROWTH_MB = 100, 2
UMASK = 0o022


def send(project: Scratch, event: str, payload: dict) -> bytes:
    """Speaks to the socket as the relay does. Starting 20,000 relays would take minutes, and show nothing more."""
    texts = [project.root, os.getpid(), f"{UMASK:o}", 4, "--client", "claude", "--event", event]
    head = "".join(f"{text}\0" for text in (*texts, *map("=".join, project.env.items()))).encode()
    body = json.dumps(payload | {"hook_event_name": event, "cwd": str(project.root)}).encode()
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
        connection.connect(resident_address.resident_name() + ".sock")
        connection.sendall(b"%d %d\n%b%b" % (len(head), len(body), head, body))
        reply = replies.read()
    assert reply.endswith(resident_address.END) and b"not checked" not in reply, reply
    return reply


def call(project: Scratch, number: int) -> None:
    """Only the write is carried out. The commands are judged, and never run."""
    path = project / f"src/file{number % 50}.py"
    tool, given = [
        ("Bash", {"command": f"npm test -- case{number} && git status | head -{number}"}),
        ("Read", {"file_path": str(project / "README.md")}),
        ("Write", {"file_path": str(path), "content": f"x = {number}\n"}),
        ("Bash", {"command": f"git push --force origin main # {number}"}),
        ("Bash", {"command": f"grep -rn word{number} src"}),
    ][number // PROJECTS % 5]
    use = {
        "session_id": f"session{number // 500}",
        "tool_use_id": f"id{number}",
        "tool_name": tool,
        "tool_input": given,
    }
    if b"deny" not in send(project, "PreToolUse", use):
        if tool == "Write":
            path.write_text(given["content"])
        send(project, "PostToolUse", use | {"tool_response": {"stdout": f"line {number}\n" * 300, "stderr": ""}})


def make_project(base: str, number: int) -> Scratch:
    project = Scratch(Path(base), f"project{number}")
    del project.env["MCP_AUGMENT_RESIDENT"]
    project.commit({".gitignore": ".env\n", "README.md": "# demo\n", "src/app.py": "x = 1\n"})
    project.write(".env", "".join(f"SERVICE{n}_KEY=k{n}p{number}Zr2LmX9vB4nT8wK3sD6\n" for n in range(5)))
    project.configure({"rules": [{"deny": f"Bash(deploy{number} *)"}]})
    project.cli("init", "--yes", "--client", "claude").check_returncode()
    return project


def main() -> bool:
    start = os.getcwd()
    os.umask(UMASK)
    with outside_temp() as base:
        projects, sizes_mb = [make_project(base, number) for number in range(PROJECTS)], []
        try:
            pid = Hooked(projects[0], "claude").start_resident()
            os.chdir(projects[0].state / "resident")
            for first in range(0, CALLS, CALLS // SAMPLES):
                with ThreadPoolExecutor(4) as pool:
                    list(pool.map(lambda n: call(projects[n % PROJECTS], n), range(first, first + CALLS // SAMPLES)))
                sizes_mb.append(int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000)
            descriptors = len(os.listdir(f"/proc/{pid}/fd"))
            assert len(projects[0].logged()) == CALLS
        finally:
            os.chdir(start)
            resident_control.stop_all(projects[0].env)
    is_met = max(sizes_mb) <= LIMIT_MB and sizes_mb[-1] - sizes_mb[1] <= MOST_GROWTH_MB
    sizes = ", ".join(f"{size:.1f}" for size in sizes_mb)
    print(f"The resident after each {CALLS // SAMPLES:,} calls: {sizes} MB, with {descriptors} descriptors at the end")
    print(f"Target: under {LIMIT_MB} MB and flat, {'met' if is_met else 'MISSED'}")
    return is_met


if __name__ == "__main__":
    sys.exit(not main())
