"""Finds a program's entry, however a command spells its name."""

from mcp_augment.programs.entries import ProgramEntry
from mcp_augment.programs.loading import catalogue

UNKNOWN_PROGRAM = ProgramEntry()


def program_name(word: str) -> str:
    """`/usr/bin/python3.12` is `python`, and `prisma@5` is `prisma`. Case is ignored, as it is by macOS's disks."""
    aliases = catalogue().aliases
    name = word.rpartition("/")[2].lower()
    name = name.partition("@")[0] or name
    stem = name.rstrip("0123456789.")
    if entry_for(aliases.get(stem, stem)).versioned:
        name = stem
    return aliases.get(name, name)


def entry_for(program: str) -> ProgramEntry:
    """The entry for a name that `program_name` gave, or the blank entry."""
    return catalogue().entries.get(program, UNKNOWN_PROGRAM)
