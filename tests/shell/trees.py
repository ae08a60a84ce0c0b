"""Lists the simple commands in our tree and in shfmt's, in one spelling.

A command is its words. A word is its text without quotes and backslashes, with `?` for each expansion.
"""

from mcp_augment.shell import syntax
from mcp_augment.shell.parser import parse
from mcp_augment.shell.words import unescape

# shfmt gives these nodes of their own.
_NOT_CALLS = ("declare", "typeset", "local", "export", "readonly", "let")


def _plain(text):
    return text.replace("\\\n", "").replace("\\", "")


def _our_nodes(node):
    yield node
    children = node if isinstance(node, list | tuple) else (getattr(node, n) for n in getattr(node, "__slots__", ()))
    for child in children:
        yield from _our_nodes(child)


def _our_word(word):
    return _plain("".join(part.text if isinstance(part, syntax.Literal) else "?" for part in word))


def our_commands(script):
    simple = (node for node in _our_nodes(parse(script)) if isinstance(node, syntax.Simple) and node.words)
    return sorted(words for node in simple if (words := list(map(_our_word, node.words)))[0] not in _NOT_CALLS)


def _their_nodes(node):
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _their_nodes(child)


def _their_text(node):
    kind = node.get("Type", "Word")
    if kind in ("Word", "DblQuoted"):
        return "".join(map(_their_text, node.get("Parts", ())))
    if kind == "ExtGlob":
        return "?"
    if kind == "SglQuoted" and node.get("Dollar"):
        return unescape(node.get("Value", ""))
    return node.get("Value", "") if kind in ("Lit", "SglQuoted") else "?"


def shfmt_commands(tree):
    calls = (node["Args"] for node in _their_nodes(tree) if node.get("Type") == "CallExpr" and node.get("Args"))
    return sorted([_plain(_their_text(word)) for word in words] for words in calls)
