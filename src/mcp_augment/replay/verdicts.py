"""Puts a past call to the rules and the built-in guards, and tells a sure verdict from one that rests on its day.

A verdict is `unknown` if it rests on unsaved work, on whether a file was there, on a script that has changed since,
on running processes, or on input that the record lacks. To keep that rare, these are assumed:

    - A committed script that is harmless today was harmless then.
    - Secrets, symlinks, clients' settings, the environment, and what git tracks and ignores were as they are today.
    - Undo could keep a single file that a call named, and no work was the agent's own.
    - A force push that names no branch was to a shared one, unless the transcript has the branch.
"""

import os
from collections.abc import Iterator
from typing import Literal, NamedTuple

from mcp_augment import clients
from mcp_augment.clients.client import Client
from mcp_augment.config.policy import SELF_PROTECT, Policy
from mcp_augment.core import Call, CallError, Finding, Project, Verdict, in_force, normalise, real, strictest
from mcp_augment.core.arguments import EDITING_TOOLS, PARAMETERS, described_call
from mcp_augment.guards.files import PROTECTED
from mcp_augment.guards.findings import UNREADABLE
from mcp_augment.guards.judge import Circumstances, Judgement, judge
from mcp_augment.guards.past import THAT_DAY, Past
from mcp_augment.other_tools.meaning import meaning_of
from mcp_augment.programs.matching import entry_for
from mcp_augment.replay import log
from mcp_augment.replay.calls import PastCall
from mcp_augment.replay.that_day import PastGit, is_unchanged_since
from mcp_augment.secrets.redaction import Redactor
from mcp_augment.shell.step import Steps
from mcp_augment.shell.unknowns import is_known

STOPS = ("deny", "ask")
_MAX_REMEMBERED, _MAX_REMEMBERED_CHARACTERS = 5000, 1000
# These judge a change by the text that is written, which the log does not keep.
_READ_CONTENTS = (SELF_PROTECT, PROTECTED.name)


class PastVerdict(NamedTuple):
    verdict: Verdict | Literal["unknown"] = "allow"
    guard: str | None = None
    """For `unknown`: the guard that cannot tell, or `(script)` or `(input)` for what no guard could be shown."""
    reason: str = ""
    step: str = ""


class _Weighed(NamedTuple):
    sure: list[Finding]
    doubts: list[Finding]


class PastJudge:
    def __init__(self, policy: Policy, git: PastGit, redactor: Redactor) -> None:
        self._policy, self._git, self._redactor = policy, git, redactor
        self._remembered: dict[object, _Weighed] = {}

    def verdict(self, past: PastCall, project: Project) -> PastVerdict:
        """A call that is surely stopped is reported so, whatever else is in doubt. Raises CallError for bad input."""
        if not past.calls:
            raise CallError("its input cannot be read")
        if past.missing and past.logged is None:
            return PastVerdict("unknown", "(input)", past.missing)
        self._git.branch = past.branch
        parts = [self._weigh_once(_resolved(call, project), past, project) for call in past.calls]
        sure = in_force(finding for part in parts for finding in part.sure)
        doubts = in_force(finding for part in parts for finding in part.doubts)
        if strictest(sure) not in STOPS and strictest(doubts) in STOPS:
            return PastVerdict("unknown", doubts[0].guard, doubts[0].reason, doubts[0].step)
        if not sure:
            return PastVerdict()
        first = sure[0]
        verdict = "deny" if first.verdict == "ask" and self._policy.is_unattended else first.verdict
        return PastVerdict(verdict, first.guard, first.reason, first.step)

    def _judge(self, call: Call, past: PastCall, project: Project, files_run: list[str]) -> Judgement:
        client = _adapter_of(past.client)
        names = clients.claude_names(client, call.tool) if client else []
        known = Circumstances(
            meaning=meaning_of(call, project, self._policy.tools, names),
            redactor=self._redactor,
            has_unseen_input=bool(client and client.has_unseen_input) and "safe_" not in past.tool,
            past=Past(self._git, files_run),
        )
        return judge(call, project, self._policy, known)

    def _weigh_once(self, call: Call, past: PastCall, project: Project) -> _Weighed:
        """Sessions repeat the same commands and reads. The time matters only to one that runs a script."""
        given = call.input["command"] if call.tool == "Bash" else repr(call.input)
        key = (given, call.tool, call.cwd, past._replace(session="", time="", id="", calls=()))
        if known := self._remembered.get(key):
            return known
        files_run: list[str] = []
        weighed = self._weigh(call, past, project, files_run)
        if not files_run and len(given) < _MAX_REMEMBERED_CHARACTERS:
            if len(self._remembered) >= _MAX_REMEMBERED:
                self._remembered.clear()
            self._remembered[key] = weighed
        return weighed

    def _weigh(self, call: Call, past: PastCall, project: Project, files_run: list[str]) -> _Weighed:
        judgement = self._judge(call, past, project, files_run)
        findings, weighed = in_force(judgement.findings), _Weighed([], [])
        changed = [path for path in dict.fromkeys(files_run) if not is_unchanged_since(path, past.time)]
        if_entered = findings
        if findings and call.tool == "Bash" and _enters_a_missing_folder(judgement.command):
            # The guards expect that `cd` to fail, and judge what follows in the wrong folder too. `set -e` stops that.
            entering = call._replace(input={"command": f"set -e\n{call.input['command']}"})
            if_entered = self._judge(entering, past, project, []).findings
        for finding in findings:
            sources = [path for path in changed if f"(in {project.show(path)}:" in finding.step + finding.reason]
            if THAT_DAY in finding.reason:
                weighed.doubts.append(finding)
            elif sources:
                weighed.doubts.append(finding._replace(reason=_about_script(sources[0], project)))
            elif finding.explain() not in map(Finding.explain, if_entered):
                weighed.doubts.append(finding._replace(reason=f"Whether its `cd` found the folder {THAT_DAY}."))
            elif _rests_on_missing_text(finding, call, past):
                weighed.doubts.append(finding._replace(reason=past.missing))
            else:
                weighed.sure.append(finding)
        # A committed script that is harmless today is taken to have been so, or each `npm test` would be in doubt.
        unseen = (path for path in changed if not self._git.has_committed(path))
        weighed.doubts.extend(Finding("(script)", "ask", _about_script(path, project)) for path in unseen)
        weighed.doubts.extend(_doubts_about_the_log(past, judgement.command))
        return weighed


def _adapter_of(name: str) -> Client | None:
    client = clients.load(name) if name in clients.CLIENTS else None
    # Gemini tells a hook which server a tool belongs to. Its transcript has only the two names joined.
    return client._replace(mcp_spelling="mcp_SERVER_TOOL") if client and name == "gemini" else client


def _resolved(call: Call, project: Project) -> Call:
    call = call._replace(cwd=real(normalise(os.path.join(project.root, call.cwd))))
    is_known_tool = call.tool in PARAMETERS or call.tool.startswith("safe_")
    return described_call(*call, project) if is_known_tool else call


def _about_script(path: str, project: Project) -> str:
    return f"What {project.show(path)} held {THAT_DAY}: it has {'changed' if os.path.lexists(path) else 'gone'} since."


def _enters_a_missing_folder(command: Steps) -> bool:
    folders = {step.cwd for step in command.all if not step.remote}
    return len(folders) > 1 and any(is_known(folder) and not os.path.isdir(folder) for folder in folders)


def _rests_on_missing_text(finding: Finding, call: Call, past: PastCall) -> bool:
    """Whether a finding may come only from what the log did to the input."""
    if not past.missing or (finding.guard, finding.verdict) in (past.logged or ()):
        return False
    return finding.guard == UNREADABLE or (call.tool in EDITING_TOOLS and finding.guard in _READ_CONTENTS)


def _doubts_about_the_log(past: PastCall, command: Steps) -> Iterator[Finding]:
    """A doubt if what the log left out may matter: it was to be run, or the call was stopped that day."""
    was_stopped = any(verdict in STOPS for _, verdict in past.logged or ())
    programs = (step.stdin if entry_for(step.program).takes_sql else step.code for step in command.all)
    if past.missing == log.CUT or (past.missing and (was_stopped or any(log.ELIDED in code for code in programs))):
        yield Finding("(input)", "ask", past.missing)
