"""The command reference, from the verbs' own parsers and examples."""

import argparse
from collections.abc import Iterator

from mcp_augment.cli import VERBS, make_parser
from mcp_augment.cli.examples import examples_of

INTRODUCTION = "Each verb also takes `--help`, and `--project DIR` for a project other than the one that you are in."
FOR_CLIENTS = ("hook", "front")


def _verbs_of(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    return next((each.choices for each in parser._actions if isinstance(each, argparse._SubParsersAction)), {})


def _rows(parser: argparse.ArgumentParser, prefix: str = "") -> Iterator[tuple[str, str]]:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for each in action._choices_actions:
                yield f"`{each.dest}`", each.help or ""
                yield from _rows(action.choices[each.dest], f"{each.dest} ")
        elif action.dest not in ("help", "project") and action.help != argparse.SUPPRESS:
            value = "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
            words = [*action.option_strings[:1], *[str(value)] * (action.nargs != 0)]
            yield f"`{prefix}{' '.join(words)}`", action.help or ""


def render() -> str:
    parts = ["# Commands", INTRODUCTION]
    for verb, parser in _verbs_of(make_parser(VERBS)).items():
        if verb not in FOR_CLIENTS:
            about = " ".join(filter(None, (parser.description, parser.epilog)))
            parts += [f"## {verb}", about, f"```sh\n{examples_of(verb)[0].partition('  #')[0].rstrip()}\n```"]
            paths = [("`-- PATH...`", "only these files and folders")] * ("-- PATH" in (parser.usage or ""))
            parts += ["\n".join(f"- {name}: {text}".removesuffix(": ") for name, text in (*_rows(parser), *paths))]
    return "\n\n".join(filter(None, parts))
