"""Tests the `examples` and `counterexamples` of a project's rules, for `trust` and `check --examples`."""

from collections.abc import Sequence
from typing import NamedTuple

from mcp_augment.clients.tools import calls_of
from mcp_augment.config.layers import Layer
from mcp_augment.config.models.guards import Rule, RuleExample
from mcp_augment.config.policy import Policy, build_policy
from mcp_augment.config.rules import FILE_TOOLS
from mcp_augment.core import Call, CallError, Project, one_line
from mcp_augment.core.arguments import PARAMETERS, described_call
from mcp_augment.guards.judge import judge
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.registry import GUARDS
from mcp_augment.guards.rules import exempt_allowed, rules_naming
from mcp_augment.other_tools.meaning import meaning_of


class ExampleResults(NamedTuple):
    count_tested: int
    failures: list[str]


def try_examples(layers: Sequence[Layer], project: Project) -> ExampleResults:
    """Put each example to its own rule alone. Nothing is run, and no state is read or written."""
    policy = build_policy(layers, GUARDS)
    policy = policy._replace(guards={name: each.replace(mode="off") for name, each in policy.guards.items()})
    count, failures = 0, []
    for source, rule in ((layer.source, rule) for layer in layers for rule in layer.config.rules):
        for kind, examples in (("example", rule.examples), ("counterexample", rule.counterexamples)):
            for example in examples:
                count += 1
                if fault := _fault(rule, example, project, policy, must_match=kind == "example"):
                    subject = f"the {kind} `{one_line(example.label, 200)}`"
                    failures.append(f"{source}: {rule.verdict}: {rule.pattern.text}: {subject} {fault}")
    return ExampleResults(count, failures)


def _fault(rule: Rule, example: RuleExample, project: Project, policy: Policy, *, must_match: bool) -> str:
    try:
        # Every call is tried, so that one which cannot be read is never passed over.
        matches = [_matches(rule, call, project, policy) for call in _calls(rule, example, project)]
    except CallError as error:
        return f"cannot be tested: {str(error).rstrip('.')}"
    return "" if any(matches) == must_match else "does not match" if must_match else "matches"


def _calls(rule: Rule, example: RuleExample, project: Project) -> list[Call]:
    """Raises CallError."""
    tool, given = example.tool or rule.pattern.tool, dict(example.input)
    if example.text:
        is_about_a_value = rule.pattern.specifier and example.text != tool and not example.text.startswith("mcp__")
        if is_about_a_value or tool in ("Bash", "PowerShell", *FILE_TOOLS):
            given = {rule.pattern.argument: example.text}
        else:
            tool = example.text
    if "*" in tool or (tool.startswith("mcp__") and tool.count("__") < 2):
        raise CallError("it must name one tool; write {tool: NAME, input: {ARGUMENT: VALUE}}")
    calls = calls_of({}, tool, given, project.root)
    return [described_call(*call, project) if call.tool in PARAMETERS else call for call in calls]


def _matches(rule: Rule, call: Call, project: Project, policy: Policy) -> bool:
    """Raises CallError for a call that cannot be judged."""
    findings = judge(call, project, policy._replace(rules=(rule,))).findings
    if failure := next((each for each in findings if not each.guard.startswith("rule ")), None):
        raise CallError(failure.reason)
    if rule.verdict != "allow":
        return bool(findings)
    # An `allow` makes no finding. It matches if it takes something out of what the guards judge.
    meaning = meaning_of(call, project, policy.tools)
    for each in meaning.calls:
        parsed = ParsedCall(each, project, (), {})
        parsed.meaning = meaning
        exempt_allowed([rule], parsed)
        if (parsed.steps, parsed.effects) != (parsed.command.all, parsed.all_effects):
            return True
    return rules_naming([rule], call, meaning.names, project)[1]
