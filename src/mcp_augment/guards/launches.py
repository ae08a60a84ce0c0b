"""The guards `shell.privilege` and `shell.pipe_to_shell`, which judge how a program is started and not what it does."""

import re
from collections.abc import Iterator

from mcp_augment.config.models.guards import GuardSetting
from mcp_augment.guards.guard import Objection, entry_objections
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.programs.matching import entry_for, matches
from mcp_augment.shell.step import Step

_PYTHON_RUNS_DOWNLOAD = r"(?<![\w.'\"])exec\([\w.]*(urlopen|requests\.get)\("
_SAVE_AND_READ = "Save it with `curl -fsSL https://example.com/install.sh -o /tmp/install.sh`, read it, then run it."


def check_privilege(parsed: ParsedCall, options: GuardSetting) -> Iterator[Objection]:
    for step in parsed.steps:
        only_asks = len(step.arguments) == 1 and step.arguments[0] in ("--help", "-h", "--version", "-V", "-l", "-k")
        if entry_for(step.program).privileged and not only_asks:
            reason = f"{step.program} runs this with another user's privileges."
            yield Objection("ask", step, reason, "Do it without privileges, or give the user the command to run.")


def check_pipe_to_shell(parsed: ParsedCall, options: GuardSetting) -> Iterator[Objection]:
    fed = parsed.command.fed_by(filter(_downloads, parsed.command.all))
    for step in parsed.steps:
        producers = parsed.command.unknowns.producers(_where_commands_start(step)) if fed else []
        fetches_own_code = step.program == "python" and step.code and re.search(_PYTHON_RUNS_DOWNLOAD, step.code)
        if fetches_own_code or any(producer in fed for producer in producers):
            yield Objection("ask", step, "This runs a download as a program, unread.", _SAVE_AND_READ)
    yield from entry_objections("shell.pipe_to_shell", parsed.steps, "ask", _SAVE_AND_READ)


def _downloads(step: Step) -> bool:
    return matches(entry_for(step.program).downloads, step.program, step.arguments)


def _where_commands_start(step: Step) -> str:
    """The first character of each line of code that a step runs. An unknown there is itself run as code.

    A download further along a line only fills in a value, as in `python -c "print('$(curl ...)')"`.
    """
    starts = "".join(line.lstrip()[:1] for line in step.code.splitlines())
    is_bare = step.argv and not step.parent and len(step.argv[0]) == 1
    return starts + step.argv[0] if is_bare else starts
