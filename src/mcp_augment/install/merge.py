"""Works out one file's new content from the entries that it has and those that a scope wants. It writes nothing.

A setting of the user's that equals ours stays theirs, and survives `uninstall`. One that ours replaces is put back
then. An entry in the home folder that several projects need stays until the last of them uninstalls.
"""

import os
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from mcp_augment.install.ledger import WHOLE_FILES, ManagedEntry, digest, names_us
from mcp_augment.install.settings_file import ABSENT, SettingsFile, canonical

UPGRADE = "upgrade"


class MergeOptions(NamedTuple):
    scope: str
    is_forced: bool = False
    may_replace: bool = True
    """Whether our entry may replace one in its place that we have no record of writing."""
    conflicting_scopes: Collection[str] = ()
    """The scopes that cannot share a server entry with this one, because one of the two uses HTTP."""
    keeps_old_form: bool = False


class WantedEntry(NamedTuple):
    entry: ManagedEntry
    text: str = ""
    """Of a whole file."""
    old_form: "WantedEntry | None" = None
    is_later: bool = False
    other_form: ManagedEntry | None = None
    """The entry as it is with the opposite choice of `--required`."""


class FileMerge:
    def __init__(
        self, name: str, content: bytes | None, kind: str, keep: Sequence[Sequence[str]], options: MergeOptions
    ):
        self._name = name
        self._content = content
        self._keep = keep
        self._options = options
        self._settings = SettingsFile(content or b"", name) if kind in ("member", "item") else None
        self.entries: list[ManagedEntry] = []
        self.changes: list[tuple[str, str]] = []
        """What was done, as a verb and the entry's label."""
        self.conflicts: list[str] = []
        self.empty: list[tuple[str, ...]] = []
        """The keys of objects and lists that were empty before we added to them. Uninstalling leaves them in place."""
        self.had_ours = False

    @property
    def content(self) -> bytes | None:
        return self._settings.content() if self._settings and self.changes else self._content

    @property
    def is_blank(self) -> bool:
        return self._settings.is_blank if self._settings else not self._content

    def run(self, known: Sequence[ManagedEntry], wanted: Sequence[WantedEntry]) -> None:
        """Add, update and remove entries. `known` are those on record, the ledger's before the lock's."""
        known = list(known)
        wanted = [self._settle_form(each, known) for each in wanted if not self._can_wait(each, known)]
        wanted_slots = {each.entry.slot for each in wanted}
        self.had_ours = any(not each.is_theirs and self._holds(each) for each in known)
        for each in wanted:
            self._note_empty_containers(each.entry)
        edited = self._edited_items(known, [each.entry for each in wanted])
        for entry, text, *_ in wanted:
            self._place(entry, text, [each for each in known if each.slot == entry.slot])
        for keys, item in edited:
            self._remove_edited(keys, item)
        for slot in dict.fromkeys(each.slot for each in sorted(known, key=lambda each: each.is_shared)):
            if slot not in wanted_slots:
                self._release([each for each in known if each.slot == slot])

    def _can_wait(self, wanted: WantedEntry, known: Sequence[ManagedEntry]) -> bool:
        """Whether an entry that an earlier release did not write is left for the next `sync`."""
        is_on_record = any(each.slot == wanted.entry.slot for each in known)
        return self._options.keeps_old_form and wanted.is_later and not is_on_record

    def _note_empty_containers(self, entry: ManagedEntry) -> None:
        for keys in (entry.keys[:end] for end in range(1, len(entry.keys) + 1)):
            if self._settings and self._settings.get(keys) in ([], {}) and keys not in self.empty:
                self.empty.append(keys)

    def _settle_form(self, wanted: WantedEntry, known: list[ManagedEntry]) -> WantedEntry:
        """If the file has an entry in another form, either want that form, or upgrade it there and in `known`."""
        entry, text, old_form, _, other_form = wanted
        if self._holds(entry):
            return wanted
        if old_form and self._holds(old_form.entry):
            if self._options.keeps_old_form:
                return old_form
            old = old_form.entry
        elif other_form and self._options.may_replace and self._holds(other_form):
            old = other_form
        else:
            return wanted
        if self._settings and entry.kind == "item":
            # In its place, since Codex stores its approval of each hook, the user's too, by position.
            self._settings.replace_item(entry.keys, old.value, entry.value)
            self.changes.append((UPGRADE, _label(entry)))
        else:
            self._write(entry, text, UPGRADE)
        known[:] = [each._replace(value=entry.value) if each.slot == old.slot else each for each in known]
        return wanted

    def _current(self, entry: ManagedEntry) -> Any:
        if entry.kind in WHOLE_FILES:
            # git may have checked it out with CRLF.
            return ABSENT if self._content is None else digest(self._content.replace(b"\r\n", b"\n"))
        if self._settings is None:
            return entry.value if os.fsencode(entry.value) in (self._content or b"").splitlines() else ABSENT
        if entry.kind == "member":
            return self._settings.get(entry.keys)
        return entry.value if canonical(entry.value) in map(canonical, self._settings.items(entry.keys)) else ABSENT

    def _holds(self, entry: ManagedEntry) -> bool:
        return canonical(self._current(entry)) == canonical(entry.value)

    def _as_replaced(self, entry: ManagedEntry) -> Any:
        """What is there now, in the form in which it would be put back."""
        if entry.kind in WHOLE_FILES:
            return (self._content or b"").decode(errors="surrogateescape")
        return self._current(entry)

    def _is_restored(self, entry: ManagedEntry) -> bool:
        """Whether the file again has the value that our entry replaced."""
        return any(canonical(old) == canonical(self._as_replaced(entry)) for old in entry.replaced)

    def _other_owners(self, prior: Sequence[ManagedEntry]) -> list[str]:
        return sorted({owner for each in prior for owner in each.owners} - {self._options.scope})

    def _allows(self, problem: str, remedy: str) -> bool:
        """True with --force. Otherwise the problem is recorded as a conflict."""
        if not self._options.is_forced:
            self.conflicts.append(f"{self._name}: {problem}; {remedy}")
        return self._options.is_forced

    def _may_undo_edit(self, what: str) -> bool:
        return self._allows(f"{what} was edited by hand", "undo the edit, or discard it with `sync --force`")

    def _place(self, entry: ManagedEntry, text: str, prior: Sequence[ManagedEntry]) -> None:
        """Put a wanted entry in the file. `prior` are the entries on record for the same slot."""
        ours, others = [each for each in prior if not each.is_theirs], self._other_owners(prior)
        entry = entry._replace(replaced=_replaced_by(ours))
        if self._current(entry) is ABSENT:
            self._write(entry, text, "add")
        elif self._holds(entry) or entry.is_shared:
            entry = self._keep_existing(entry, text, prior)
        elif conflicting_scopes := [owner for owner in others if owner in self._options.conflicting_scopes]:
            remedy = "wire both without --http, or pass --force to take it over"
            problem = f"{_label(entry)} also serves {conflicting_scopes[0]}, and can name only one server"
            if self._allows(problem, remedy):
                others = []
                self._write(entry, text, "update")
        elif ours:
            is_unedited = any(self._holds(each) or self._is_restored(each) for each in ours)
            if is_unedited or self._may_undo_edit(_label(entry)):
                self._write(entry, text, "update")
        elif self._may_replace_unrecorded(entry):
            entry = entry._replace(replaced=(self._as_replaced(entry),))
            self._write(entry, text, "replace")
        self.entries.append(entry._replace(owners=tuple(sorted([*others, self._options.scope]))))

    def _keep_existing(self, entry: ManagedEntry, text: str, prior: Sequence[ManagedEntry]) -> ManagedEntry:
        """Record an entry that is in the file already. With no record, it is the user's unless it names us."""
        entry = entry._replace(is_theirs=prior[0].is_theirs if prior else not entry.names_us)
        self.had_ours |= not entry.is_theirs
        if entry.kind == "script" and b"\r\n" in (self._content or b""):
            self._write(entry, text, "update")
        return entry

    def _may_replace_unrecorded(self, entry: ManagedEntry) -> bool:
        is_anothers = entry.kind in WHOLE_FILES and not names_us(self._as_replaced(entry))
        problem = f"{_label(entry)} is there already, and is not as we would write it"
        return (self._options.may_replace and not is_anothers) or self._allows(problem, "pass --force to replace it")

    def _write(self, entry: ManagedEntry, text: str, verb: str) -> None:
        if entry.kind in WHOLE_FILES:
            self._content = text.encode()
        elif self._settings is None:
            old = self._content or b""
            self._content = old + b"\n" * (old[-1:] not in (b"", b"\n")) + os.fsencode(entry.value) + b"\n"
        else:
            (self._settings.put if entry.kind == "member" else self._settings.append)(entry.keys, entry.value)
        self.changes.append((verb, _label(entry)))

    def _release(self, prior: Sequence[ManagedEntry]) -> None:
        """Take out an entry that this scope no longer wants, unless another scope or the user does."""
        entry = next((each for each in prior if self._holds(each)), prior[0])
        entry = entry._replace(replaced=_replaced_by(prior))
        if all(self._options.scope not in each.owners for each in prior):
            self.entries += prior
            return
        if others := self._other_owners(prior):
            self.entries.append(entry._replace(owners=tuple(others)))
            return
        if entry.is_theirs or self._current(entry) is ABSENT or self._is_restored(entry):
            return
        if entry.is_shared and self._settings and len(self._settings.data) > 1:
            return
        # A setting that doesn't name us is the user's again once they have changed it.
        if self._holds(entry) or (entry.names_us and self._may_undo_edit(_label(entry))):
            self._take_out(entry)
            self.changes.append(("restore" if entry.replaced else "remove", _label(entry)))

    def _take_out(self, entry: ManagedEntry) -> None:
        if entry.kind in WHOLE_FILES:
            self._content = entry.replaced[0].encode(errors="surrogateescape") if entry.replaced else None
        elif self._settings is None:
            lines = (self._content or b"").splitlines(keepends=True)
            self._content = b"".join(line for line in lines if line.rstrip(b"\r\n") != os.fsencode(entry.value))
        elif entry.kind == "item":
            self._remove_item(self._settings, entry.keys, entry.value)
        elif entry.replaced:
            self._settings.put(entry.keys, entry.replaced[0])
        else:
            self._settings.remove(entry.keys[:-1], entry.keys[-1], self._keep)

    def _remove_item(self, settings: SettingsFile, keys: Sequence[str], item: object) -> None:
        settings.remove(keys, [canonical(each) for each in settings.items(keys)].index(canonical(item)), self._keep)

    def _edited_items(
        self, known: Sequence[ManagedEntry], wanted: Sequence[ManagedEntry]
    ) -> list[tuple[tuple[str, ...], Any]]:
        """Our list items that were edited by hand.

        An item has no key, so the sign of an edit is that ours is missing and an unknown one in that list names us.
        """
        expected = {each.slot for each in (*known, *wanted)}
        mine = [each for each in known if self._options.scope in each.owners]
        watched = [each for each in (*mine, *(() if self._options.may_replace else wanted)) if each.kind == "item"]
        gaps = dict.fromkeys(each.keys for each in watched if each.names_us and not self._holds(each))
        return [
            (keys, item)
            for keys in gaps
            for item in (self._settings.items(keys) if self._settings else ())
            if names_us(item) and (keys, canonical(item)) not in expected
        ]

    def _remove_edited(self, keys: tuple[str, ...], item: Any) -> None:
        if self._settings and self._may_undo_edit(".".join(keys)):
            # Somebody may have put a hook of their own into our group.
            inner = item.get("hooks") if isinstance(item, dict) else None
            if theirs := [hook for hook in inner if not names_us(hook)] if isinstance(inner, list) else []:
                self._settings.append(keys, item | {"hooks": theirs})
            self._remove_item(self._settings, keys, item)
            self.changes.append(("remove", f"the edited {'.'.join(keys)}"))


def _replaced_by(entries: Sequence[ManagedEntry]) -> tuple[Any, ...]:
    return next((each.replaced for each in entries if each.replaced), ())


def _label(entry: ManagedEntry) -> str:
    if entry.kind in WHOLE_FILES:
        return f"the {entry.kind}"
    is_word = entry.kind != "member" and isinstance(entry.value, str)
    return " ".join(filter(None, (".".join(entry.keys), f'"{entry.value}"' * is_word)))
