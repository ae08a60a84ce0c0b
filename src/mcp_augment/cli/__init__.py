"""The `mcp-augment` command. A verb's module has `configure(parser)`, and a `run` that may give an exit status."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Container, Sequence
from typing import NoReturn

from mcp_augment import __version__
from mcp_augment.cli.terminal import add_project_option, warn
from mcp_augment.core import FROM_PLUGIN_VARIABLE, AugmentError, UsageError, describe
from mcp_augment.system.project_root import find_project, project_or_none, working_folder

VERBS = {
    "init": "write a config, trust it, and wire the coding clients",
    "sync": "bring the clients' settings up to date with the trusted config",
    "uninstall": "take our entries out of the clients' settings",
    "doctor": "prove that each client is guarded",
    "serve": "run the MCP server",
    "check": "judge a command or a path, and run nothing",
    "replay": "show what would have been stopped in past sessions, and run nothing",
    "trust": "show what changed in the project's config, and put it in force",
    "rewind": "take back all that an agent did from a prompt on",
    "diff": "print what an agent changed from a prompt on, as a patch",
    "undo": "revert the last call that changed files, or show the history",
    "review": "answer agents' questions in this terminal",
    "allow": "allow a call from now on, so that you are not asked again",
    "ui": "open a local page to see what agents did, take it back, and answer questions",
    "log": "show the audit log",
    "report": "count verdicts and time by guard and hook, and list what observing guards would have stopped",
    "sessions": "list, pause or message a repository's agents, or switch the guards off",
    "hooks": "list, add, remove or try out hooks",
    "service": "start, stop or look at the background HTTP server",
    "resident": "show or stop the background process that keeps hooks quick",
    "completion": "print a script for Tab completion in bash, zsh or fish",
    "demo": "see a wrecked project come back, in a scratch folder",
    "hook": "the native hook; clients run this",
    "front": "answer a hook event on stdin; the bundled hooks call this",
}
# These verbs need no project, so they work from any folder.
_PROJECTLESS = ("demo", "review", "resident", "completion")
# These use the project if there is one, as does any verb with --user or --anywhere.
_ANYWHERE = ("doctor", "hook", "ui")
# These work in a project that has been deleted, and outside any project.
_TAKING_BACK = ("undo", "rewind", "diff")
# These take paths after `--`.
_WITH_PATHS = ("rewind", "diff")


class _ArgumentParser(argparse.ArgumentParser):
    verb = ""

    def format_help(self) -> str:
        # Only help needs this, and reading it would slow every command down.
        from mcp_augment.cli.examples import examples_of

        examples = "".join(f"  {line}\n" for line in examples_of(self.verb)) if self.verb else ""
        return super().format_help() + f"\nexamples:\n{examples}" * bool(examples)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def make_parser(configured: Container[str]) -> argparse.ArgumentParser:
    """Only the `configured` verbs get their options, since that takes importing them."""
    parser = _ArgumentParser("mcp-augment", description="Safety hooks for every AI coding tool.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"mcp-augment {__version__}")
    add_project_option(parser)
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", required=True)
    for verb, summary in VERBS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        verb_parser = verbs.add_parser(verb, help=summary, description=description, allow_abbrev=False)
        verb_parser.verb = verb
        add_project_option(verb_parser)
        if verb in configured:
            # Imports make many objects and no garbage, so collections during them only cost time.
            gc.disable()
            importlib.import_module(f"{__name__}.{verb}").configure(verb_parser)
            gc.enable()
    return parser


def _run(argv: Sequence[str]) -> int:
    parser = make_parser(argv[:3])
    ends_at = argv.index("--") if "--" in argv and set(argv[:3]) & set(_WITH_PATHS) else len(argv)
    arguments = parser.parse_args(argv[:ends_at] or ["--help"], argparse.Namespace(paths=list(argv[ends_at + 1 :])))
    named = "/" if arguments.verb in _PROJECTLESS else getattr(arguments, "project", None)
    is_anywhere = arguments.verb in _ANYWHERE or any(getattr(arguments, flag, False) for flag in ("user", "anywhere"))
    # The plugin's server has the same arguments as a project's, so that Claude Code starts only one of the two.
    is_anywhere |= arguments.verb == "serve" and FROM_PLUGIN_VARIABLE in os.environ
    is_taking_back, env = arguments.verb in _TAKING_BACK, dict(os.environ)
    find = project_or_none if is_anywhere or is_taking_back else find_project
    project = find(named, env, working_folder(env), may_be_gone=is_taking_back)
    return int(importlib.import_module(f"{__name__}.{arguments.verb}").run(arguments, project) or 0)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        try:
            return _run(sys.argv[1:] if argv is None else argv)
        finally:
            sys.stdout.flush()
    except AugmentError as error:
        warn(str(error))
        return 1
    except BrokenPipeError:
        # As in `mcp-augment log | head`. Python would otherwise complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        warn(f"{error.filename}: {describe(error)}" if error.filename else describe(error))
        return 1
    except KeyboardInterrupt:
        return 130
