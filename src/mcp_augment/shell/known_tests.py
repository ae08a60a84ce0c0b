"""Says whether a shell test holds, where its words alone decide that."""

from collections.abc import Callable
from fnmatch import fnmatchcase

from mcp_augment.shell import syntax

KnownText = Callable[[syntax.Word], str | None]
"""Gives a word's text, if that is the same on every path through the command."""


def is_test(node: syntax.Node) -> bool:
    if isinstance(node, syntax.Simple) and node.words:
        return syntax.literal_text(node.words[0]) in ("[", "test")
    return isinstance(node, syntax.Test)


def truth_of(node: syntax.Node, known_text: KnownText) -> bool | None:
    """For `[ a = b ]`, `[ -z a ]` and their kin. None for anything else."""
    if isinstance(node, syntax.Sequence) and len(node.commands) == 1:
        return truth_of(node.commands[0], known_text)
    if not isinstance(node, syntax.Simple | syntax.Test) or not is_test(node):
        return None
    is_simple = isinstance(node, syntax.Simple)
    match [text for text in map(known_text, node.words[is_simple:]) if text != "]"]:
        case ["-z" | "-n" as operator, str(text)]:
            return bool(text) == (operator == "-n")
        case [str(left), "=" | "==" | "!=" as operator, str(right)]:
            return (left == right or (not is_simple and fnmatchcase(left, right))) == (operator != "!=")
    return None


def chosen_arms(node: syntax.Case, known_text: KnownText) -> list[syntax.CaseArm] | None:
    """The one arm that a `case` takes, or no arm. None if that cannot be told."""
    if (subject := known_text(node.subject)) is None or any(arm.falls_through for arm in node.arms):
        return None
    for arm in node.arms:
        patterns = [known_text(pattern) for pattern in arm.patterns]
        if any(each is None or "(" in each for each in patterns):
            return None
        if any(fnmatchcase(subject, each or "") for each in patterns):
            return [arm]
    return []
