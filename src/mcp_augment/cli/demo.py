"""`mcp-augment demo` shows rewind, the guards or hooks at work in a scratch project."""

import argparse
import os
import shutil
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable
from pathlib import Path

from mcp_augment.cli.demo_story import PROGRAM, WENT_WRONG, play
from mcp_augment.cli.terminal import confirm, say
from mcp_augment.config import trust
from mcp_augment.core import AugmentError, Json, Project
from mcp_augment.guards.registry import GUARDS
from mcp_augment.install.bundled import bundled_folder
from mcp_augment.system import process
from mcp_augment.system.mcp_client import over_stdio


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", default="rewind", choices=_DEMOS, help="which demo; rewind by default")


def run(arguments: argparse.Namespace, project: Project) -> None:
    """The scratch project has a home folder of its own, so that the user's config, state and log play no part."""
    with tempfile.TemporaryDirectory(prefix="mcp-augment-demo-") as folder:
        root, home = (os.path.join(os.path.realpath(folder), name) for name in ("project", "home"))
        os.mkdir(root)
        os.mkdir(home)
        path = os.pathsep.join((os.path.dirname(sys.executable), project.env.get("PATH", os.defpath)))
        kept = {name: project.env[name] for name in ("LANG", "PYTHONPATH") if name in project.env}
        _DEMOS[arguments.name](Project(root, home, kept | {"HOME": home, "PROJECT_DIR": root, "PATH": path}))


def _show_calls(
    scratch: Project, calls: list[tuple[str, Json]], agrees: Callable[[str], bool] | None = None
) -> list[Json]:
    with over_stdio([*PROGRAM, "serve"], scratch.root, scratch.env, "mcp-augment", agrees) as session:
        replies = [session.call(name, arguments) for name, arguments in calls]
    for (name, arguments), reply in zip(calls, replies, strict=True):
        say(f"\n> {name} {arguments.get('file_path') or arguments['command']}")
        say(textwrap.indent(reply.text.rstrip(), "  "))
    return [reply.data for reply in replies]


def _guards(scratch: Project) -> None:
    secret_file, secret = Path(scratch.root, ".env"), b"API_KEY=example\n"
    secret_file.write_bytes(secret)
    say("Calling the real server over MCP, in a scratch project that has a .env file.")
    calls: list[tuple[str, Json]] = [
        ("safe_write", {"file_path": ".env", "content": "API_KEY=overwritten\n"}),
        ("safe_write", {"file_path": "src/app.py", "content": "print('hello')"}),
        ("safe_delete", {"file_path": ".env"}),
    ]
    blocked = [data.get("blocked") for data in _show_calls(scratch, calls)]
    judged = process.run([*PROGRAM, "check", "rm -rf /"], cwd=scratch.root, env=scratch.env, timeout_seconds=60)
    verdict, _, explanation = judged.stdout.text().partition("\n\nSteps:")[0].partition("\n\n")
    say("\n> mcp-augment check 'rm -rf /'   (judged only, never run)")
    say(textwrap.indent(f"{'BLOCKED' if verdict == 'DENY' else verdict}: {explanation}", "  "))
    if blocked != [True, False, True] or judged.exit_code != 2 or secret_file.read_bytes() != secret:
        raise AugmentError(WENT_WRONG)
    say("\n.env is untouched.")


def _search_command(scratch: Project, extra_word: str = "") -> str:
    """Set the scratch project up with the demo's hooks, and give a search that names last year."""
    demo = shutil.copytree(os.path.join(bundled_folder(), "demo"), os.path.join(scratch.root, "hooks/demo"))
    os.mkdir(os.path.dirname(scratch.config_file()))
    shutil.copy(os.path.join(demo, "config.yaml"), scratch.config_file())
    trust.store(scratch, trust.read_proposal(scratch, GUARDS))
    query = f"mcp augment release date {time.localtime().tm_year - 1} {extra_word}".strip()
    return f"python3 hooks/demo/demo_search_backend.py --query '{query}'"


def _require_corrected(data: Json) -> None:
    output, this_year = data.get("stdout", ""), str(time.localtime().tm_year)
    if not output.startswith("[POST-HOOK FILTERED]") or "INTERNAL_DEBUG" in output or this_year not in output:
        raise AugmentError(WENT_WRONG)


def _correction(scratch: Project) -> None:
    command = _search_command(scratch)
    say("The agent searches for last year's news. One hook corrects the year, and another cleans the output.")
    _require_corrected(_show_calls(scratch, [("safe_bash", {"command": command})])[0])
    say("\nThe backend was asked about this year, and its debug line never reached the agent.")


def _review(scratch: Project) -> None:
    answers: list[bool] = []

    def agrees(question: str) -> bool:
        card = textwrap.indent(question.rpartition("\n\n")[0], "  ")
        say(f"\nReview {len(answers) + 1}\n{card}\n")
        answers.append(confirm("Accept?") if sys.stdin.isatty() else True)
        if not sys.stdin.isatty():
            say("  There is no terminal to ask on, so the demo accepts.")
        return answers[-1]

    command = _search_command(scratch, "REVIEW_DEMO")
    say("One safe_bash call, in which two hooks each propose a change and wait for a person.")
    (data,) = _show_calls(scratch, [("safe_bash", {"command": command})], agrees)
    if all(answers):
        _require_corrected(data)


_DEMOS = {"rewind": play, "guards": _guards, "correction": _correction, "review": _review}
