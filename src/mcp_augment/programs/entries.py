"""The records that a program's TOML entry is parsed into. Each field is a key. docs/reference/programs.md has an entry.

Write a program's name in lower case, and quote one that holds a dot: `["manage.py"]`. A name that ends in `*` covers
every program that starts so and has no entry of its own. In TOML a key belongs to the nearest header above it, so the
entry's own keys go before `[[NAME.guard]]`.

Names and options are listed in one string, with spaces between them: `"-r -R --recursive"`. A key with no default is
required.

Some programs mean more than their words say, and have Python as well. It still takes their options from the entry,
through `options_of` in `shell/options.py`:

- The files of `find`, `dd`, `tar`, `curl` and the like: `_SPECIAL` in `shell/effects.py`.
- The commands of `eval`, `source`, `xargs` and the like: `_SPECIAL` in `shell/wrappers.py`.
- What a delete, a git command or SQL would lose: `guards/deletes.py`, `guards/git_*.py` and `guards/database.py`.
- What task runners, package managers and scripts run: `shell/scripts/`.
- PowerShell and AppleScript: `shell/powershell/` and `programs/applescript.py`.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Patterns = tuple[str, ...]
"""Patterns for a program's arguments. One that matches is enough.

A pattern is the words that follow the program's name, in order, and options that may stand anywhere:

    volume rm           That subcommand, in any case, whatever follows.
    volume rm|prune     Either word in the second place.
    * delete-*          Any first word, and a second that starts with `delete-`.
    ... delete          `delete` at any depth, but not after a verb such as `list`, where it would be a name.
    uninstall ... web   `web` among any operands after `uninstall`.
    down -v|--volumes   `down` with either option. `-v` also matches in a short cluster such as `-fv`.
    api -X=delete       `api` with `-X DELETE`, `-X=DELETE` or `-XDELETE`. The value may hold `*`.
"""
Condition = bool | Patterns
"""Always, never, or when the arguments match."""


class FileUse(NamedTuple):
    """What a program does to the files that its arguments name. The file guards, the user's rules and undo see this."""

    operands: Literal[
        "", "read", "send", "create", "generate", "truncate", "delete", "trash", "permit", "copy", "move", "link"
    ] = ""
    """What happens to each argument that is neither an option nor an option's value:

        read              Its contents are shown or passed on.
        send              It leaves the machine.
        create            It is made or touched, and no contents are lost. Only `self.protect` objects.
        generate          It is filled with something that the agent does not see: a write if it exists, else `create`.
        truncate          Its contents are replaced.
        delete, trash     It is deleted, or moved to the trash.
        permit            Its mode or owner changes.
        copy, move, link  The last operand, or the value of `-t`, is the destination of the others.
    """
    skip: int = 0
    """How many leading operands are not files, such as a pattern or a mode."""
    skip_unless: str = ""
    """Options that supply the skipped operand, as `grep -e` does."""
    recursive: bool = False
    """It always enters folders."""
    networked: bool = False
    """An operand such as `host:path` or `s3://bucket` is on another machine."""
    default: str = ""
    """The operand that it takes when it is given none, as `vercel env pull` takes `.env.local`."""
    reads: str = ""
    """Options whose value is a file that is read."""
    writes: str = ""
    """Options whose value is a file that is written."""
    sends: str = ""
    """Options whose value is a file that leaves the machine."""
    creates: str = ""
    """Options whose value is a file that is treated as by `create`, above."""
    generates: str = ""
    """Options whose value is a file that is treated as by `generate`, above."""
    recursive_with: str = ""
    """Options that make it enter folders."""
    writes_with: str = ""
    """Options with which the operands are written instead, as by `sed -i`."""
    creates_with: str = ""
    """Options with which the operands are created instead, as by `install -d`."""
    deletes_with: str = ""
    """Options with which it also deletes what it has read, as `zip -m` does."""
    replaces_with: str = ""
    """Options with which a generator writes over what is in the folder that is its last operand."""
    nothing_with: str = ""
    """Options with which it shows no contents and changes nothing."""


class Wrapper(NamedTuple):
    """Where a program's arguments hold another command, which is then judged like any other.

    `runs = {}` says that the operands are that command, as for `nohup`.
    """

    form: Literal["argv", "joined", "each", "none"] = "argv"
    """What the operands are. `argv`: the command's words. `joined`: shell text once they are joined, as by `ssh`.
    `each`: each is shell text. `none`: no command, so that only `script` counts."""
    skip: int = 0
    """How many operands come before the command, such as a host or a duration."""
    script: str = ""
    """Options whose value is shell text."""
    chdir: str = ""
    """Options whose value is the folder to run in."""
    env: str = ""
    """Options whose value is `NAME=value`."""
    nothing_with: str = ""
    """Options with which nothing is run."""
    after_separator: bool = False
    """When there is a `--`, the command is what follows it."""
    script_on_stdin: bool = False
    """Given no command, it runs its input as shell text."""
    same_shell: bool = False
    """The command runs in the calling shell, so that a `cd` in it lasts."""
    remote: bool = False
    """The command runs in a container or on another machine, whose files we cannot look at."""


class Interpreter(NamedTuple):
    """How a program is given source code to run."""

    language: Literal["shell", "python", "javascript", "ruby", "perl", "php", "powershell"]
    """The language in which the code is read."""
    code: str = ""
    """Options whose value is the source code. For a shell, `-c` is built in."""
    nothing_with: str = ""
    """Options with which nothing is run."""


class PromptUse(NamedTuple):
    """The arguments with which a program waits for commands to be typed into it, which `shell.unseen_input` stops.

    List only the arguments that leave it at its prompt. With any other, it passes.
    """

    example: str
    """A command that gives it its work as an argument. The refusal suggests this."""
    options: str = ""
    """The options without a value that leave it at its prompt. Under `single_dash`, write them in lower case."""
    value_options: str = ""
    """The same, for options that take a value."""
    max_operands: int = 0
    """How many operands it may have, such as a host, a database or a subcommand."""
    when: Patterns = ("",)
    """One of these must match. Unless it is given, every use matches."""
    unless: Patterns = ()
    """None of these may match."""


class GuardedUse(NamedTuple):
    """Uses of a program that one guard stops for one reason, as a `[[NAME.guard]]` table.

    For each guard, the first table that matches is used. A command that asks for help or a dry run matches none.
    """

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
    """The guard, whose summary says what it is for. `data.database` passes a use in a test environment, and
    `shell.secret_exfiltration`, for a use that prints a credential, asks only if the agent would see the output."""
    reason: str
    """A sentence that says what the command would do.

    For `shell.system`, start it with "Destructive command", which clients look for.
    """
    when: Patterns = ("",)
    """One of these must match. Unless it is given, every use matches."""
    unless: Patterns = ()
    """None of these may match."""
    instead: str = ""
    """A sentence with a safe alternative, in place of the guard's own. A command in backticks must pass the guards."""
    refuses: bool = False
    """Nobody would approve it, so a guard in `graded` mode refuses and does not ask."""


class ProgramEntry(NamedTuple):
    """A program, or one of its subcommands. The blank entry stands for a program that we know nothing of."""

    value_options: str = ""
    """Options that take a value. If there are subcommands, only those that come before the subcommand.

    List those that can come before a file or a wrapped command. Never list one that takes no value, since it would
    hide the next word. Once loaded, this also holds the global options, and those that `files`, `runs` and
    `interpreter` name as taking a value.
    """
    global_options: str = ""
    """Options that take a value both before a subcommand and after it."""
    single_dash: bool = False
    """`-name` is one option, and not four letters."""
    files: FileUse | None = None
    """What it does to files."""
    runs: Wrapper | None = None
    """Which of its arguments are another command."""
    read_only: bool = False
    """It changes nothing, whatever its arguments. It then needs no checkpoint, and runs during a pause.

    Among subcommands, only git's are consulted for this.
    """
    read_only_unless: str = ""
    """It changes nothing unless it is given one of these options."""
    overwrites: bool = False
    """It may replace files that its arguments do not name, so undo treats it as destructive."""
    overwrites_with: str = ""
    """The same, but only with one of these options."""
    dry_run_with: str = ""
    """For a subcommand of git: the options beside `--dry-run` with which it does nothing."""
    # A subcommand's table may not set the fields from here on.
    subcommands: Mapping[str, "ProgramEntry"] = {}
    """A table for each subcommand that has options, files or a command of its own. `guard` needs none.

    The key is the words after the program's name. Commas separate subcommands that share a table, as in
    `subcommands."issue create, pr create".files.sends = "-F"`.
    """
    aliases: str = ""
    """Other names of this program. A step that uses one is judged as the entry's program."""
    same_for: str = ""
    """Other programs of which the whole entry is true. They keep their own names."""
    short_for: str = ""
    """The program and subcommand that it stands for: `docker-compose` is short for `docker compose`."""
    versioned: bool = False
    """Its name may end in a version, as `python3.12` does."""
    interpreter: Interpreter | None = None
    """How it is given source code."""
    prompt: PromptUse | None = None
    """When it waits for typed commands."""
    guard: tuple[GuardedUse, ...] = ()
    """The uses that a guard stops. The tests require an example of each in `stops`."""
    downloads: Condition = False
    """Its output comes from the network, so piping it to a shell asks."""
    uploads: Condition = False
    """It puts its input on the network, so piping a secret to it is refused."""
    console: Condition = False
    """It runs the code in its arguments against an application's database."""
    takes_sql: bool = False
    """Its arguments and its input may be SQL statements."""
    privileged: bool = False
    """It acts as another user, so `shell.privilege` asks."""
    prints_input: bool = False
    """Its output shows its arguments or its input. `files.operands = "read"` implies this."""
    only_counts: bool = False
    """It prints only a count or a checksum of its input, so it may be given a secret."""
    transparent: bool = False
    """It is a wrapper that changes nothing itself, and so is read-only if its command is."""
    runs_packages: bool = False
    """`PROGRAM NAME` runs an installed program, as `yarn prisma` does, and `PROGRAM create X` runs `create-X`."""
    from_package: bool = False
    """It can be the `NAME` that such a program runs."""
    exit_1_is_answer: bool = False
    """Exit status 1 means "no" and is not a failure, as for `grep`."""
    queries: tuple[str, ...] = ()
    """It runs during a pause if its first two arguments start with one of these texts, such as `"ls"`."""
    never_pushes: str = ""
    """For git: its own verbs that push nothing. Any other word may be an alias for a push."""
    stops: tuple[str, ...] = ()
    """Commands that must be asked about or refused. The tests require some, unless the program is read-only.

    Examples are only judged, in a git project with unsaved work in `src/`, an ignored `build/` and secrets in `.env`.
    The tests repeat them with each option that takes a value put before the subcommand.
    """
    passes: tuple[str, ...] = ()
    """Commands that must get no finding. The tests require some."""
