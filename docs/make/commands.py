"""The command reference, from the verbs' own parsers and examples."""

import argparse
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from docs.make.markdown import fill, item, listed, paragraph
from mcp_augment.cli import VERBS, make_parser
from mcp_augment.cli.examples import examples_of

FOR_CLIENTS = ("hook", "front")
# A verb that shares this many options with an earlier one refers to that verb for them.
MIN_SHARED = 3


class Argument(NamedTuple):
    usage: str
    help: str


def _verbs_of(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    return next((each.choices for each in parser._actions if isinstance(each, argparse._SubParsersAction)), {})


def _arguments(parser: argparse.ArgumentParser) -> Iterator[Argument]:
    for action in parser._actions:
        is_listed = action.dest not in ("help", "project") and action.help != argparse.SUPPRESS
        if is_listed and not isinstance(action, argparse._SubParsersAction):
            value = action.metavar or "|".join(action.choices or ()) or action.dest.upper()
            words = [*action.option_strings[:1], *[str(value)] * (action.nargs != 0)]
            yield Argument(" ".join(words), action.help or "")
    if "-- PATH" in (parser.usage or ""):
        yield Argument("-- PATH...", "only these files and folders")


def _items(
    parser: argparse.ArgumentParser, earlier: Mapping[str, argparse.ArgumentParser], depth: int = 0
) -> Iterator[str]:
    arguments = list(_arguments(parser))
    name, shared = max(
        ((name, [each for each in arguments if each in _arguments(other)]) for name, other in earlier.items()),
        key=lambda pair: len(pair[1]),
        default=("", []),
    )
    shared = shared if len(shared) >= MIN_SHARED else []
    for argument in arguments:
        if argument not in shared:
            yield item(f"`{argument.usage}`: {argument.help}".removesuffix(": "), depth)
    if shared:
        yield item(f"{listed([f'`{each.usage.split()[0]}`' for each in shared])}: as for `{name}`", depth)
    siblings: dict[str, argparse.ArgumentParser] = {}
    for action in parser._actions:
        for each in action._choices_actions if isinstance(action, argparse._SubParsersAction) else ():
            yield item(f"`{each.dest}`: {each.help}", depth)
            yield from _items(action.choices[each.dest], siblings, depth + 1)
            siblings[each.dest] = action.choices[each.dest]


def render() -> str:
    parts: list[str] = []
    earlier: dict[str, argparse.ArgumentParser] = {}
    for verb, parser in _verbs_of(make_parser(VERBS)).items():
        if verb not in FOR_CLIENTS:
            about = paragraph(" ".join(filter(None, (parser.description, parser.epilog))))
            example = examples_of(verb)[0].partition("  #")[0].rstrip()
            parts += [f"## {verb}", about, f"```sh\n{example}\n```", "\n".join(_items(parser, earlier))]
            earlier[verb] = parser
    return fill("commands", verbs="\n\n".join(filter(None, parts)))
