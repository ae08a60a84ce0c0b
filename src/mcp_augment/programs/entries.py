"""The records that a program's TOML entry is parsed into. Each field is a key, and docs/programs.md explains them all.

A string field that holds options lists them with spaces between, as in `"-r -R --recursive"`.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Patterns = tuple[str, ...]
"""Patterns for a program's arguments, as `programs.matching` reads them. One that matches is enough."""
Condition = bool | Patterns
"""Always, never, or when the arguments match."""


class FileUse(NamedTuple):
    """What a program does to the files that its arguments name."""

    operands: Literal[
        "", "read", "send", "create", "generate", "truncate", "delete", "trash", "permit", "copy", "move", "link"
    ] = ""
    skip: int = 0
    skip_unless: str = ""
    recursive: bool = False
    networked: bool = False
    default: str = ""
    # Options whose value is a file.
    reads: str = ""
    writes: str = ""
    sends: str = ""
    creates: str = ""
    generates: str = ""
    # Options that change what happens to the operands.
    recursive_with: str = ""
    writes_with: str = ""
    creates_with: str = ""
    deletes_with: str = ""
    replaces_with: str = ""
    nothing_with: str = ""


class Wrapper(NamedTuple):
    """Where a program's arguments hold another command, and how that command is run."""

    form: Literal["argv", "joined", "each", "none"] = "argv"
    skip: int = 0
    script: str = ""
    chdir: str = ""
    env: str = ""
    nothing_with: str = ""
    after_separator: bool = False
    script_on_stdin: bool = False
    same_shell: bool = False
    remote: bool = False


class Interpreter(NamedTuple):
    """How a program is given source code to run."""

    language: Literal["shell", "python", "javascript", "ruby", "perl", "php", "powershell"]
    code: str = ""
    nothing_with: str = ""


class PromptUse(NamedTuple):
    """The arguments with which a program waits for commands to be typed into it."""

    example: str
    options: str = ""
    value_options: str = ""
    max_operands: int = 0
    when: Patterns = ("",)
    unless: Patterns = ()


class GuardedUse(NamedTuple):
    """Uses of a program that one guard stops for one reason."""

    name: Literal[
        "data.database",
        "git.gate_bypass_env",
        "git.history",
        "infra.cloud",
        "infra.containers",
        "infra.publish",
        "self.protect",
        "shell.pipe_to_shell",
        "shell.secret_exfiltration",
        "shell.system",
    ]
    reason: str
    when: Patterns = ("",)
    unless: Patterns = ()
    instead: str = ""
    refuses: bool = False


class ProgramEntry(NamedTuple):
    """A program, or one of its subcommands. The blank entry stands for a program that we know nothing of."""

    value_options: str = ""
    """Once loaded, this also holds the global options, and those that the other fields name as taking a value."""
    global_options: str = ""
    single_dash: bool = False
    files: FileUse | None = None
    runs: Wrapper | None = None
    read_only: bool = False
    read_only_unless: str = ""
    overwrites: bool = False
    overwrites_with: str = ""
    dry_run_with: str = ""
    # A subcommand's table may not set the fields from here on.
    subcommands: Mapping[str, "ProgramEntry"] = {}
    aliases: str = ""
    same_for: str = ""
    short_for: str = ""
    versioned: bool = False
    interpreter: Interpreter | None = None
    prompt: PromptUse | None = None
    guard: tuple[GuardedUse, ...] = ()
    downloads: Condition = False
    uploads: Condition = False
    console: Condition = False
    takes_sql: bool = False
    privileged: bool = False
    prints_input: bool = False
    only_counts: bool = False
    transparent: bool = False
    runs_packages: bool = False
    from_package: bool = False
    exit_1_is_answer: bool = False
    queries: tuple[str, ...] = ()
    never_pushes: str = ""
    stops: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()
