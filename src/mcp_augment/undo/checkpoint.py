"""A checkpoint as it is stored, and the differences between two.

`folders` maps each covered folder, with a closing slash, to its `state`, `stamp` and `entries`. The root is the empty
name. An entry is a file's state, `/` for a covered folder, or `!` and the reason why it is left out.
`stamps` has the stamp of each path that git's index does not watch, and `index` the stamp of that index. `ignores` is a
cache of git's answers, and `rules` is a summary of the ignore rules and limits that the checkpoint was taken under.
"""

from collections.abc import Iterator

from mcp_augment.core import Json, StateError
from mcp_augment.system.storage import read_record
from mcp_augment.undo.states import ABSENT, UNKNOWN, blob_of
from mcp_augment.undo.store import FORMAT

FOLDER, LEFT_OUT = "/", "!"
LATE, IGNORED = "!late", "!ignored"
_TABLES = ("folders", "stamps", "ignores")


def empty() -> Json:
    return {"folders": {}, "stamps": {}, "ignores": {}, "index": [], "rules": None}


def load(path: str) -> Json:
    """Raises StateError."""
    record = read_record(path, FORMAT)
    if record is None:
        raise StateError(f"{path} is missing")
    if empty().keys() - record.keys() or not all(isinstance(record[name], dict) for name in _TABLES):
        raise StateError(f"{path} is damaged")
    for listing in record["folders"].values():
        if not isinstance(listing, dict) or not isinstance(listing.get("entries"), dict) or len(listing) != 3:
            raise StateError(f"{path} is damaged")
    return record


def split(name: str) -> tuple[str, str]:
    """A path's folder, as `folders` spells it, and its last part."""
    at = name.rfind("/") + 1
    return name[:at], name[at:]


def entries_of(checkpoint: Json) -> Iterator[tuple[str, str]]:
    for folder, listing in checkpoint["folders"].items():
        for last, entry in listing["entries"].items():
            yield folder + last, entry


def blobs_of(checkpoint: Json) -> set[str]:
    return {blob_of(entry) for _, entry in entries_of(checkpoint)} - {""}


def why_left_out(checkpoint: Json, name: str) -> str:
    """Why a path, or a folder above it, is left out of the checkpoint. Empty if it is not."""
    folder = ""
    for part in name.split("/"):
        entry = checkpoint["folders"].get(folder, {}).get("entries", {}).get(part, ABSENT)
        if entry != FOLDER:
            return str(entry[1:]) if entry.startswith(LEFT_OUT) else ""
        folder += f"{part}/"
    return ""


def compare(old: Json, new: Json) -> tuple[dict[str, list[str]], dict[str, str]]:
    """The changes that can be undone, and those that cannot.

    A path that was left out before is never taken for a new one, whatever has happened to the rules since.
    """
    changes: dict[str, list[str]] = {}
    uncovered: dict[str, str] = {}
    # With each folder goes the state of a path that the new checkpoint lacks: UNKNOWN if the folder is now left out.
    waiting = [("", ABSENT)]
    while waiting:
        folder, missing = waiting.pop()
        were, are = (each["folders"].get(folder, {}).get("entries", {}) for each in (old, new))
        for last in were.keys() | are.keys():
            was, now = were.get(last, ABSENT), are.get(last, ABSENT)
            if was == now and was[0] == "1":
                continue
            name = folder + last
            if was.startswith(LEFT_OUT):
                if _was_disturbed(was, now, old["stamps"].get(name, []), new["stamps"].get(name, [])):
                    uncovered[name] = was[1:]
            elif now.startswith(LEFT_OUT) and (was == ABSENT or (now == "!secret" and was != FOLDER)):
                # Builds make ignored files all the time, and nothing is lost by that.
                if now not in (IGNORED, "!git", "!ours"):
                    uncovered[name] = now[1:]
            else:
                after = missing if now == ABSENT else UNKNOWN if now.startswith(LEFT_OUT) else _state(new, name, now)
                if FOLDER in (was, now):
                    waiting.append((f"{name}/", UNKNOWN if after == UNKNOWN else ABSENT))
                if (before := _state(old, name, was)) != after:
                    changes[name] = [before, after]
    return dict(sorted(changes.items())), dict(sorted(uncovered.items()))


def _state(checkpoint: Json, name: str, entry: str) -> str:
    return str(checkpoint["folders"][f"{name}/"]["state"]) if entry == FOLDER else entry


def _was_disturbed(was: str, now: str, old_stamp: list[int], new_stamp: list[int]) -> bool:
    """Whether a path that was left out has been deleted or changed."""
    if was == "!ours":
        return False
    if now == ABSENT:
        return True
    # A size of -1 marks a folder. Changes inside a folder that is left out are not reported.
    return bool(old_stamp and new_stamp) and old_stamp[1] >= 0 and old_stamp[:3] != new_stamp[:3]
