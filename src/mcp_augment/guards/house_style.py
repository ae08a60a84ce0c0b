"""Guards for habits that some teams ban. They do no damage by themselves, so only the strict preset has them on."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from mcp_augment.config.models.guards import GuardSetting
from mcp_augment.config.values import Flag, Number
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.programs.matching import entry_for, find_subcommand
from mcp_augment.shell.options import options_of

_TEARDOWNS = [("docker", "compose", verb) for verb in ("down", "stop", "rm", "kill")]


def check_in_place(parsed: ParsedCall) -> Iterator[Objection]:
    edits = {e.step for e in parsed.all_effects if e.action == "write" and not e.by_redirect}
    for step in parsed.steps:
        is_awk_edit = step.program == "awk" and "inplace" in options_of("awk", step.arguments).values("-i --include")
        if is_awk_edit or (step.program in ("sed", "perl", "ruby") and step in edits):
            yield Objection("deny", step, "This edits files with no diff to review.", "Use the edit tool.")


def check_heredoc(parsed: ParsedCall) -> Iterator[Objection]:
    for step in parsed.steps:
        if any(redirect.operator.startswith("<<") for redirect in step.redirects):
            instead = "Write the text to a file with the write tool."
            yield Objection("deny", step, "Here-documents and here-strings are banned here.", instead)


def check_stdin_interpreter(parsed: ParsedCall) -> Iterator[Objection]:
    for step in parsed.steps:
        reads_stdin = (step.code and step.code is step.stdin) or step.arguments == ("-",)
        if entry_for(step.program).interpreter and reads_stdin:
            instead = "Write the program to a file, and run that: `python3 script.py`."
            yield Objection("ask", step, "This feeds a program to an interpreter on stdin.", instead)


def check_teardown(parsed: ParsedCall) -> Iterator[Objection]:
    for step in parsed.steps:
        path = find_subcommand(step.program, step.arguments).path
        if path not in _TEARDOWNS or "--dry-run" in step.arguments or "--help" in step.arguments:
            continue
        if path[-1] == "down" or not options_of(step.program, step.arguments).operands:
            reason = "This takes down every service, including those that others are using."
            yield Objection("deny", step, reason, "Name the service, as in `docker compose stop web`.")


class RegexOptions(GuardSetting):
    threshold: Annotated[int, Number(0)] = Field(255, description="The largest repeat count that passes.")
    allow_timeout: Flag = Field(True, description="Whether a grep under `timeout` passes.")
    only_matching_wildcards: Flag = Field(False, description="Whether any counted `.` under `-o` is stopped.")


def check_regex(parsed: ParsedCall, options: RegexOptions) -> Iterator[Objection]:
    for step in parsed.steps:
        if step.program != "grep" or (
            options.allow_timeout and any(each.program == "timeout" for each in step.wrappers())
        ):
            continue
        given = options_of("grep", step.arguments)
        if given.has("-F --fixed-strings") or step.argv[0].endswith("fgrep"):
            continue
        for pattern in given.values("-e --regexp") or given.operands[:1]:
            counts = [int(n) for pair in re.findall(r"\{(\d{0,9}),?(\d{0,9})\\?\}", pattern) for n in pair if n]
            is_nested = given.has("-P --perl-regexp") and re.search(r"(?<!\\)[*+]\)[*+{]", pattern)
            prints_a_window = given.has("-o --only-matching") and re.search(r"\.\\?\{", pattern)
            is_wide = prints_a_window and options.only_matching_wildcards
            if is_nested or is_wide or max(counts, default=0) > options.threshold:
                instead = "Use `rg -o '.{0,500}needle' file.txt`, whose matching takes linear time."
                yield Objection("deny", step, "This pattern can make grep use all memory, or run for hours.", instead)


def check_stage_all(parsed: ParsedCall) -> Iterator[Objection]:
    for command in parsed.git_commands:
        takes_all = command.options.has("-A --all -u --update") and not command.operands
        names_all = not {".", "./", "*", ":/", ":/."}.isdisjoint(command.operands)
        adds_all = command.verb in ("add", "stage") and (takes_all or names_all)
        if adds_all or (command.verb == "commit" and command.options.has("-a --all")):
            reason = "This stages every change, including other people's and stray files."
            yield Objection("deny", command.step, reason, "Name the files, as in `git add src/app.py`.")


IN_PLACE_EDIT = Guard(
    "shell.in_place_edit",
    "Editing files with `sed -i`, `perl -i` and the like.",
    check_in_place,
    stops=("sed -i s/a/b/ src/app.py", "perl -pi -e s/a/b/ src/app.py", "awk -i inplace 1 src/app.py"),
    passes=("sed s/a/b/ src/app.py", "grep -i todo src/app.py"),
    recommended="off",
    strict="deny",
)


HEREDOC = Guard(
    "shell.heredoc",
    "Here-documents and here-strings.",
    check_heredoc,
    stops=("cat > notes.txt <<EOF\nhello\nEOF", "wc -w <<< hello"),
    passes=("echo '<<EOF'", "echo $((1 << 4))"),
    recommended="off",
    strict="deny",
)


STDIN_INTERPRETER = Guard(
    "shell.stdin_interpreter",
    "A program fed to an interpreter on stdin.",
    check_stdin_interpreter,
    stops=("echo 'print(1)' | python3", "node - < script.js"),
    passes=("cat data.json | python3 script.py", "python3 -c 'print(1)'"),
    recommended="off",
    strict="ask",
)


COMPOSE_TEARDOWN = Guard(
    "shell.compose_teardown",
    "`docker compose down`, and `stop`, `rm` or `kill` with no service named.",
    check_teardown,
    stops=("docker compose down", "docker-compose -f dev.yml stop"),
    passes=("docker compose stop web", "docker compose up -d"),
    recommended="off",
    strict="deny",
)


RUNAWAY_REGEX = Guard(
    "shell.runaway_regex",
    "`grep` with a huge repeat count, or with nested quantifiers under `-P`.",
    check_regex,
    stops=("grep -oE '.{0,5000}needle' log.txt", "grep -P '(a+)+b' log.txt"),
    passes=("grep -E 'a{1,20}' log.txt", "grep -F '{9999}' log.txt", "timeout 5 grep -E '.{0,5000}x' log.txt"),
    recommended="off",
    strict="deny",
    options=RegexOptions,
)


STAGE_ALL = Guard(
    "git.stage_all",
    "Staging every change at once.",
    check_stage_all,
    stops=("git add -A", "git add .", "git commit -am wip"),
    passes=("git add src/app.py", "git commit --amend", "git add --dry-run ."),
    recommended="off",
    strict="deny",
    needs="git",
)
