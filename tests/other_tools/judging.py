"""Judges a call of any tool. Nothing is run."""

import json

from mcp_augment.core import Call, in_force, strictest
from mcp_augment.guards.judge import judge


def call_in(example):
    """From a tool's name and then its JSON input."""
    name, _, given = example.partition(" ")
    return name, json.loads(given or "{}")


def findings(scratch, example, given=None):
    name, given = (example, given) if given is not None else call_in(example)
    return in_force(judge(Call(name, given, str(scratch.root)), scratch.project(), scratch.policy()).findings)


def verdict(scratch, example, given=None):
    found = findings(scratch, example, given)
    assert not [each for each in found if "check itself failed" in each.reason]
    return strictest(found)
