"""Runs each before-tool registration as its client would. The commands in the events are judged, and never run."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from mcp_augment.clients import load_all
from mcp_augment.clients.absence import REPAIR
from mcp_augment.clients.client import BEFORE, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.records import RegisteredHook
from mcp_augment.clients.wiring import ON_PATH, ON_PATH_IF_SOUND
from mcp_augment.core import (
    AGENT_VARIABLE,
    FROM_PLUGIN_VARIABLE,
    TOKEN_VARIABLE,
    AugmentError,
    Project,
    describe,
    in_force,
    one_line,
)
from mcp_augment.core.arguments import make_call
from mcp_augment.core.paths import is_within
from mcp_augment.doctor.context import RESTORE, Check, DoctorContext, repair_of
from mcp_augment.guards.judge import judge
from mcp_augment.system import process

_SECONDS = 30
_REASON = "<the reason>"


def client_env(client: Client, project: Project) -> dict[str, str]:
    """The environment that a client gives the programs that it starts."""
    dropped = (TOKEN_VARIABLE, AGENT_VARIABLE, "PROJECT_DIR", *(each.workspace_variable for each in load_all()))
    env = {name: value for name, value in project.env.items() if name not in dropped}
    env.pop(FROM_PLUGIN_VARIABLE, None)
    return env | dict.fromkeys((*client.project_variables, "PWD"), project.root) | {"MCP_AUGMENT_DOCTOR": "1"}


def _objecting_guards(context: DoctorContext, command: str, *verdicts: str) -> list[str]:
    call = make_call("Bash", {"command": command}, context.project.root, context.project)
    findings = in_force(judge(call, context.project, context.policy).findings)
    return [finding.guard for finding in findings if finding.verdict in verdicts]


def why_not_start(context: DoctorContext, path: str, command: str) -> str:
    """Why an edited command in a client's file, which anyone may have written, must not be started; or nothing."""
    if context.is_for_agent:
        return "an agent asked, and only the user's own `mcp-augment doctor` runs edited commands"
    if is_within(path, context.project.root) and context.policy.trust not in ("trusted", "changed"):
        return "this project is not trusted"
    # Our own command reads the launcher, which `self.protect` refuses to an agent.
    command = command.replace(ON_PATH_IF_SOUND, f"{ON_PATH};")
    guards = _objecting_guards(context, command or ":", "ask", "deny")
    return f"{guards[0]} objects to it" if guards else ""


def check_enforcement(context: DoctorContext) -> Iterator[Check]:
    project = context.project
    jobs: dict[tuple[object, ...], tuple[Client, list[RegisteredHook]]] = {}
    for wiring in context.wirings:
        for hook in wiring.hooks:
            script = "" if hook.kind == "command" else hook.path
            key = (wiring.client.name, hook.command, hook.matcher, json.dumps(hook.handler), script)
            jobs.setdefault(key, (wiring.client, []))[1].append(hook)
    # The second probe is for a user whose own config has lowered self.protect, which refuses the first.
    probes = (
        f"touch {shlex.quote(os.path.join(project.state_folder, 'doctor-probe'))}",
        f"echo A=1 > {shlex.quote(os.path.join(project.root, '.env.mcp-augment-doctor-probe'))}",
    )
    probe = next((each for each in probes if _objecting_guards(context, each, "deny")), "")
    with ThreadPoolExecutor() as pool:
        yield from pool.map(lambda job: _prove(context, job[0], job[1], probe), jobs.values())


def _prove(context: DoctorContext, client: Client, hooks: list[RegisteredHook], probe: str) -> Check:
    hook = hooks[0]
    where = " and ".join(dict.fromkeys(context.project.show(each.path) for each in hooks))

    def failure(text: str, fix: str = repair_of(client, hook)) -> Check:
        return Check("hook", "fail", f"The hook in {where} {text}.", fix, client.name)

    if not probe:
        return failure("cannot be proved, since the policy refuses neither probe", "Set self.protect back to deny.")
    if hook.is_edited and (reason := why_not_start(context, hook.path, hook.command)):
        return failure(f"is not as we write it, and was not run: {reason}")
    tool = client.decode(client.shell_event("true", context.project.root), BEFORE).tool
    if hook.handler.get("async") or hook.handler.get("if") or not _matches(hook.matcher, tool):
        return failure("has a `matcher`, `if` or `async` with which it cannot stop every command", RESTORE)
    try:
        event, reply = _send(context.project, client, hook, probe)
        if fault := _fault(client, event, reply, may_pass=False):
            return failure(fault)
        event, reply = _send(context.project, client, hook, "true")
        if fault := _fault(client, event, reply, may_pass=True):
            return failure(f"is given a harmless `true`, and {fault}")
    except (OSError, ValueError, AugmentError) as error:
        return failure(f"could not be run: {describe(error)}")
    is_partial = hook.kind == "plugin" and not _javascript(context.project)
    aside = " Only its command was run, since neither node nor bun is on PATH." * is_partial
    return Check("hook", "ok", f"The hook in {where} refused the probe.{aside}", client=client.name)


def _matches(matcher: str | None, tool: str) -> bool:
    try:
        return not matcher or matcher == "*" or re.search(matcher, tool) is not None
    except re.error:
        return False


def _javascript(project: Project) -> list[str]:
    for name, *options in (("node", "--input-type=module"), ("bun",)):
        if program := project.find_program(name):
            return [program, *options, "-e", Path(__file__).with_name("load_plugin.js").read_text(encoding="utf-8")]
    return []


def _send(project: Project, client: Client, hook: RegisteredHook, command: str) -> tuple[Event, ClientReply]:
    payload, env = client.shell_event(command, project.root), client_env(client, project)
    shell = (env.get(client.hook_shell[1:]) or "/bin/sh") if client.hook_shell.startswith("$") else client.hook_shell
    argv = [hook.path] if hook.kind == "script" else [shell, "-c", hook.command]
    if hook.kind == "plugin":
        argv, env = _javascript(project) or argv, env | {"MCP_AUGMENT_PLUGIN": hook.path}
    stdin = json.dumps(payload, separators=(",", ":")).encode()
    done = process.run(argv, cwd=project.root, env=env, stdin=stdin, timeout_seconds=_SECONDS)
    if done.ending != "exited":
        raise AugmentError(f"it gave no answer in {_SECONDS} s")
    return client.decode(payload, BEFORE), ClientReply(done.stdout.text(), done.stderr.text(), done.exit_code)


def _fault(client: Client, event: Event, reply: ClientReply, *, may_pass: bool) -> str:
    """What is wrong with a reply, if anything. A refusal is always right, since a user's rule may deny even `true`."""
    is_pass = _fits(client.encode(event, EventOutcome()), reply)
    is_refusal = _fits(client.encode(event, EventOutcome("deny", _REASON)), reply)
    said = reply.stdout + reply.stderr
    if (is_pass and may_pass) or (is_refusal and "Guard:" in said):
        return ""
    quote = one_line(reply.stderr or reply.stdout, 240) or "no output"
    if is_pass:
        return f"let a command through that the policy refuses{f' ({quote})' * bool(said.strip())}"
    if "Guard:" in said:
        return f"refused, but not in the form that {client.title} honours (exit {reply.exit_code}: {quote})"
    effect = "blocks calls without judging them" if is_refusal or REPAIR in said else "does not work"
    return f"{effect} (exit {reply.exit_code}: {quote})"


def _fits(model: ClientReply, reply: ClientReply) -> bool:
    """Whether a reply has exactly the model's keys and status, with any reason. An extra key makes Codex run a call."""
    try:
        is_same = _is_like(json.loads(model.stdout or "{}"), json.loads(reply.stdout.strip() or "{}"))
    except ValueError:
        return False
    return is_same and reply.exit_code == model.exit_code and (not model.stderr or bool(reply.stderr.strip()))


def _is_like(model: Any, given: Any) -> bool:
    if isinstance(model, dict) and isinstance(given, dict):
        return model.keys() == given.keys() and all(_is_like(model[key], given[key]) for key in model)
    if isinstance(model, list) and isinstance(given, list):
        return len(model) == len(given) and all(map(_is_like, model, given))
    if isinstance(model, str) and isinstance(given, str) and _REASON in model:
        start, _, end = model.partition(_REASON)
        return given.startswith(start) and given.endswith(end)
    return bool(model == given)
