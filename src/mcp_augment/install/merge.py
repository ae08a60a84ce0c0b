"""Brings one file from the entries that it has to those that a scope wants. It writes nothing."""

import os
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from mcp_augment.install.ledger import WHOLE_FILES, Claim, digest, names_us
from mcp_augment.install.settings_file import ABSENT, SettingsFile, canonical


class Terms(NamedTuple):
    scope: str
    is_forced: bool = False
    may_replace: bool = True
    """Whether an entry of which there is no record may give way to ours."""
    rivals: Collection[str] = ()
    """The scopes with which this one cannot share a server."""


class Merge:
    def __init__(self, name: str, content: bytes | None, kind: str, keep: Sequence[Sequence[str]], terms: Terms):
        self._name = name
        self._content = content
        self._keep = keep
        self._terms = terms
        self._settings = SettingsFile(content or b"", name) if kind in ("member", "item") else None
        self.claims: list[Claim] = []
        self.changes: list[tuple[str, str]] = []
        """Each is a verb and its object."""
        self.conflicts: list[str] = []
        self.empty: list[tuple[str, ...]] = []
        """What we add to, and found there empty."""
        self.had_ours = False

    @property
    def content(self) -> bytes | None:
        return self._settings.content() if self._settings and self.changes else self._content

    @property
    def is_blank(self) -> bool:
        return self._settings.is_blank if self._settings else not self._content

    def run(self, known: Sequence[Claim], wanted: Sequence[tuple[Claim, str]]) -> None:
        """`known` has the likeliest claims first. Each wanted claim comes with its text, if it is a whole file."""
        wanted_slots = {claim.slot for claim, _ in wanted}
        self.had_ours = any(not each.is_theirs and self._holds(each) for each in known)
        for claim, _ in wanted:
            for keys in (claim.keys[:end] for end in range(1, len(claim.keys) + 1)):
                if self._settings and self._settings.get(keys) in ([], {}) and keys not in self.empty:
                    self.empty.append(keys)
        strays = self._edited_items(known, [claim for claim, _ in wanted])
        for claim, text in wanted:
            self._place(claim, text, [each for each in known if each.slot == claim.slot])
        for keys, item in strays:
            self._remove_edited(keys, item)
        for slot in dict.fromkeys(each.slot for each in sorted(known, key=lambda each: each.is_shared)):
            if slot not in wanted_slots:
                self._release([each for each in known if each.slot == slot])

    def _current(self, claim: Claim) -> Any:
        if claim.kind in WHOLE_FILES:
            # git may have checked it out with CRLF.
            return ABSENT if self._content is None else digest(self._content.replace(b"\r\n", b"\n"))
        if self._settings is None:
            return claim.value if os.fsencode(claim.value) in (self._content or b"").splitlines() else ABSENT
        if claim.kind == "member":
            return self._settings.get(claim.keys)
        return claim.value if canonical(claim.value) in map(canonical, self._settings.items(claim.keys)) else ABSENT

    def _holds(self, claim: Claim) -> bool:
        return canonical(self._current(claim)) == canonical(claim.value)

    def _as_replaced(self, claim: Claim) -> Any:
        """What is there now, in the form in which it would be put back."""
        if claim.kind in WHOLE_FILES:
            return (self._content or b"").decode(errors="surrogateescape")
        return self._current(claim)

    def _is_back(self, claim: Claim) -> bool:
        return any(canonical(old) == canonical(self._as_replaced(claim)) for old in claim.replaced)

    def _others(self, prior: Sequence[Claim]) -> list[str]:
        return sorted({owner for each in prior for owner in each.owners} - {self._terms.scope})

    def _allows(self, problem: str, remedy: str) -> bool:
        if not self._terms.is_forced:
            self.conflicts.append(f"{self._name}: {problem}; {remedy}")
        return self._terms.is_forced

    def _may_undo_edit(self, what: str) -> bool:
        return self._allows(f"{what} was edited by hand", "undo the edit, or discard it with `sync --force`")

    def _place(self, claim: Claim, text: str, prior: Sequence[Claim]) -> None:
        ours, others, label = [each for each in prior if not each.is_theirs], self._others(prior), _label(claim)
        claim = claim._replace(replaced=next((each.replaced for each in ours if each.replaced), ()))
        if self._current(claim) is ABSENT:
            self._write(claim, text, "add")
        elif self._holds(claim) or claim.is_shared:
            claim = claim._replace(is_theirs=prior[0].is_theirs if prior else not claim.names_us)
            self.had_ours |= not claim.is_theirs
            if claim.kind == "script" and b"\r\n" in (self._content or b""):
                self._write(claim, text, "update")
        elif rivals := [owner for owner in others if owner in self._terms.rivals]:
            remedy = "wire both without --http, or pass --force to take it over"
            if self._allows(f"{label} also serves {rivals[0]}, and can name only one server", remedy):
                others = []
                self._write(claim, text, "update")
        elif any(self._holds(each) or self._is_back(each) for each in ours):
            self._write(claim, text, "update")
        elif ours:
            if self._may_undo_edit(label):
                self._write(claim, text, "update")
        else:
            is_anothers = claim.kind in WHOLE_FILES and not names_us(self._as_replaced(claim))
            if (self._terms.may_replace and not is_anothers) or self._allows(
                f"{label} is there already, and is not as we would write it", "pass --force to replace it"
            ):
                claim = claim._replace(replaced=(self._as_replaced(claim),))
                self._write(claim, text, "replace")
        self.claims.append(claim._replace(owners=tuple(sorted([*others, self._terms.scope]))))

    def _write(self, claim: Claim, text: str, verb: str) -> None:
        if claim.kind in WHOLE_FILES:
            self._content = text.encode()
        elif self._settings is None:
            old = self._content or b""
            self._content = old + b"\n" * (old[-1:] not in (b"", b"\n")) + os.fsencode(claim.value) + b"\n"
        else:
            (self._settings.put if claim.kind == "member" else self._settings.append)(claim.keys, claim.value)
        self.changes.append((verb, _label(claim)))

    def _release(self, prior: Sequence[Claim]) -> None:
        claim = next((each for each in prior if self._holds(each)), prior[0])
        claim = claim._replace(replaced=next((each.replaced for each in prior if each.replaced), ()))
        if all(self._terms.scope not in each.owners for each in prior):
            self.claims += prior
            return
        if others := self._others(prior):
            self.claims.append(claim._replace(owners=tuple(others)))
            return
        if claim.is_theirs or self._current(claim) is ABSENT or self._is_back(claim):
            return
        if claim.is_shared and self._settings and len(self._settings.data) > 1:
            return
        # A setting that doesn't name us is the user's again once they have changed it.
        if self._holds(claim) or (claim.names_us and self._may_undo_edit(_label(claim))):
            self._take_out(claim)
            self.changes.append(("restore" if claim.replaced else "remove", _label(claim)))

    def _take_out(self, claim: Claim) -> None:
        if claim.kind in WHOLE_FILES:
            self._content = claim.replaced[0].encode(errors="surrogateescape") if claim.replaced else None
        elif self._settings is None:
            lines = (self._content or b"").splitlines(keepends=True)
            self._content = b"".join(line for line in lines if line.rstrip(b"\r\n") != os.fsencode(claim.value))
        elif claim.kind == "item":
            self._remove_item(self._settings, claim.keys, claim.value)
        elif claim.replaced:
            self._settings.put(claim.keys, claim.replaced[0])
        else:
            self._settings.remove(claim.keys[:-1], claim.keys[-1], self._keep)

    def _remove_item(self, settings: SettingsFile, keys: Sequence[str], item: object) -> None:
        settings.remove(keys, [canonical(each) for each in settings.items(keys)].index(canonical(item)), self._keep)

    def _edited_items(self, known: Sequence[Claim], wanted: Sequence[Claim]) -> list[tuple[tuple[str, ...], Any]]:
        """A list's item has no name. So an edit shows as one of ours gone, and a stranger that names us beside it."""
        expected = {each.slot for each in (*known, *wanted)}
        mine = [each for each in known if self._terms.scope in each.owners]
        watched = [each for each in (*mine, *(() if self._terms.may_replace else wanted)) if each.kind == "item"]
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


def _label(claim: Claim) -> str:
    if claim.kind in WHOLE_FILES:
        return f"the {claim.kind}"
    is_word = claim.kind != "member" and isinstance(claim.value, str)
    return " ".join(filter(None, (".".join(claim.keys), f'"{claim.value}"' * is_word)))
