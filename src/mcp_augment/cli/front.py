"""mcp-augment front: what the bundled hooks call, so that they need no rules of their own."""

import argparse
import json
import sys

from mcp_augment.clients.caller import Caller
from mcp_augment.config.loading import Loader
from mcp_augment.config.policy import build_policy
from mcp_augment.core import CallError, Json, Project, in_force, strictest
from mcp_augment.core.arguments import PARAMETERS, described_call
from mcp_augment.guards.judge import Circumstances, Judgement, judge
from mcp_augment.guards.registry import GUARDS
from mcp_augment.pipeline.context import CallContext
from mcp_augment.shell.read_only import is_read_only
from mcp_augment.shell.unknowns import is_known


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=("files", "bash", "approve"))


def run(arguments: argparse.Namespace, project: Project) -> int:
    try:
        event = json.loads(sys.stdin.buffer.read())
        judgement = _judge(event, arguments.kind, project)
    except (ValueError, LookupError, TypeError, AttributeError, CallError) as error:
        print(f"mcp-augment could not read this hook event: {error}", file=sys.stderr)
        return 1 if arguments.kind == "approve" else 2
    if judgement is None:
        return 0
    return _approve(event, judgement) if arguments.kind == "approve" else _object(judgement)


def _judge(event: Json, kind: str, project: Project) -> Judgement | None:
    given = event["tool_input"]
    tool = event.get("tool_name", "Bash" if "command" in given else "Write")
    if tool not in PARAMETERS or (tool == "Bash") == (kind == "files"):
        return None
    loaded = Loader(project, GUARDS).enforced()
    if loaded.off:
        return None
    # Registering one of these hooks is asking for the guards, so `preset: none` does not apply to it.
    layers = [
        layer._replace(config=layer.config.replace(preset=None)) if layer.config.preset == "none" else layer
        for layer in loaded.layers
    ]
    policy = loaded._replace(guards=build_policy(layers, GUARDS).guards)
    caller = Caller("claude", str(event.get("session_id") or ""))
    caller.is_native = True
    context = CallContext(project, policy, caller)
    call = described_call(tool, given, event.get("cwd") or project.root, project)
    return judge(call, project, policy, Circumstances(session=context.session, grants=context.grants))


def _answer(event: str, **fields: object) -> None:
    print(json.dumps({"hookSpecificOutput": {"hookEventName": event, **fields}}))


def _object(judgement: Judgement) -> int:
    verdict = strictest(judgement.findings)
    reason = "\n".join(finding.explain() for finding in in_force(judgement.findings))
    if verdict == "warn":
        _answer("PreToolUse", additionalContext=reason)
    elif verdict != "allow":
        _answer("PreToolUse", permissionDecision=verdict, permissionDecisionReason=reason)
    if verdict == "deny":
        print(reason, file=sys.stderr)
    return 2 if verdict == "deny" else 0


def _approve(event: Json, judgement: Judgement) -> int:
    steps = judgement.command.all
    # An unknown word could name a secret file.
    are_reads = (is_read_only(step) and (is_known("".join(step.argv)) or step.program == "echo") for step in steps)
    if steps and not judgement.findings and all(are_reads):
        if event.get("hook_event_name") == "PreToolUse":
            _answer("PreToolUse", permissionDecision="allow", permissionDecisionReason="It only reads.")
        else:
            _answer("PermissionRequest", decision={"behavior": "allow"})
    return 0
