"""Finds the hooks that an event reaches, runs them, and makes every failure visible."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcp_augment.clients.caller import Caller, CallScope
from mcp_augment.clients.claude_plugin import tool_prefix
from mcp_augment.config.events import MATCHED_FIELD, TOOL_EVENTS
from mcp_augment.config.layers import Pins
from mcp_augment.config.policy import AnyHandler, Hook
from mcp_augment.config.rules import Pattern, matcher_fits
from mcp_augment.config.trusted_command import trusted_argv
from mcp_augment.core import CallError, Json, Project, absolute, describe
from mcp_augment.core.text import encodable, one_line, shorten
from mcp_augment.hooks.broken_scripts import REMEDY, is_broken, may_run_unchecked, says_a_file_is_missing
from mcp_augment.hooks.command import ReplyOrWait, run_command
from mcp_augment.hooks.model_hooks import run_model_hook
from mcp_augment.hooks.reply import HookReply
from mcp_augment.hooks.web import run_http
from mcp_augment.secrets.masking import mask
from mcp_augment.shell.readings import possible_steps
from mcp_augment.shell.unknowns import is_known
from mcp_augment.system import process
from mcp_augment.system.state import empty_transcript

MAX_TEXT_CHARACTERS = 10_000
_MCP_NAME_WARNING = (
    "Claude Code runs the hook `{}` itself, and shows it these tools under their MCP names. If it looks for Bash, "
    "Write or Edit, it misses them until the user gives it those names as its matcher."
)
# Blocking these events makes the agent go on, so a hook that always fails would never let it stop.
_FAILURE_NEVER_BLOCKS = ("Stop", "SubagentStop", "TaskCompleted", "TeammateIdle")
_OUR_TOOL = {"Bash": "bash", "Read": "read", "Write": "write", "Edit": "edit", "delete_file": "delete"}


@dataclass(eq=False)
class HookRunner(CallScope):
    """Runs hooks for one call, noting what happens in its trace."""

    background: list[threading.Thread] = field(default_factory=list)

    def name(self, handler: AnyHandler) -> str:
        return one_line(mask(handler.label[:1000], self.project.env), 80)

    def batches(self, event: str) -> Iterator[list[Hook]]:
        """Our config's hooks run one at a time. Imported ones then run together on one input, as in Claude Code."""
        handlers = [handler for handler in self.policy.hooks if handler.event == event]
        # A hook that is listed twice runs once, under the stricter failure policy.
        strict = {identity(handler) for handler in handlers if handler.spec.on_failure == "block"}
        for index, handler in enumerate(handlers):
            if identity(handler) in strict:
                handlers[index] = handler._replace(spec=handler.spec.replace(on_failure="block"))
        yield from ([handler] for handler in handlers if not handler.is_imported)
        yield [handler for handler in handlers if handler.is_imported]

    def select(self, batch: Sequence[Hook], views: Sequence[Json], done: set[str]) -> list[tuple[Hook, int]]:
        """Each handler that matches and is not yet in `done`, with the index in `views` of the input that it gets."""
        selected = []
        for handler in batch:
            reached = [index for index, view in enumerate(views) if reaches(handler, view, self.project)]
            if not reached or identity(handler) in done:
                continue
            done.add(identity(handler))
            if not _client_runs_it(handler, views[0], self.caller, self.project):
                # A hook that was written for Claude Code knows a delete only as `rm`.
                selected.append((handler, reached[-1 if handler.is_imported else 0]))
            elif handler.event == "PreToolUse" and identity(handler) not in self.caller.warned_of:
                self.caller.warned_of.add(identity(handler))
                self.trace.note("warnings", _MCP_NAME_WARNING.format(self.name(handler)))
        return selected

    def run_all(self, jobs: Sequence[tuple[Hook, Json]]) -> list[HookReply]:
        """Run handlers at the same time. Their replies come back in file order."""
        replies = [HookReply("did not finish")] * len(jobs)

        def run_one(index: int) -> None:
            replies[index] = self._run(*jobs[index])

        threads = [threading.Thread(target=run_one, args=(index,)) for index in range(1, len(jobs))]
        for thread in threads:
            thread.start()
        if jobs:
            run_one(0)
        for thread in threads:
            thread.join()
        for (handler, fields), reply in zip(jobs, replies, strict=True):
            self._apply_failure_policy(handler, reply, fields)
        return replies

    def try_out(self, handler: Hook, fields: Json) -> HookReply:
        """Run one handler to its end, async or not, and pass none of its reply on."""
        return _finished(self._dispatch(handler, self._stdin(handler.event, fields), self.cancelled))

    def record(self, handler: AnyHandler, outcome: str, started: float) -> None:
        name, ms = self.name(handler), round((time.monotonic() - started) * 1000, 1)
        self.trace.hooks.append({"event": handler.event, "hook": name, "outcome": outcome, "ms": ms})
        if log_file := self.policy.settings.log_file:
            path = absolute(log_file, self.project.root, self.project.home)
            try:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with open(path, "a", encoding="utf-8", errors="replace") as file:
                    file.write(f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} {handler.event} {name}: {outcome} ({ms} ms)\n")
            except OSError as error:
                self.trace.warnings.append(f"Cannot write settings.log_file {log_file}: {describe(error)}.")

    def _stdin(self, event: str, fields: Json) -> bytes:
        transcript = empty_transcript(self.project)
        common: Json = {"session_id": self.caller.session_id, "transcript_path": transcript, "cwd": self.project.root}
        if event in TOOL_EVENTS:
            common |= {"prompt_id": self.caller.session_id, "permission_mode": "default"}
        payload = common | self.caller.event_fields | {"hook_event_name": event} | fields
        if event in TOOL_EVENTS and event != "PermissionRequest":
            payload.setdefault("tool_use_id", f"toolu_{self.trace.call_id}")
        # Some published hooks grep this text, so it is written as Claude Code writes it: compact, UTF-8, on one line.
        return json.dumps(encodable(payload), ensure_ascii=False, separators=(",", ":")).encode() + b"\n"

    def _run(self, handler: Hook, fields: Json) -> HookReply:
        started = time.monotonic()
        is_async = handler.spec.is_async or handler.spec.async_rewake
        outcome: ReplyOrWait
        if is_async:
            stdin = self._stdin(handler.event, fields)
            outcome = lambda: _finished(self._dispatch(handler, stdin, lambda: self.caller.has_left))  # noqa: E731
        else:
            outcome = self._dispatch(handler, self._stdin(handler.event, fields), self.cancelled)
        if isinstance(outcome, HookReply):
            self.record(handler, "failed" if outcome.failure else outcome.decision or "ok", started)
            return outcome
        thread = threading.Thread(target=self._keep_for_next_result, args=(handler, outcome))
        thread.start()
        self.background.append(thread)
        self.record(handler, "started", started)
        return HookReply()

    def _dispatch(self, handler: Hook, stdin: bytes, cancelled: Callable[[], bool]) -> ReplyOrWait:
        try:
            if handler.spec.type == "command":
                return run_command(handler, stdin, self, cancelled)
            if handler.spec.type == "http":
                return run_http(handler, stdin, self.project)
            return run_model_hook(handler, stdin, self, cancelled)
        except CallError as error:
            return HookReply(str(error), must_block=handler.event == "PreToolUse")
        except Exception as error:
            return HookReply(f"could not be run ({describe(error)})", must_block=True)

    def _keep_for_next_result(self, handler: Hook, wait: Callable[[], HookReply]) -> None:
        """Wait for an async hook, and keep what it has to say for the next result."""
        reply = wait()
        if handler.spec.async_rewake and reply.decision == "deny":
            reply.context = reply.context or reply.reason
        self.caller.held.extend(self._remarks(handler, reply))

    def _remarks(self, handler: Hook, reply: HookReply) -> Iterator[tuple[str, str]]:
        subject = f"The {handler.event} hook `{self.name(handler)}`"
        if reply.context:
            yield "context", shorten(reply.context, MAX_TEXT_CHARACTERS)
        if reply.message:
            yield "messages", shorten(reply.message, MAX_TEXT_CHARACTERS)
        if reply.failure:
            yield "warnings", f"{subject} {mask(reply.failure, self.project.env).rstrip('.')}."
        elif reply.problems:
            yield "warnings", f"{subject} needs attention: {'; '.join(reply.problems)}."

    def _apply_failure_policy(self, handler: Hook, reply: HookReply, fields: Json) -> None:
        """Pass on a reply's remarks, and apply the failure policy."""
        blocks = handler.spec.on_failure == "block" and handler.event not in _FAILURE_NEVER_BLOCKS
        if reply.decision == "deny" and says_a_file_is_missing(reply.reason, fields) and self._is_broken(handler):
            reply.failure, reply.decision, reply.reason, blocks = f"failed: {one_line(reply.reason, 600)}", "", "", True
        remarks = list(self._remarks(handler, reply))
        if reply.failure and (blocks or reply.must_block) and reply.decision != "deny":
            reply.decision = self._decision_on_failure(handler, fields)
            reply.must_block = reply.decision == "deny"
            text = remarks.pop()[1]
            text += f" {REMEDY}" if not reply.must_block and "mcp-augment trust" not in text else ""
            if reply.decision:
                reply.reason = text
            else:
                remarks.append(("warnings", text))
        reply.reason = shorten(reply.reason, MAX_TEXT_CHARACTERS)
        for kind, text in remarks:
            self.trace.note(kind, text)
        if reply.stop_reason is not None:
            self.trace.stop_reason = shorten(reply.stop_reason, MAX_TEXT_CHARACTERS)

    def _is_broken(self, handler: Hook) -> bool:
        return is_broken(self.policy.model_pins if handler.spec.prompt else handler.pins, handler.label)

    def _decision_on_failure(self, handler: Hook, fields: Json) -> str:
        """For a failure that is to block. After a tool it always does, since the hook may be one that redacts."""
        if handler.event.startswith("PostToolUse") and handler.spec.on_failure == "block":
            return "deny"
        if not self._is_broken(handler):
            return "deny"
        if handler.event != "PreToolUse":
            return ""
        command, cwd = str(fields.get("tool_input", {}).get("command", "")), fields.get("cwd", self.project.root)
        return "" if may_run_unchecked(fields.get("tool_name", ""), command, cwd, self.project) else "ask"

    def run_program(self, argv: Sequence[str], pins: Pins, **options: Any) -> process.Finished:
        """Run a check or a custom guard, as it was trusted, in the project's root. Raises CallError if it cannot."""
        argv = trusted_argv(argv, pins, self.project)
        try:
            return process.run(argv, cwd=self.project.root, interrupted=self.cancelled, **options)
        except (OSError, ValueError) as error:
            raise CallError(f"could not be started: {describe(error)}") from error

    def wait_for_background(self, timeout_seconds: float) -> None:
        deadline = time.monotonic() + timeout_seconds
        for thread in self.background:
            thread.join(max(deadline - time.monotonic(), 0))


def identity(handler: Hook) -> str:
    """What makes two entries the same hook, which runs once for an event."""
    spec = handler.spec
    return json.dumps([spec.type, spec.command, spec.args, spec.url, spec.prompt, spec.condition])


def _finished(outcome: ReplyOrWait) -> HookReply:
    return outcome if isinstance(outcome, HookReply) else outcome()


def reaches(handler: Hook, fields: Json, project: Project) -> bool:
    """Whether a handler is to run on an event with these fields."""
    if name := MATCHED_FIELD[handler.event]:
        value = str(fields.get(name, ""))
        if not matcher_fits(handler.matcher, os.path.basename(value) if handler.event == "FileChanged" else value):
            return False
    if handler.spec.condition is None:
        return True
    return handler.event in TOOL_EVENTS and _condition_holds(handler.spec.condition, fields, project)


def _client_runs_it(handler: Hook, fields: Json, caller: Caller, project: Project) -> bool:
    """Whether the client runs an imported hook itself: at session events, or if it matches our tool's MCP name."""
    if not handler.is_imported or not caller.runs_imported_hooks:
        return False
    if handler.event not in TOOL_EVENTS:
        return True
    verb = _OUR_TOOL.get(fields.get("tool_name", ""))
    name = tool_prefix(project.env) + (f"safe_{verb}" if verb else "")
    return handler.spec.condition is None and matcher_fits(handler.matcher, name)


def _condition_holds(pattern: Pattern, fields: Json, project: Project) -> bool:
    tool_input = fields.get("tool_input", {})
    if pattern.tool != "Bash" or fields.get("tool_name") != "Bash":
        return pattern.matches_call([str(fields.get("tool_name"))], tool_input, project)
    command = possible_steps(
        str(tool_input.get("command", "")), fields.get("cwd", project.root), {"HOME": project.home}
    )
    if command.problem or not pattern.specifier:
        return True
    program = Pattern("", "Bash", pattern.specifier.replace(":*", " *").split()[0] + " *")
    for step in command.all:
        # A word that is known only at run time may be the one that the condition names, so the hook runs.
        has_unknown = not is_known("".join(step.argv))
        is_in_doubt = has_unknown and (program.matches_command(step.argv) or not is_known(step.argv[0]))
        if is_in_doubt or pattern.matches_command(step.argv) or pattern.matches_command(step.source.split()):
            return True
    return False
