"""`mcp-augment completion`: prints a completion script, which is made from the verbs' own parsers."""

import argparse
from collections.abc import Iterator

import shtab

from mcp_augment.cli import VERBS, make_parser
from mcp_augment.core import Project

_BY_METAVAR = {"DIR": shtab.DIRECTORY, "FILE": shtab.FILE, "PATH": shtab.FILE}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="your shell")


def run(arguments: argparse.Namespace, project: Project) -> None:
    parser = make_parser(VERBS)
    for action in _actions_of(parser):
        if completer := _BY_METAVAR.get(str(action.metavar)):
            vars(action)["complete"] = completer
        elif arguments.shell == "zsh" and not (action.option_strings or action.choices):
            # Without a list, even an empty one, zsh only shows the options that fit, and does not fill one in.
            vars(action)["complete"] = {"zsh": "()"}
    script = shtab.complete(parser, arguments.shell)
    # shtab 1.14's script for zsh registers itself after `eval`, and not after `source`.
    print(script.replace("$zsh_eval_context[-1] == eval ", "$zsh_eval_context[-1] == (eval|file) "))


def _actions_of(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    for action in parser._actions:
        yield action
        for inner in action.choices.values() if isinstance(action, argparse._SubParsersAction) else ():
            yield from _actions_of(inner)
