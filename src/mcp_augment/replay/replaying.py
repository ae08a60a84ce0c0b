"""A whole replay: each past call with its verdicts, and the masking of whatever is shown of them."""

import os
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from mcp_augment.config.policy import Policy
from mcp_augment.core import Json, Project, is_within, real, shorten
from mcp_augment.core.nested import with_strings_changed
from mcp_augment.replay.calls import WRONG_SHAPE, PastCall
from mcp_augment.replay.reading import DAMAGED, PastCalls
from mcp_augment.replay.that_day import PastGit
from mcp_augment.replay.verdicts import PastJudge, PastVerdict
from mcp_augment.secrets.masking import MASK, is_secret_name, mask
from mcp_augment.secrets.redaction import Redactor

_MAX_SHOWN_CHARACTERS = 10_000
_CONTENTS = ("content", "old_string", "new_string", "new_source")
_CUT_WORD = re.compile(r"\S{4,}\.\.\.")


class Replayed(NamedTuple):
    call: PastCall
    verdict: PastVerdict
    """By the proposed policy if there is one, and else by the one in force."""
    current: PastVerdict | None
    """With a proposed policy: the verdict of the one in force."""

    @property
    def differs(self) -> bool:
        return self.current is not None and self.current.verdict != self.verdict.verdict


class Replay:
    def __init__(self, project: Project, source: PastCalls, current: Policy, proposed: Policy | None) -> None:
        self._project, self._source = project, source
        policies, git = [proposed, current] if proposed else [current], PastGit(project.env)
        self._redactors = [_redactor(project, policy) for policy in policies]
        pairs = zip(policies, self._redactors, strict=True)
        self._judges = [PastJudge(policy, git, redactor) for policy, redactor in pairs]
        self._hide_recurring = lru_cache(1000)(self.hide)

    def run(self, on_progress: Callable[[], None]) -> Iterator[Replayed]:
        """A call whose input cannot be used is counted among the damaged lines."""
        for call in self._source.read(on_progress):
            try:
                project = self._project_of(call)
                verdict, *current = (judge.verdict(call, project) for judge in self._judges)
            except WRONG_SHAPE:
                self._source.lines_passed_over[DAMAGED] += 1
            else:
                yield Replayed(call, verdict, current[0] if current else None)

    def _project_of(self, call: PastCall) -> Project:
        """A session in another folder, such as a teammate's, is judged as if the project lay there."""
        if root := self._source.root_of(call.folder):
            return self._project._replace(root=root)
        folder = real(call.folder) if call.folder.startswith("/") else "/"
        is_too_broad = is_within(self._project.home, folder) or is_within(self._project.root, folder)
        return self._project if is_too_broad else self._project._replace(root=folder)

    def hide(self, text: str) -> str:
        """Whether or not the policy has masking on. The cut comes last, so that it cannot leave half a secret."""
        hidden = text[: _MAX_SHOWN_CHARACTERS * 4]
        for redactor in self._redactors:
            hidden = redactor.hide(hidden)
        return shorten(mask(hidden, self._project.env), _MAX_SHOWN_CHARACTERS)

    def shown(self, replayed: Replayed) -> Json:
        """All that may be printed of a call. As in the log, the text of a file is given only as its length."""
        call = replayed.call
        if len(call.calls) == 1:
            tool, given = call.calls[0].tool, _without_contents(call.calls[0].input)
        else:
            tool, given = call.tool, {"calls": [{"tool": c.tool, **_without_contents(c.input)} for c in call.calls]}
        hidden = with_strings_changed(given, lambda key, text: MASK if is_secret_name(str(key)) else self.hide(text))
        has_secret = hidden != given
        shown: Json = {key: self._hide_recurring(getattr(call, key)) for key in ("time", "client", "session")}
        shown |= {"tool": self.hide(tool), "input": {self._hide_recurring(key): value for key, value in hidden.items()}}
        shown |= self._shown_verdict(replayed.verdict, has_secret)
        if replayed.current:
            shown |= {"current": self._shown_verdict(replayed.current, has_secret), "differs": replayed.differs}
        return shown

    def _shown_verdict(self, verdict: PastVerdict, has_secret: bool) -> Json:
        texts = {key: text and self._hide_recurring(text) for key, text in verdict._asdict().items()}
        # A guard shortens what it quotes, and may have cut through the secret.
        return texts | {key: _CUT_WORD.sub("...", texts[key]) for key in ("reason", "step") if has_secret}


def _redactor(project: Project, policy: Policy) -> Redactor:
    """The search for secret files keeps a cache in the state directory, and does without where it cannot write."""
    without_state = project._replace(env={**project.env, "XDG_STATE_HOME": os.devnull})
    redactor = Redactor(without_state, policy.secret_patterns, policy.visible_settings)
    redactor.refresh()
    return redactor


def _without_contents(given: Json) -> Json:
    kept = {key: value for key, value in given.items() if key not in (*_CONTENTS, "edits")}
    return kept | {f"{key}_characters": len(str(given[key])) for key in _CONTENTS if key in given}
