"""`mcp-augment hooks` lists, adds, removes and tries out hooks."""

import argparse
import json

from mcp_augment.cli.check import EXIT_CODES
from mcp_augment.cli.terminal import add_project_option, require_person, say, warn
from mcp_augment.cli.trust import follow_trust, offer_trust
from mcp_augment.clients.caller import Caller
from mcp_augment.config.loading import Loader
from mcp_augment.config.policy import Hook, Policy, build_policy
from mcp_augment.config.rules import matcher_problem
from mcp_augment.config.trust import QUOTING_HINT, describe_scripts, is_cut_at_space, read_proposal
from mcp_augment.core import ConfigError, Finding, Json, Project, Result, UsageError, in_force, strictest
from mcp_augment.core.arguments import described_call
from mcp_augment.guards.registry import GUARDS
from mcp_augment.hooks.before import call_fields
from mcp_augment.hooks.payloads import views_of
from mcp_augment.hooks.runner import identity, reaches
from mcp_augment.install import bundled, hook_changes
from mcp_augment.install.hook_changes import HookEdit
from mcp_augment.install.scope import layers_of
from mcp_augment.pipeline.admission import request_permission
from mcp_augment.pipeline.context import CallContext
from mcp_augment.pipeline.results import run_after_hooks
from mcp_augment.pipeline.session_events import fire
from mcp_augment.tools.events import CALL_EVENTS, event_fields, require_event
from mcp_augment.tools.hook_management import listing


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    lister = actions.add_parser("list", help="show the hooks in force, and the bundled ones")
    adder = actions.add_parser("add", help="install a bundled hook, or register a command")
    remover = actions.add_parser("remove", help="take a hook out")
    tester = actions.add_parser("test", help="put a made-up call to the hooks and guards; the call itself is not run")
    for each in (lister, adder, remover, tester):
        add_project_option(each)
    for each in (lister, adder, remover):
        each.add_argument("--claude", action="store_true", help="in .claude/settings.json, and not in our config")
    for each in (adder, remover):
        each.add_argument("name", nargs="?", metavar="NAME", help=f"a bundled hook: {', '.join(bundled.BUNDLED)}")
        each.add_argument("--command", help="a command of your own; with --type, a URL or a prompt")
        each.add_argument("--event", help="with --command; when adding, PreToolUse unless given")
        each.add_argument("--matcher", help="with --command: the tools that it is for")
        each.add_argument("--yes", action="store_true", help="trust a config that is not yet trusted, without asking")
    adder.add_argument("--type", default="command", choices=("command", "http", "prompt", "agent"), help="its type")
    adder.add_argument("--timeout", type=int, metavar="SECONDS", help="how long it may take")
    lister.add_argument("--json", action="store_true", help="print JSON")
    tester.add_argument("command", nargs="?", metavar="COMMAND", help="a shell command")
    tester.add_argument("--event", default="PreToolUse", help="PreToolUse by default")
    tester.add_argument("--tool", default="Bash", help="Bash by default")
    for flag, about in (("--input", "the tool's input, or the event's fields"), ("--output", "the tool's result")):
        tester.add_argument(flag, type=_json_object, default={}, metavar="JSON", help=about)


def _json_object(text: str) -> Json:
    try:
        return dict(json.loads(text).items())
    except (ValueError, AttributeError):
        raise argparse.ArgumentTypeError("expected a JSON object") from None


def run(arguments: argparse.Namespace, project: Project) -> int:
    policy = Loader(project, GUARDS).policy()
    if arguments.action in ("add", "remove"):
        return _change(arguments, project, policy)
    warn(*policy.notices)
    return (_list if arguments.action == "list" else _try_out)(arguments, project, policy)


def _list(arguments: argparse.Namespace, project: Project, policy: Policy) -> int:
    hooks = listing(project, policy, in_claude=arguments.claude)
    if arguments.json:
        say(json.dumps({"hooks": hooks}))
        return 0
    for event, rows in hooks.items():
        say(event)
        for row in rows:
            say(f"  {row['matcher'] or '*'}: {row['command']}   ({row['type']}, from {row['source']})")
    if not arguments.claude:
        for kind, handlers in (("Custom guard", policy.custom_guards), ("Check", policy.checks)):
            for handler in handlers:
                say(f"{kind}, {handler.event}: {handler.label}   (from {handler.source})")
    say(f"{'' if hooks else 'There are no hooks.'}\nBundled, for `mcp-augment hooks add NAME`:")
    for name, hook in bundled.BUNDLED.items():
        say(f"  {name:<23}{hook.summary}")
    return 0


def _edit_asked_for(arguments: argparse.Namespace) -> HookEdit:
    action = arguments.action
    if bool(arguments.name) == bool(arguments.command):
        raise UsageError(f"give a bundled hook's name or --command; see `mcp-augment hooks {action} --help`")
    if arguments.name:
        return bundled.edit_for(action, arguments.name)
    event = require_event(arguments.event) if arguments.event else ""
    if action == "remove":
        return HookEdit(action, event, arguments.command, arguments.matcher)
    if arguments.timeout is not None and arguments.timeout < 1:
        raise UsageError("--timeout takes a number of seconds from 1 up")
    extra = {} if arguments.timeout is None else {"timeout": arguments.timeout}
    return HookEdit(action, event or "PreToolUse", arguments.command, arguments.matcher, arguments.type, extra)


def _change(arguments: argparse.Namespace, project: Project, policy: Policy) -> int:
    action = arguments.action
    require_person(project, f"hooks {action}")
    edit = _edit_asked_for(arguments)
    if policy.trust == "untrusted" and (not arguments.claude or policy.settings.import_claude_hooks):
        if not offer_trust(project, asks=not arguments.yes):
            return 1
        policy = Loader(project, GUARDS).policy()
    if arguments.name and action == "add":
        bundled.copy_script(arguments.name, project)
    change = hook_changes.plan(project, policy, edit, in_claude=arguments.claude)
    _require_whole_paths(change, project)
    hook_changes.apply(project, change)
    scripts = describe_scripts(change.trusted_before, change.trusted_after, project)
    missing = [line for line in scripts if line.startswith("missing")]
    where = project.show(change.path)
    if change.after == change.before and change.trusted_after == change.trusted_before:
        say(f"{where} has this hook already.")
    elif missing:
        say(f"Added to {where}, but it cannot run until its script is there and you have run `mcp-augment trust`.")
    else:
        say(f"Added to {where}, and in force." if action == "add" else f"Removed from {where}.")
    if action == "remove" and arguments.name:
        say("Its script was left in .mcp-augment/hooks/.")
    if action == "add":
        warn(*filter(None, (*missing, matcher_problem(edit.matcher or "", edit.event))))
    follow_trust(project)
    return 0


def _require_whole_paths(change: hook_changes.HookChange, project: Project) -> None:
    added = (pins for key, pins in change.trusted_after.pins.items() if key not in change.trusted_before.pins)
    for path in (path for pins in added for path in pins if is_cut_at_space(path, project)):
        problem = f"the shell would cut this command's path short, at {path}, so nothing was added"
        raise UsageError(f"{problem}; {QUOTING_HINT}")


def _try_out(arguments: argparse.Namespace, project: Project, policy: Policy) -> int:
    """Run the hooks on a made-up event, and print what came of it."""
    context = CallContext(project, policy, Caller("mcp-augment"))
    event = require_event(arguments.event)
    given = arguments.input | ({} if arguments.command is None else {"command": arguments.command})
    findings, outcome = _simulate(context, event, given, arguments)
    if context.trace.hooks:
        context.runner.wait_for_background(policy.settings.default_timeout)
    say(strictest(findings).upper())
    for finding in in_force(findings):
        say(f"\n{finding.explain()}")
    untrusted = _awaiting_trust(project, policy, event, given, arguments.tool)
    if context.trace.hooks or not untrusted:
        say("\nHooks:" if context.trace.hooks else "\nNo hook matched.")
    for hook in context.trace.hooks:
        say("  {hook}: {outcome} ({ms} ms)".format(**hook))
    for handler in untrusted:
        why = "it is not trusted yet. Run `mcp-augment trust`, then test again."
        say(f"\nThe hook `{context.runner.name(handler)}` in {handler.source} matches, but was not run: {why}")
    for kind, text in context.caller.held:
        context.trace.note(kind, text)
    labels = {"context": "Context", "messages": "Message", "warnings": "Warning"}
    for line in (*outcome, *(f"{labels[kind]}: {text}" for kind, text in context.trace.notes())):
        say(f"\n{line}")
    context.caller.has_left = True
    return EXIT_CODES[strictest(findings)]


def _awaiting_trust(project: Project, policy: Policy, event: str, given: Json, tool: str) -> list[Hook]:
    """The hooks that the event would reach if the project's files were trusted as they are now."""
    if policy.trust not in ("untrusted", "changed"):
        return []
    try:
        layers = layers_of(read_proposal(project, GUARDS).sources)
    except ConfigError:
        # The policy's notice has given the error.
        return []
    proposed = build_policy([*(layer for layer in policy.layers if layer.is_users), *layers], ())
    if event in CALL_EVENTS:
        views = [call_fields(view) for view in views_of(described_call(tool, given, project.root, project))]
    else:
        views = [event_fields(event, "", given)]

    def reached(each: Policy) -> dict[str, Hook]:
        hooks = (hook for hook in each.hooks if hook.event == event)
        return {identity(hook): hook for hook in hooks if any(reaches(hook, view, project) for view in views)}

    trusted = reached(policy)
    return [hook for key, hook in reached(proposed).items() if key not in trusted]


def _simulate(
    context: CallContext, event: str, given: Json, arguments: argparse.Namespace
) -> tuple[list[Finding], list[str]]:
    if event not in CALL_EVENTS:
        return fire(context, event, event_fields(event, "", given)), []
    if not given:
        raise UsageError("give a command, or --tool with --input; see `mcp-augment hooks test --help`")
    call = described_call(arguments.tool, given, context.project.root, context.project)
    if event == "PermissionRequest":
        decision, is_approved = request_permission(context, call)
        return list(decision.findings), ["A hook approves it."] * is_approved
    if event == "PreToolUse":
        final, findings, proposal = context.examine(call)
        change = f"{'Proposed' if proposal else 'Rewritten'} input: {json.dumps(final.input)}"
        return findings, [change] if final != call else []
    result, proposal = run_after_hooks(context, call, Result(arguments.output), 0, event == "PostToolUseFailure")
    change = f"{'Proposed' if proposal else 'Changed'} output: {json.dumps(result.data)}"
    return [], [change] if result.data != arguments.output else []
