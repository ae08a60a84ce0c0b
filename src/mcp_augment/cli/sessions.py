"""`mcp-augment sessions` shows, pauses and messages agents, and holds the off switch."""

import argparse
import json
import os
import time

from mcp_augment.audit.actions import log_action
from mcp_augment.cli.terminal import add_project_option, require_person, say
from mcp_augment.config.loading import Loader, off_notice, switch_paths
from mcp_augment.coordination.admin import SessionAdmin
from mcp_augment.core import AGENT_VARIABLE, Json, Project, counted, one_line
from mcp_augment.guards.registry import GUARDS
from mcp_augment.system.storage import make_private_folder, remove_file, replace_file

_ACTIONS = {
    "status": "show the agents, any pause, the leases and the broadcasts",
    "pause": "refuse agents' edits and changing commands, in this repository or everywhere; reads go on",
    "resume": "lift the pause",
    "broadcast": "send each agent a message, once",
    "unbroadcast": "withdraw the broadcasts",
    "sweep": "forget dead and stale agents",
    "off": "in an emergency, switch the guards and hooks off",
    "on": "switch them on again",
}
_FOR_THE_USER_ONLY = ("pause", "resume", "off", "on")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action="status", json=False)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    parsers = {name: actions.add_parser(name, help=summary, description=summary) for name, summary in _ACTIONS.items()}
    for each in parsers.values():
        add_project_option(each)
    parsers["status"].add_argument("--json", action="store_true", help="print JSON")
    parsers["pause"].add_argument("reason", nargs="*", metavar="REASON", help="what the agents are told")
    parsers["broadcast"].add_argument("text", nargs="+", metavar="TEXT", help="the message")
    for name in _FOR_THE_USER_ONLY:
        parsers[name].add_argument("--user", "--all", action="store_true", help="in every project, and from any folder")


def run(arguments: argparse.Namespace, project: Project) -> None:
    action = arguments.action
    if action in _FOR_THE_USER_ONLY:
        require_person(project, f"sessions {action}")
    if action in ("off", "on"):
        _switch(project, is_off=action == "off", is_users=arguments.user)
        return
    admin = SessionAdmin(project, Loader(project, GUARDS).policy())
    if action == "pause":
        say(admin.pause(" ".join(arguments.reason), "terminal", is_for_all=arguments.user))
    elif action == "resume":
        say(admin.resume("terminal", is_for_all=arguments.user)[1])
    elif action == "broadcast":
        admin.broadcast(" ".join(arguments.text))
        say("Each agent gets this once, with its next prompt or call. So do new ones, until `sessions unbroadcast`.")
    elif action == "unbroadcast":
        say(f"Withdrew {counted(admin.unbroadcast(), 'broadcast')}.")
    elif action == "sweep":
        say(admin.sweep(may_start_afresh=not project.env.get(AGENT_VARIABLE)))
    elif arguments.json:
        print(json.dumps(admin.status(), indent=1))
    else:
        _show(admin.status(), project)


def _switch(project: Project, *, is_off: bool, is_users: bool) -> None:
    paths = switch_paths(project)
    if is_off:
        make_private_folder(os.path.dirname(paths[is_users]))
        replace_file(paths[is_users], b"")
    else:
        for path in paths:
            remove_file(path)
    where = "in every project" if is_users else "in this repository"
    log_action(project, "off" if is_off else "on", f"the guards, {where}" if is_off else "the guards", "terminal")
    say(off_notice(project) or "The guards are on.", colour="1;31" if is_off else None)


def _ago(when: float) -> str:
    seconds = max(time.time() - when, 0)
    return f"{seconds:.0f} s ago" if seconds < 120 else f"{seconds / 60:.0f} min ago"


def _show(status: Json, project: Project) -> None:
    if status["off"]:
        say(status["off"], colour="1;31")
    if paused := status["paused"]:
        say(f"PAUSED {paused['where']}, {_ago(paused['since'])}. {paused['reason']}".strip(), colour="1;33")
    if not status["agents"]:
        off = "Agents are not tracked here; add `sessions: {}` to the config, and run `mcp-augment trust`."
        say("No agent is at work in this repository." if status["is_on"] else off)
    for agent in status["agents"]:
        checkout = project.show(agent["checkout"]) if agent["checkout"] != project.root else agent["checkout"]
        last = f"{agent['last_tool'] or 'started'} {_ago(agent['last_call'])}"
        say(f"{agent['state']:<6}{agent['client']:<13}{agent['id'][-8:]:<10}{last:<26}{checkout}")
    for lease in status["leases"]:
        say(f"Lease {lease['name']}: taken {_ago(lease['since'])} by {lease['holder']}")
    for each in status["broadcasts"]:
        say(f"Broadcast {_ago(each['sent'])}, given to {each['delivered']}: {one_line(each['text'])}")
