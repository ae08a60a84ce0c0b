"""Runs the user's rules and the built-in guards on one call, and collects their findings."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, cast

from mcp_augment.clients.records import RuleList
from mcp_augment.config.models.guards import GuardSetting
from mcp_augment.config.policy import SELF_PROTECT, Policy
from mcp_augment.core import Call, ConfigError, Finding, Project, ShellError, Verdict, describe
from mcp_augment.core.arguments import EDITING_TOOLS
from mcp_augment.core.loss import Loss, SessionFacts
from mcp_augment.guards.client_rules import client_rule_findings
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.past import Past
from mcp_augment.guards.registry import GUARDS
from mcp_augment.guards.rules import exempt_allowed, rule_findings, rules_naming
from mcp_augment.guards.scripts import counts
from mcp_augment.other_tools.meaning import Meaning, meaning_of
from mcp_augment.secrets.redaction import Redactor
from mcp_augment.shell.step import Step, Steps

UNREADABLE = "shell.unreadable"
_MAX_FINDINGS_PER_GUARD = 5


class Judgement(NamedTuple):
    findings: list[Finding]
    command: Steps
    promised: Sequence[Loss] = ()
    """What the verdict takes undo to keep."""


class Stopwatch:
    """Adds the time since the last lap to a name's total."""

    def __init__(self, totals_ms: dict[str, float]) -> None:
        self._totals_ms = totals_ms
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        before, self._last = self._last, time.perf_counter()
        self._totals_ms[name] = self._totals_ms.get(name, 0) + (self._last - before) * 1000


class Circumstances(NamedTuple):
    """What the pipeline knows of a call. With none of it, no work is the agent's own."""

    command_env: Mapping[str, str] = {}
    session: SessionFacts | None = None
    meaning: Meaning | None = None
    secrets_in: Callable[[str], list[str]] | None = None
    client_rules: Sequence[RuleList] = ()
    """Of the client that calls one of our own tools."""
    has_unseen_input: bool = False
    """The call is of a client's own shell, and that client can type into the command without telling a hook."""
    past: Past | None = None
    """Set if the call was made on an earlier day."""


def judge(
    call: Call, project: Project, policy: Policy, known: Circumstances | None = None, watch: Stopwatch | None = None
) -> Judgement:
    """Every objection to a call. A guard that fails, or a command that cannot be read, is an objection too."""
    if policy.refusal:
        return Judgement([Finding("trust", "deny", policy.refusal, final=True)], Steps())
    watch, known = watch or Stopwatch({}), known or Circumstances()
    meaning = known.meaning or meaning_of(call, project, policy.tools)
    if meaning.problem:
        reason = f"This call cannot be checked: {meaning.problem}."
        return Judgement([Finding("input", "deny", reason, instead="Send it in smaller parts.")], Steps())
    try:
        findings, is_allowed = rules_naming(policy.rules, call, meaning.names, project)
        parts = _parts(call, project, policy, known._replace(meaning=meaning))
        scripts = {parsed: list(parsed.scripts()) if parsed.command.all else [] for parsed in parts}
        watch.lap("(parsing)")
        for parsed in parts:
            parsed.is_allowed = is_allowed
            findings += [
                *client_rule_findings(known.client_rules, parsed),
                *_apply_rules(policy, parsed, scripts[parsed]),
            ]
            parsed.note_files_run()
        watch.lap("(rules)")
    except Exception as error:
        return Judgement([_failure(UNREADABLE, error)], Steps())
    objections = list(_losses_on_a_service(parts[0], policy))
    command = next((parsed.command for parsed in parts if parsed.call.tool == "Bash"), Steps())
    is_unreadable = command.problem and not meaning.may_not_be_shell
    failures = [_failure(UNREADABLE, ShellError(command.problem))] if is_unreadable else []
    for parsed in parts:
        for each in (parsed, *(script for _, script in scripts[parsed])):
            failures += _run_guards(each, policy, objections, watch, is_script=each is not parsed)
    findings += _capped(_without_incidental(objections))
    promised = [loss for parsed in parts for loss in parsed.promised]
    return Judgement(list(dict.fromkeys([*findings, *failures])), command, promised)


def _parts(call: Call, project: Project, policy: Policy, known: Circumstances) -> list[ParsedCall]:
    """The call itself, and then what it comes to if it is of another tool."""
    meaning = cast(Meaning, known.meaning)
    secrets_in = known.secrets_in or _secret_finder(project, policy)
    calls = [call, *(each for each in meaning.calls if each is not call)]
    parts = [ParsedCall(each, project, policy.secret_patterns, known.command_env, known.session) for each in calls]
    for parsed in parts:
        parsed.meaning, parsed.secrets_in, parsed.past = meaning, secrets_in, known.past
    parts[0].has_unseen_input = known.has_unseen_input
    return parts


def _secret_finder(project: Project, policy: Policy) -> Callable[[str], list[str]]:
    def secrets_in(text: str) -> list[str]:
        redactor = Redactor(project, policy.secret_patterns, policy.visible_settings)
        redactor.refresh()
        return redactor.names_in(text)

    return secrets_in


def _losses_on_a_service(parsed: ParsedCall, policy: Policy) -> Iterator[tuple[Finding, Objection]]:
    tool = parsed.meaning.description
    if tool and tool.destroys and not parsed.is_allowed and policy.guards[tool.guard].mode != "off":
        guard = next(guard for guard in GUARDS if guard.name == tool.guard)
        instead = "Show the user what it would do, and let them confirm."
        objection = Objection("ask", None, f"This {tool.destroys.rstrip('.')}.", instead)
        yield _finding(guard, policy, objection, parsed), objection


def _run_guards(
    parsed: ParsedCall,
    policy: Policy,
    objections: list[tuple[Finding, Objection]],
    watch: Stopwatch,
    *,
    is_script: bool,
) -> list[Finding]:
    """Add to `objections`, and give the guards' failures."""
    failures = []
    for guard in _guards_for(parsed, policy, is_script=is_script):
        setting = policy.guards[guard.name]
        try:
            # Each objection is kept as it comes, so that those found before a guard raises still count.
            for objection in guard.check(parsed) if guard.options is GuardSetting else guard.check(parsed, setting):
                if counts(guard, objection, parsed):
                    objections.append((_finding(guard, policy, objection, parsed), objection))
        except Exception as error:
            # A script that cannot be followed is left to undo, like any program.
            if not is_script or not isinstance(error, ShellError):
                name = UNREADABLE if isinstance(error, ShellError) else guard.name
                failures.append(_failure(name, error)._replace(observed=setting.mode == "observe"))
        watch.lap(guard.name)
    return failures


def _apply_rules(policy: Policy, parsed: ParsedCall, scripts: Sequence[tuple[Step, ParsedCall]]) -> list[Finding]:
    """What the rules object to. What they allow is taken out of the calls, and so is all that an allowed step runs."""
    findings: dict[str, Finding] = {}
    for each in (parsed, *(script for _, script in scripts)):
        each.is_allowed = parsed.is_allowed
        for finding in rule_findings(policy.rules, each):
            findings.setdefault(f"{finding.guard} {finding.verdict} {finding.reason}", finding)
        exempt_allowed(policy.rules, each)
    for step, script in scripts:
        if not all(
            each in parsed.steps for each in (step, *step.wrappers()[: bool(step.parent and step.parent.script)])
        ):
            script.steps, script.effects = [], []
    return list(findings.values())


def _guards_for(parsed: ParsedCall, policy: Policy, *, is_script: bool) -> Iterator[Guard]:
    applies = {
        "call": True,
        "change": parsed.call.tool in ("Bash", *EDITING_TOOLS),
        "steps": bool(parsed.steps),
        "git": any(step.program == "git" for step in parsed.steps),
    }
    # A rule that allows a whole tool says nothing of our own files.
    for guard in (guard for guard in GUARDS if guard.name == SELF_PROTECT or not parsed.is_allowed):
        is_about_style = guard.recommended == "off"
        if policy.guards[guard.name].mode != "off" and applies[guard.needs] and not (is_script and is_about_style):
            yield guard


def _finding(guard: Guard, policy: Policy, objection: Objection, parsed: ParsedCall) -> Finding:
    mode = policy.guards[guard.name].mode
    verdict = objection.verdict if mode in ("graded", "observe") else cast(Verdict, mode)
    is_let_through = verdict == "ask" and objection.can_be_undone and policy.is_unattended
    reason = (
        f"{objection.reason} {guard.at_stake}" if verdict == "ask" and not objection.is_weighed else objection.reason
    )
    return Finding(
        guard.name,
        "warn" if is_let_through else verdict,
        parsed.command.unknowns.show(reason.rstrip()),
        parsed.describe(objection.step) if objection.step else "",
        "" if is_let_through else objection.instead,
        observed=mode == "observe",
        final=guard.name == SELF_PROTECT,
    )


def _without_incidental(objections: list[tuple[Finding, Objection]]) -> Iterator[Finding]:
    """Drop an incidental objection if its step is refused anyway. If the dropped one was final, that refusal is too."""
    refusals = [(finding, each) for finding, each in objections if finding.verdict == "deny" and not finding.observed]
    refused = {each.step for _, each in refusals if not each.incidental}
    final = {each.step for finding, each in refusals if each.incidental and finding.final}
    for finding, objection in objections:
        if objection.incidental and objection.step in refused:
            continue
        inherits = objection.step in final and finding.verdict == "deny" and not finding.observed
        yield finding._replace(final=True) if inherits else finding


def _capped(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The first few of each guard's findings. The strictest come first, so that the cap cannot drop a refusal."""
    by_guard: dict[str, list[Finding]] = {}
    for finding in dict.fromkeys(findings):
        by_guard.setdefault(finding.guard, []).append(finding)
    for found in by_guard.values():
        yield from sorted(found, key=lambda each: (each.verdict != "deny", not each.final))[:_MAX_FINDINGS_PER_GUARD]


def _failure(guard: str, error: Exception) -> Finding:
    if isinstance(error, ShellError):
        instead = "Correct the syntax, or split it into smaller commands."
        return Finding(guard, "ask", f"This command cannot be checked: {error}.", instead=instead)
    # A ConfigError here is a mistake in a program's entry, which fails every command alike.
    instead = (
        "Tell the user."
        if isinstance(error, ConfigError)
        else "Say it another way, and tell the user about this failure."
    )
    reason = f"The check itself failed ({describe(error)}), and a call that was not checked does not run."
    return Finding(guard, "deny", reason, instead=instead)
