"""The examples at the end of each verb's help."""

import tomllib
from importlib.resources import files


def examples_of(verb: str) -> list[str]:
    """Each is a command line with a comment."""
    pairs = tomllib.loads(files(__package__).joinpath("examples.toml").read_text("utf-8"))[verb]
    commands = [f"mcp-augment {verb} {arguments}".rstrip() for arguments, _ in pairs]
    width = max(map(len, commands))
    return [f"{command:<{width}}  # {about}" for command, (_, about) in zip(commands, pairs, strict=True)]
