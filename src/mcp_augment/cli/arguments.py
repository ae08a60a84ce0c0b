"""Options and kinds of value that several verbs take."""

import argparse

from mcp_augment.core import one_line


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
