"""mcp-augment demo"""

import argparse
import os
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from mcp_augment.cli.terminal import say
from mcp_augment.errors import AugmentError
from mcp_augment.model import Json
from mcp_augment.project import Project

_PROGRAM = (sys.executable, "-P", "-m", "mcp_augment")


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace, project: Project) -> int:
    with _scratch_project(project) as scratch:
        _guards(scratch)
    return 0


@contextmanager
def _scratch_project(users: Project) -> Iterator[Project]:
    """A project with a home folder of its own, so that the user's config, state and log play no part."""
    with tempfile.TemporaryDirectory(prefix="mcp-augment-demo-") as folder:
        root, home = (os.path.join(os.path.realpath(folder), name) for name in ("project", "home"))
        for path in (root, home):
            os.mkdir(path)
        kept = {name: users.env[name] for name in ("PATH", "LANG", "PYTHONPATH") if name in users.env}
        yield Project(root, home, kept | {"HOME": home, "PROJECT_DIR": root})


def _show_calls(scratch: Project, calls: list[tuple[str, Json]]) -> list[Json]:
    from mcp_augment.server.client import call_over_stdio

    replies = call_over_stdio([*_PROGRAM, "serve"], scratch.env, calls)
    for (name, arguments), reply in zip(calls, replies, strict=True):
        say(f"\n> {name} {arguments.get('file_path') or arguments['command']}")
        say(textwrap.indent(reply.text.rstrip(), "  "))
    return [reply.data for reply in replies]


def _guards(scratch: Project) -> None:
    secret_file, secret = os.path.join(scratch.root, ".env"), "API_KEY=example\n"
    with open(secret_file, "w", encoding="utf-8") as file:
        file.write(secret)
    say("Calling the real server over MCP, in a scratch project that has a .env file.")
    calls: list[tuple[str, Json]] = [
        ("safe_write", {"file_path": ".env", "content": "API_KEY=overwritten\n"}),
        ("safe_write", {"file_path": "src/app.py", "content": "print('hello')"}),
        ("safe_delete", {"file_path": ".env"}),
    ]
    blocked = [data.get("blocked") for data in _show_calls(scratch, calls)]
    judged = subprocess.run(
        [*_PROGRAM, "check", "rm -rf /"], env=scratch.env, cwd=scratch.root, capture_output=True, text=True, check=False
    )
    verdict, _, explanation = judged.stdout.partition("\n\nSteps:")[0].partition("\n\n")
    say("\n> mcp-augment check 'rm -rf /'   (judged only, never run)")
    say(textwrap.indent(f"{'BLOCKED' if verdict == 'DENY' else verdict}: {explanation}", "  "))
    with open(secret_file, encoding="utf-8") as file:
        if blocked != [True, False, True] or judged.returncode != 2 or file.read() != secret:
            raise AugmentError("the demo did not go as it should; please report this with the output above")
    say("\n.env is untouched.")
