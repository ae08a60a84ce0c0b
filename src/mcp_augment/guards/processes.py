"""The guard `shell.broad_kill`, which asks before a kill by name hits processes that the agent did not start."""

import os
import re
from collections.abc import Iterator, Sequence

from mcp_augment.core import name_some, one_line
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.past import doubt
from mcp_augment.shell.options import Options, options_of, read_options
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import is_known
from mcp_augment.system.process_list import RunningProcess, all_processes, matching

_BY_ID = "Find your own with `pgrep -af vite`, and kill those by their ids."
_PGREP_VALUES = "-u -U --user --uid --euid --signal -P --parent -t -F --pidfile -g -G -s -d --ns"
_PICK_BY_OTHER_MEANS = "-P --parent -F --pidfile -g -s -t"
# This is the shell or the guard that was handed the command itself.
_MENTIONS_A_KILL = re.compile(r"\b(pkill|killall|pgrep|pidof)\b|\bgrep\b.*\bkill\b")


def check(parsed: ParsedCall) -> Iterator[Objection]:
    for step in parsed.steps:
        if step.remote or not (selectors := _selectors(step, parsed)):
            continue
        if parsed.past:
            yield doubt(step, "what was running")
            continue
        running = {each.pid: each for each in all_processes()}
        hit = [running[pid] for each in selectors for pid in matching(each, parsed.project.env) if pid in running]
        others = [
            each for each in hit if not _MENTIONS_A_KILL.search(each.command) and not _is_agents(each, running, parsed)
        ]
        if others:
            listed = name_some((f"{one_line(each.command, 50)} ({each.pid})" for each in others), 3)
            yield Objection("ask", step, f"This also ends processes that this session did not start: {listed}.", _BY_ID)


def _selectors(step: Step, parsed: ParsedCall) -> list[list[str]]:
    """For a step that kills by name, the arguments with which `pgrep` lists the same processes."""
    if step.program in ("pkill", "killall"):
        return [] if step.arguments[:1] == ("-0",) else _selectors_of(step)
    if step.program != "kill" or step.arguments[:1] in (("-0",), ("-l",)):
        return []
    feeding = parsed.command.unknowns.producers("".join(step.arguments))
    for each in feeding:
        feeding += [earlier for earlier in parsed.command.unknowns.producers(each.stdin) if earlier not in feeding]
    if any(each.program == "ps" for each in feeding):
        return _selectors_of_search([options_of("grep", each.arguments) for each in feeding if each.program == "grep"])
    return [found for each in feeding if each.program in ("pgrep", "pidof") for found in _selectors_of(each)]


def _selectors_of_search(searches: list[Options]) -> list[list[str]]:
    """For `ps aux | grep NAME`. With more than one search, what is left cannot be told."""
    patterns = [each.operands[0] for each in searches if each.operands and not each.has("-v")]
    return [["-f", "--", pattern] for pattern in patterns if len(patterns) == 1 and is_known(pattern)]


def _selectors_of(step: Step) -> list[list[str]]:
    without_signal = [word for word in step.arguments if not re.fullmatch(r"-(\d+|[A-Z]{3,}\d?)", word)]
    options = read_options(without_signal, _PGREP_VALUES)
    names: Sequence[str] = [name for name in options.operands if name and is_known(name)]
    if step.program in ("killall", "pidof"):
        flags = [] if options.has("-r --regexp -m") else ["-x"]
        return [[*flags, "--", os.path.basename(name)[:15]] for name in names if not options.has("-l --list")]
    if options.has(_PICK_BY_OTHER_MEANS):
        return []
    long_forms = {
        "-f": "--full",
        "-x": "--exact",
        "-i": "--ignore-case",
        "-n": "--newest",
        "-o": "--oldest",
        "-v": "--inverse",
    }
    return [
        [*(flag for flag, long in long_forms.items() if options.has(f"{flag} {long}")), "--", name] for name in names
    ]


def _is_agents(process: RunningProcess, running: dict[int, RunningProcess], parsed: ParsedCall) -> bool:
    """Whether it, or one that started it, began while a command of this session's was running."""
    family = [process]
    for each in family:
        family += [running[each.parent]] if each.parent in running and running[each.parent] not in family else []
    return parsed.session is not None and parsed.session.was_running_a_command([each.started for each in family])


BROAD_KILL = Guard(
    "shell.broad_kill",
    "Killing by name, when that would hit a running process that this session did not start.",
    check,
    # These assume that a process called `python` is running.
    stops=("pkill -f python", "kill $(pgrep -f python)"),
    passes=("pkill -f no-such-server", "kill 4242", "pgrep -f python"),
    recommended="ask",
    at_stake="What they hold in memory cannot be brought back.",
)
