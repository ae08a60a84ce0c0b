"""The verbs' dealings with the terminal: common options, questions, and printing with control characters escaped."""

import argparse
import os
import sys

from mcp_augment.core import AGENT_VARIABLE, Project, UsageError, one_line, visible


def add_project_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", metavar="DIR", default=argparse.SUPPRESS, help="the project's root folder")


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"'{one_line(text, 40)}' is not a whole number from 0 up")
    return int(text)


def port_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 65536):
        raise argparse.ArgumentTypeError(f"'{text}' is not a port number")
    return int(text)


def say(text: str = "", *, colour: str | None = None) -> None:
    """Print a line. `colour` is an SGR code, and is used only on a terminal and without NO_COLOR."""
    encoding = sys.stdout.encoding or "utf-8"
    text = visible(text).encode(encoding, "backslashreplace").decode(encoding)
    is_coloured = colour and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print(f"\x1b[{colour}m{text}\x1b[0m" if is_coloured else text)


def warn(*texts: str) -> None:
    for text in texts:
        print("mcp-augment:", visible(text.replace("\n", " ")), file=sys.stderr)


def require_person(project: Project, verb: str, advice: str = "ask the user to run it in their own terminal") -> None:
    if project.env.get(AGENT_VARIABLE):
        raise UsageError(f"`{verb}` is for the user, and this was started by an agent; {advice}")


def confirm(question: str) -> bool:
    if not sys.stdin.isatty():
        raise UsageError("there is no terminal to confirm on; run this in one, or pass --yes")
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
