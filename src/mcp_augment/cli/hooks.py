"""`mcp-augment hooks` lists, adds, removes and tries out hooks."""

import argparse
import json

from mcp_augment.cli.arguments import add_project_option
from mcp_augment.cli.hook_trial import try_out
from mcp_augment.cli.terminal import require_person, say, warn
from mcp_augment.cli.trust import follow_trust, offer_trust
from mcp_augment.config.loading import Loader
from mcp_augment.config.matchers import matcher_problem
from mcp_augment.config.policy import Policy
from mcp_augment.config.trust import QUOTING_HINT, describe_scripts, is_cut_at_space
from mcp_augment.core import Json, Project, UsageError
from mcp_augment.guards.registry import GUARDS
from mcp_augment.install import bundled, hook_changes
from mcp_augment.install.hook_edits import HookEdit
from mcp_augment.tools.events import require_event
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
    adder.add_argument("--type", default="command", choices=("command", "http", "prompt", "agent"))
    adder.add_argument("--timeout", type=int, metavar="SECONDS")
    lister.add_argument("--json", action="store_true", help="print JSON")
    tester.add_argument("command", nargs="?", metavar="COMMAND", help="a shell command")
    tester.add_argument("--event", default="PreToolUse")
    tester.add_argument("--tool", default="Bash")
    tester.add_argument(
        "--input", type=_json_object, default={}, metavar="JSON", help="the tool's input, or the event's fields"
    )
    tester.add_argument("--output", type=_json_object, default={}, metavar="JSON", help="the tool's result")


def _json_object(text: str) -> Json:
    try:
        return dict(json.loads(text).items())
    except (ValueError, AttributeError):
        raise argparse.ArgumentTypeError("expected a JSON object") from None


def run(arguments: argparse.Namespace, project: Project) -> int:
    policy = Loader(project, GUARDS).policy()
    if arguments.action in ("add", "remove"):
        return _change(arguments, project, policy)
    for notice in policy.notices:
        warn(notice)
    return (_list if arguments.action == "list" else try_out)(arguments, project, policy)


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
        for problem in filter(None, (*missing, matcher_problem(edit.matcher or "", edit.event))):
            warn(problem)
    follow_trust(project)
    return 0


def _require_whole_paths(change: hook_changes.HookChange, project: Project) -> None:
    added = (pins for key, pins in change.trusted_after.pins.items() if key not in change.trusted_before.pins)
    for path in (path for pins in added for path in pins if is_cut_at_space(path, project)):
        raise UsageError(
            f"the shell would cut this command's path short, at {path}, so nothing was added; {QUOTING_HINT}"
        )
