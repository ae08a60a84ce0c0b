"""A second name for each file in a repository's folder of objects, so that its commits outlive `.git` and `git gc`.

Git never changes such a file, so a hard link is as good as a copy and takes no room. Across file systems it is a copy.
"""

import os
import shutil
import time
from contextlib import suppress

from mcp_augment.core import Json, StateError, checksum_of_text
from mcp_augment.system.storage import locked, make_private_folder, read_record, remove_file, write_record
from mcp_augment.undo.states import OBJECTS, NotCovered, status_at, trusted_stamp
from mcp_augment.undo.store import BLOCK_BYTES, FORMAT, UndoStore, names_in

# Under git's own name, the file `info/alternates` would make objects that we do not hold look as if we did.
_INFO = "info.kept"
_UNNEEDED = ("tmp_", ".tmp-", "multi-pack-index", "commit-graph", "packs")


class Mirror:
    """Each method raises OSError."""

    def __init__(self, store: UndoStore, source: str, folder: str = "") -> None:
        """`source` is the repository's folder of objects."""
        self._store = store
        self.folder = folder or f"{store.mirrors_folder}/{checksum_of_text(source)}"
        self.objects = f"{self.folder}/objects"
        self.source = source or self._record()["source"]

    @staticmethod
    def all_in(store: UndoStore) -> "list[Mirror]":
        return [Mirror(store, "", f"{store.mirrors_folder}/{name}") for name in names_in(store.mirrors_folder)]

    def _record(self) -> Json:
        """`stamps` are those of the source's folders. `departed` says when each file was found gone from it."""
        blank: Json = {"source": "", "stamps": {}, "departed": {}, "losses": 0, "copied_bytes": 0}
        with suppress(StateError):
            stored = read_record(f"{self.folder}/record.json", FORMAT) or {}
            if all(type(stored.get(key)) is type(value) for key, value in blank.items()):
                return {key: stored[key] for key in blank}
        return blank

    def _save(self, record: Json) -> None:
        try:
            write_record(f"{self.folder}/record.json", FORMAT, record, is_durable=False)
        except StateError as error:
            raise OSError(0, str(error)) from error

    def _own(self, name: str) -> str:
        return f"{self.objects}/{name.replace('info', _INFO, 1) if name.startswith('info') else name}"

    def update(self, deadline: float = float("inf")) -> str:
        """Bring the mirror up to date, and give the source's state. Raises NotCovered if some of it is left out."""
        if not self.source:
            raise NotCovered("git")
        make_private_folder(self.objects)
        with locked(self.folder):
            record: Json = self._record() | {"source": self.source}
            stored, had_departed, gained_pack = ascii(record), set(record["departed"]), False
            try:
                present = [name for name in names_in(self.source) if len(name) == 2 or name in ("pack", "info")]
                # Git packs an object before it removes the loose one, so in this order none is missed.
                for name in sorted({*present, *record["stamps"]}):
                    gained_pack |= self._update_folder(name, record, deadline) and name == "pack"
            finally:
                record["losses"] += not gained_pack and not record["departed"].keys() <= had_departed
                if ascii(record) != stored:
                    self._save(record)
        return f"{OBJECTS} {record['losses']}"

    def _update_folder(self, folder: str, record: Json, deadline: float) -> bool:
        """Whether it has gained a file."""
        status = status_at(f"{self.source}/{folder}")
        stamp = trusted_stamp(status) if status else 0
        if stamp and record["stamps"].get(folder) == stamp:
            return False
        theirs = {name for name in names_in(f"{self.source}/{folder}") if not name.startswith(_UNNEEDED)}
        make_private_folder(self._own(folder))
        ours = set(names_in(self._own(folder)))
        for name in theirs - ours:
            if time.monotonic() > deadline:
                raise NotCovered("late")
            with suppress(FileNotFoundError, IsADirectoryError):
                self._add(f"{folder}/{name}", record)
        for name in ours:
            if name in theirs:
                record["departed"].pop(f"{folder}/{name}", None)
            else:
                record["departed"].setdefault(f"{folder}/{name}", time.time())
        record["stamps"][folder] = stamp
        return bool(theirs - ours)

    def _add(self, name: str, record: Json) -> None:
        source, store = f"{self.source}/{name}", self._store
        with suppress(OSError):
            os.link(source, self._own(name))
            return
        size = os.stat(source).st_size
        if record["copied_bytes"] + size > store.max_bytes // 4 or size > store.spare_bytes:
            raise NotCovered("full")
        with store.staging() as staged:
            shutil.copy(source, staged)
            os.rename(staged, self._own(name))
        record["copied_bytes"] += size
        store.spare_bytes -= size
        store.added_blocks += size // BLOCK_BYTES + 1

    def put_back(self) -> None:
        """Give the repository each file that it lacks."""
        for own_name in names_in(self.objects):
            folder = "info" if own_name == _INFO else own_name
            os.makedirs(f"{self.source}/{folder}", exist_ok=True)
            missing = set(names_in(self._own(folder))) - set(names_in(f"{self.source}/{folder}"))
            # Git takes a pack for whole once its index is there.
            for name in sorted(missing, key=lambda name: name.endswith(".idx")):
                kept, target = self._own(f"{folder}/{name}"), f"{self.source}/{folder}/{name}"
                try:
                    os.link(kept, target)
                except OSError:
                    staged = f"{self.source}/{folder}/tmp_{name}"
                    remove_file(staged)
                    os.rename(shutil.copy(kept, staged), target)

    def departed(self) -> dict[str, float]:
        """The files that the repository no longer has, each with the time at which that was seen."""
        return dict(self._record()["departed"])

    def size_of(self, name: str) -> int:
        return status.st_size if (status := status_at(self._own(name))) else 0

    def own_bytes(self) -> int:
        """The room that the mirror takes beyond the repository's."""
        record = self._record()
        return int(record["copied_bytes"] or sum(map(self.size_of, record["departed"])))

    def drop(self, names: list[str]) -> None:
        """Remove files that have departed."""
        with locked(self.folder):
            record = self._record()
            for name in names:
                record["copied_bytes"] = max(record["copied_bytes"] - self.size_of(name), 0)
                remove_file(self._own(name))
                record["departed"].pop(name, None)
            self._save(record)
            if not record["departed"] and not os.path.isdir(self.source):
                shutil.rmtree(self.folder)
