"""Keeps the project's secrets, and well-known tokens, out of what the agent is shown."""

import re
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from mcp_augment.core import Project
from mcp_augment.core.nested import with_strings_changed
from mcp_augment.secrets.escapes import Unescaped
from mcp_augment.secrets.masking import MASK, is_secret_name
from mcp_augment.secrets.matching import Occurrence, ValueIndex
from mcp_augment.secrets.search import MAX_FOLDERS_IN_ALL
from mcp_augment.secrets.settings import Setting
from mcp_augment.secrets.sources import MAX_FILE_BYTES, SecretSources
from mcp_augment.secrets.spans import SecretSpan, merged, shaped_spans, with_masks
from mcp_augment.secrets.tracked import TrackedText
from mcp_augment.secrets.values import credentials_in

MASK_START = MASK[:-1] + ": "
MAX_VALUES = 50_000
# After a look for changed files, the next waits this many times as long as it took, and at most a second.
_REST_FACTOR = 30
_TOO_MANY_VALUES = (
    f"The project's secret files hold more than {MAX_VALUES:,} values. Those in the files farthest from the root are "
    "not masked."
)
_TOO_MANY_FOLDERS = (
    f"The project has more folders than masking can search, which is {MAX_FOLDERS_IN_ALL:,} or fewer on a slow disk. "
    "The values of secret files in the deepest folders are not masked."
)

# The resident makes a new redactor for each event. These can be shared, since each checks what its answer rests on.
_sources_of = lru_cache(32)(SecretSources)
_tracked_text_of = lru_cache(32)(TrackedText)
_small_index_of = lru_cache(32)(ValueIndex)
_large_index_of = lru_cache(2)(ValueIndex)


class Redactor:
    """One project's secrets. A value that it has once seen stays hidden, even after its file is changed."""

    def __init__(self, project: Project, extra_patterns: Sequence[str], visible_names: Sequence[str]) -> None:
        self._project = project
        self._visible = visible_names
        self._sources = _sources_of(project.root, project.own_state_folder, tuple(extra_patterns))
        self._tracked = _tracked_text_of(project.root, tuple(extra_patterns))
        self._learnt: dict[str, Sequence[Setting]] = {}
        self._names: dict[str, str] = {}
        """Each value's name. The server's threads share a redactor, so this is replaced and never changed."""
        self._index: tuple[object, ValueIndex | None] = (None, None)
        self._lock = threading.Lock()
        self._next_look = 0.0
        self._head: str | None = None
        self._last: tuple[object, str, str] = (None, "", "")
        self.warnings: list[str] = []
        """Each limit that the project has gone past, so that some of its values are not masked."""
        variables = ((name, value) for name, value in project.env.items() if len(value) >= 8 and is_secret_name(name))
        self._learn((name, text) for name, value in variables for text in credentials_in(name, value))
        self._from_environment = self._names

    def _learn(self, values: Iterable[Setting]) -> None:
        self.add_values((name, text) for name, text in values if name not in self._visible)

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def add_values(self, values: Iterable[Setting]) -> None:
        """Hide these too. Each is a setting's name, and a credential."""
        with self._lock:
            names = dict(self._names)
            for name, text in values:
                if len(names) < MAX_VALUES:
                    names.setdefault(text, name)
                elif text not in names:
                    self._warn(_TOO_MANY_VALUES)
                    break
            if len(names) > len(self._names):
                self._names = names

    def values_from_files(self) -> list[Setting]:
        """What another redactor could not learn again, once the secret files have changed."""
        return [(name, text) for text, name in self._names.items() if text not in self._from_environment]

    def refresh(self, *, at_once: bool = False) -> None:
        """Take in new and changed secret files, and new commits."""
        started = time.monotonic()
        if started < self._next_look and not at_once:
            return
        files, is_complete = self._sources.look()
        changed = {path: file for path, file in files.items() if self._learnt.get(path) is not file.credentials}
        if changed:
            self._learn(setting for file in changed.values() for setting in file.credentials)
            self._learnt = {path: file.credentials for path, file in files.items()}
        for path in (path for path, file in changed.items() if file.is_cut):
            self._warn(
                f"Only the values in the first {MAX_FILE_BYTES >> 20} MB of {self._project.show(path)} are masked."
            )
        if not is_complete:
            self._warn(_TOO_MANY_FOLDERS)
        self._head = None
        self._next_look = started + min((time.monotonic() - started) * _REST_FACTOR, 1)

    def hide(self, text: str) -> str:
        """The text with a mask in place of each secret."""
        # A result holds the same long text twice, for the model and under a key, so the last one is remembered.
        names, last = self._names, self._last
        if last[0] is names and last[1] == text and (last[2] is last[1] or self._head is not None):
            return last[2]
        spans = self._secrets_in(text)
        hidden = with_masks(text, spans, MASK_START + "{}]") if spans else text
        if 1000 < len(text) < 200_000:
            self._last = (names, text, hidden)
        return hidden

    def hide_json(self, value: Any) -> Any:
        return self.hide(value) if isinstance(value, str) else with_strings_changed(value, lambda _, s: self.hide(s))

    def values_in(self, text: str) -> Iterator[str]:
        """The stretches of a text that the agent would not be shown."""
        return (text[span.start : span.end] for span in merged(self._secrets_in(text)))

    def names_in(self, text: str) -> list[str]:
        """The names of the known values that a text holds in any form, once each. Call `refresh` first.

        A token that only its format gives away does not count, and nor does a value that git tracks.
        """
        spans = self._untracked(list(self._value_spans(text, Unescaped(text), with_labels=False)))
        return list(dict.fromkeys(span.name for span in sorted(spans)))

    def _secrets_in(self, text: str) -> list[SecretSpan]:
        if len(text) < 6:
            return []
        plain = Unescaped(text)
        return self._untracked([*self._value_spans(text, plain, with_labels=True), *shaped_spans(text, plain)])

    def _value_spans(self, text: str, plain: Unescaped, *, with_labels: bool) -> Iterator[SecretSpan]:
        if not (names := self._names):
            return
        indexed, index = self._index
        if indexed is not names or index is None:
            index = (_small_index_of if len(names) < 1000 else _large_index_of)(tuple(names))
            self._index = (names, index)
        for found in index.occurrences(text):
            yield _span_of(found, names[found.value], text, with_labels)
        for found in index.occurrences(plain.text) if plain.differs else ():
            start, end = plain.source_span(found.start, found.end)
            yield _span_of(found, names[found.value], plain.text, with_labels)._replace(start=start, end=end)

    def _untracked(self, spans: list[SecretSpan]) -> list[SecretSpan]:
        """Git is asked only when something has been found, so an ordinary call starts no process."""
        if not spans:
            return spans
        if (head := self._head) is None:
            head = self._head = self._tracked.head(self._project.env)
            self._last = (None, "", "")
        if not head:
            return spans
        strings = {each for span in spans for group in span.public_if_tracked for each in group}
        tracked = self._tracked.among(strings, head, self._project.env)
        return [span for span in spans if not any(map(tracked.issuperset, span.public_if_tracked))]


def _span_of(found: Occurrence, name: str, text: str, with_labels: bool) -> SecretSpan:
    shown = name if name.replace("-", "_").replace(".", "_").isidentifier() and len(name) < 60 else "secret"
    # A tracked word is still a secret where it stands as one, unless git tracks that too, as in a Compose file.
    label = _label_before(found, name, text) if with_labels else ""
    if label:
        return SecretSpan(found.start, found.end, shown, ((label + text[found.start : found.end],),))
    lines = tuple(filter(None, map(str.strip, found.value.split("\n"))))
    return SecretSpan(found.start, found.end, shown, (lines, (found.part,)) if found.part else (lines,))


def _label_before(found: Occurrence, name: str, text: str) -> str:
    """The value's name and `=`, or the start of an address whose password it is, if that stands just before it."""
    before = text[max(found.start - 120, 0) : found.start]
    if text.startswith("@", found.end) and (login := re.search(r"://[^\s/:@]*:\Z", before)):
        return login[0]
    at = before.rfind(name) if name else -1
    return before[at:] if at >= 0 and re.fullmatch(r"""["']? ?[=:] ?["']?""", before[at + len(name) :]) else ""
