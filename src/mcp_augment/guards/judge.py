"""Puts one call to the rules and the guards."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, cast

from mcp_augment.config.policy import SELF_PROTECT, GuardSetting, Policy
from mcp_augment.errors import ShellError, describe
from mcp_augment.guards.guard import Guard
from mcp_augment.guards.registry import GUARDS
from mcp_augment.guards.rules import lift_allowed, rule_findings
from mcp_augment.guards.scene import Scene
from mcp_augment.model import Call, Finding, Verdict
from mcp_augment.project import Project
from mcp_augment.shell.step import Steps

UNREADABLE = "shell.unreadable"
_MAX_FINDINGS_PER_GUARD = 5


class Judgement(NamedTuple):
    findings: list[Finding]
    command: Steps


def judge(call: Call, project: Project, policy: Policy, command_env: Mapping[str, str] = {}) -> Judgement:
    """Every objection to a call. A guard that fails, or a command that cannot be read, is an objection too."""
    if policy.refusal:
        return Judgement([Finding("trust", "deny", policy.refusal, final=True)], Steps())
    extra_secret_paths = policy.guards["shell.secret_exfiltration"].options.get("extra_secret_paths", ())
    try:
        scene = Scene(call, project, extra_secret_paths, command_env)
        findings = list(rule_findings(policy.rules, scene))
        lift_allowed(policy.rules, scene)
    except Exception as error:
        return Judgement([_failure(UNREADABLE, error)], Steps())
    for guard in GUARDS:
        setting = policy.guards[guard.name]
        if setting.mode != "off":
            try:
                findings += list(dict.fromkeys(_findings(guard, setting, scene)))[:_MAX_FINDINGS_PER_GUARD]
            except Exception as error:
                findings.append(_failure(guard.name, error)._replace(observed=setting.mode == "observe"))
    if scene.command.problem:
        findings.append(_failure(UNREADABLE, ShellError(scene.command.problem)))
    return Judgement(findings, scene.command)


def _findings(guard: Guard, setting: GuardSetting, scene: Scene) -> Iterator[Finding]:
    # The strictest come first, so that the cap on their number cannot drop a refusal.
    for objection in sorted(guard.check(scene, setting.options), key=lambda each: each.verdict != "deny"):
        verdict = objection.verdict if setting.mode in ("graded", "observe") else cast(Verdict, setting.mode)
        step = scene.command.describe(objection.step) if objection.step else ""
        reason = scene.command.unknowns.show(objection.reason)
        observed, final = setting.mode == "observe", guard.name == SELF_PROTECT
        yield Finding(guard.name, verdict, reason, step, objection.instead, observed, final)


def _failure(guard: str, error: Exception) -> Finding:
    if isinstance(error, ShellError):
        instead = "Correct the syntax, or split it into smaller commands."
        return Finding(guard, "ask", f"This command cannot be checked: {error}.", instead=instead)
    reason = f"The check itself failed ({describe(error)}), and a call that was not checked does not run."
    return Finding(guard, "deny", reason, instead="Say it another way, and tell the user about this failure.")
