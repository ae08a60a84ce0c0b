"""Guards for habits that some teams ban. They do no damage by themselves, so only the strict preset has them on."""

import re
from collections.abc import Iterator

from mcp_augment.core import Json
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.shell.options import find_subcommand, read_options
from mcp_augment.shell.step import Step
from mcp_augment.shell.wrapper_table import INTERPRETERS

_AWK_INCLUDE = "-i --include"
_TEARDOWNS = [
    f"{program} {verb}" for program in ("docker compose", "docker-compose") for verb in ("down", "stop", "rm", "kill")
]


def _check_in_place(parsed: ParsedCall, options: Json) -> Iterator[Objection]:
    edits = {e.step for e in parsed.all_effects if e.action == "write" and not e.by_redirect}
    for step in parsed.steps:
        libraries = read_options(step.arguments, _AWK_INCLUDE).values(_AWK_INCLUDE) if step.program == "awk" else []
        is_awk_edit = "inplace" in libraries
        if is_awk_edit or (step.program in ("sed", "perl", "ruby") and step in edits):
            yield Objection("deny", step, "This edits files with no diff to review.", "Use the edit tool.")


def _check_heredoc(parsed: ParsedCall, options: Json) -> Iterator[Objection]:
    for step in parsed.steps:
        if any(redirect.operator.startswith("<<") for redirect in step.redirects):
            yield Objection(
                "deny",
                step,
                "Here-documents and here-strings are banned here.",
                "Write the text to a file with the write tool.",
            )


def _check_stdin_interpreter(parsed: ParsedCall, options: Json) -> Iterator[Objection]:
    for step in parsed.steps:
        reads_stdin = (step.code and step.code is step.stdin) or step.arguments == ("-",)
        if step.program in INTERPRETERS and reads_stdin:
            instead = "Write the program to a file, and run that: `python3 script.py`."
            yield Objection("ask", step, "This feeds a program to an interpreter on stdin.", instead)


def _check_teardown(parsed: ParsedCall, options: Json) -> Iterator[Objection]:
    for step in parsed.steps:
        arguments = ("compose", *step.arguments) if step.program == "docker-compose" else step.arguments
        found = find_subcommand("docker", arguments, _TEARDOWNS) if step.program.startswith("docker") else None
        if not found or "--dry-run" in arguments or "--help" in arguments:
            continue
        valued = "-s --signal" if found[0].endswith("kill") else "-t --timeout"
        services = read_options(found[1], valued).operands
        if found[0].endswith("down") or not services:
            instead = "Name the service, as in `docker compose stop web`."
            yield Objection(
                "deny", step, "This takes down every service, including those that others are using.", instead
            )


def _is_time_limited(step: Step | None) -> bool:
    return step is not None and (step.program == "timeout" or _is_time_limited(step.parent))


def _check_regex(parsed: ParsedCall, options: Json) -> Iterator[Objection]:
    for step in parsed.steps:
        if step.program != "grep" or (options.get("allow_timeout", True) and _is_time_limited(step)):
            continue
        given = read_options(step.arguments, "-e --regexp -f -A -B -C -m --include --exclude --exclude-dir")
        if given.has("-F --fixed-strings") or step.argv[0].endswith("fgrep"):
            continue
        for pattern in given.values("-e --regexp") or given.operands[:1]:
            counts = [int(n) for pair in re.findall(r"\{(\d{0,9}),?(\d{0,9})\\?\}", pattern) for n in pair if n]
            is_nested = given.has("-P --perl-regexp") and re.search(r"(?<!\\)[*+]\)[*+{]", pattern)
            prints_a_window = given.has("-o --only-matching") and re.search(r"\.\\?\{", pattern)
            is_wide = prints_a_window and options.get("only_matching_wildcards")
            if is_nested or is_wide or max(counts, default=0) > options.get("threshold", 255):
                instead = "Use `rg -o '.{0,500}needle' file.txt`, whose matching takes linear time."
                yield Objection("deny", step, "This pattern can make grep use all memory, or run for hours.", instead)


def _check_stage_all(parsed: ParsedCall, options: Json) -> Iterator[Objection]:
    for command in parsed.git_commands:
        takes_all = command.options.has("-A --all -u --update") and not command.operands
        names_all = not {".", "./", "*", ":/", ":/."}.isdisjoint(command.operands)
        adds_all = command.verb in ("add", "stage") and (takes_all or names_all)
        if adds_all or (command.verb == "commit" and command.options.has("-a --all")):
            instead = "Name the files, as in `git add src/app.py`."
            yield Objection(
                "deny", command.step, "This stages every change, including other people's and stray files.", instead
            )


IN_PLACE_EDIT = Guard(
    "Editing files with `sed -i` and its kin.",
    _check_in_place,
    stops=("sed -i s/a/b/ src/app.py", "perl -pi -e s/a/b/ src/app.py", "awk -i inplace 1 src/app.py"),
    passes=("sed s/a/b/ src/app.py", "grep -i todo src/app.py"),
)
HEREDOC = Guard(
    "Here-documents and here-strings.",
    _check_heredoc,
    stops=("cat > notes.txt <<EOF\nhello\nEOF", "wc -w <<< hello"),
    passes=("echo '<<EOF'", "echo $((1 << 4))"),
)
STDIN_INTERPRETER = Guard(
    "A program fed to an interpreter on stdin.",
    _check_stdin_interpreter,
    stops=("echo 'print(1)' | python3", "node - < script.js"),
    passes=("cat data.json | python3 script.py", "python3 -c 'print(1)'"),
)
COMPOSE_TEARDOWN = Guard(
    "`docker compose down`, and `stop`, `rm` or `kill` with no service named.",
    _check_teardown,
    stops=("docker compose down", "docker-compose -f dev.yml stop"),
    passes=("docker compose stop web", "docker compose up -d"),
)
RUNAWAY_REGEX = Guard(
    "`grep` with a huge repeat count, or with nested quantifiers under `-P`.",
    _check_regex,
    stops=("grep -oE '.{0,5000}needle' log.txt", "grep -P '(a+)+b' log.txt"),
    passes=("grep -E 'a{1,20}' log.txt", "grep -F '{9999}' log.txt", "timeout 5 grep -E '.{0,5000}x' log.txt"),
    options={
        "threshold": ("count", "The largest repeat count that passes. 255 unless set."),
        "allow_timeout": ("flag", "Whether a grep under `timeout` passes. True unless set."),
        "only_matching_wildcards": ("flag", "Whether any counted `.` under `-o` is stopped. False unless set."),
    },
)
STAGE_ALL = Guard(
    "`git add -A`, `git add .`, `git commit -a` and the like.",
    _check_stage_all,
    stops=("git add -A", "git add .", "git commit -am wip"),
    passes=("git add src/app.py", "git commit --amend", "git add --dry-run ."),
)
