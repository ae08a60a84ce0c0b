"""Stores what the user trusted, and finds it again for a linked worktree and for a checkout that was moved."""

import json
import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress

from mcp_augment.config import kept_scripts
from mcp_augment.config.layers import Pins
from mcp_augment.config.sources import Sources, read_sources
from mcp_augment.core import (
    ConfigError,
    Json,
    Project,
    StateError,
    after_move,
    checksum_of_text,
    describe,
    is_within,
    spelled,
)
from mcp_augment.git.queries import find_top
from mcp_augment.git.repository import main_project
from mcp_augment.system.folder_identity import FolderIdentity, identity_of
from mcp_augment.system.storage import locked, make_private_folder, read_record, remove_file, write_record

_FORMAT = 1
_TRUSTED, _IDENTITY, _MOVES = "trusted.json", "checkout.json", "moved.json"


def trust_path(project: Project) -> str:
    return os.path.join(project.own_state_folder, _TRUSTED)


def is_table_of(kind: type, value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(each, kind) for each in value.values())


def read_trusted(project: Project, *, may_write: bool = True) -> Json | None:
    """The copy that the user trusted: its `sources`, and the `pins` of its scripts. Raises StateError.

    With `may_write`, the state of a checkout that has been moved follows it.
    """
    identity = _identity_now(project)
    record = None if _is_anothers(project.own_state_folder, identity) else _read(project.own_state_folder)
    if record and record["project"] != project.root:
        if spelled(record["project"]) != project.root:
            raise StateError(f"{trust_path(project)} is damaged")
        record = _relocated(record, project._replace(root=record["project"]), project)
    if record and may_write and any(identity) and _identity_in(project.own_state_folder) != identity:
        with suppress(StateError):
            _note_identity(project.own_state_folder, identity)
    if not record and (folder := _folder_before_move(project, identity)):
        record = _take_over(folder, project, identity) if may_write else _as_if_moved(folder, project)
    if record:
        return record
    main = main_project(project)
    return _relocated(mains, main, project) if main and (mains := read_trusted(main, may_write=may_write)) else None


def write_trusted(project: Project, sources: Sources, pins: Mapping[str, Pins]) -> None:
    """Raises StateError."""
    identity, when = _identity_now(project), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    _make_room(project, identity)
    kept_scripts.keep(project, pins)
    write_record(
        trust_path(project), _FORMAT, {"project": project.root, "time": when, "sources": sources, "pins": pins}
    )
    _note_identity(project.own_state_folder, identity)
    kept_scripts.drop_unused(project, pins)


def former_roots(project: Project) -> list[str]:
    """Where this checkout lay before it was moved, the latest first. Raises StateError."""
    # The state of a checkout that was moved just now is still stored under its old path.
    if (folder := _folder_before_move(project, _identity_now(project))) and (record := _read(folder)):
        return [record["project"], *_former_roots_in(folder)]
    return _former_roots_in(project.own_state_folder)


def _former_roots_in(folder: str) -> list[str]:
    with suppress(StateError, TypeError):
        return [str(root) for root in (read_record(f"{folder}/{_MOVES}", _FORMAT) or {}).get("from", ())]
    return []


def _read(folder: str) -> Json | None:
    record = read_record(path := f"{folder}/{_TRUSTED}", _FORMAT)
    if record is None:
        return None
    is_whole = is_table_of(str, record.get("sources")) and is_table_of(dict, record.get("pins"))
    if not is_whole or not isinstance(record.get("project"), str):
        raise StateError(f"{path} is damaged")
    return record


def _relocated(record: Json, old: Project, new: Project) -> Json:
    """One folder's trust, for the same scripts in another folder."""
    # A command that spells the old folder out, from `/` or from `~`, still runs the script there.
    spelling = json.dumps(old.root.removeprefix(old.home))[1:-1]
    pins = {}
    for command, digests in record["pins"].items():
        pins[command] = dict(digests) if spelling in command else {}
        for path, digest in digests.items():
            here = after_move(path, old.root, new.root)
            pins[command][here] = kept_scripts.digest_at(new, here, digest)
    return record | {"project": new.root, "pins": pins}


def _identity_now(project: Project) -> FolderIdentity:
    return identity_of(project.root, find_top(project.root))


def _identity_in(folder: str) -> FolderIdentity:
    """Of the checkout that a stored trust belongs to. The first release noted none."""
    with suppress(StateError):
        stored = read_record(f"{folder}/{_IDENTITY}", _FORMAT) or {}
        return FolderIdentity(*(str(stored.get(name, "")) for name in FolderIdentity._fields))
    return FolderIdentity()


def _is_anothers(folder: str, identity: FolderIdentity) -> bool:
    """Whether a stored trust is that of a checkout which lay at this path before.

    That takes a folder which is known to be new. An agent can change the other mark, and must not end trust by that.
    """
    stored = _identity_in(folder)
    return bool(stored.folder and identity.folder) and not stored.is_same_as(identity)


def _index_path(folder: str, mark: str) -> str:
    return f"{os.path.dirname(os.path.dirname(folder))}/checkouts/{checksum_of_text(mark)}.json"


def _note_identity(folder: str, identity: FolderIdentity) -> None:
    write_record(f"{folder}/{_IDENTITY}", _FORMAT, identity._asdict())
    for mark in filter(None, identity):
        write_record(_index_path(folder, mark), _FORMAT, {"name": os.path.basename(folder)}, is_durable=False)


def _make_room(project: Project, identity: FolderIdentity) -> None:
    """Set aside the trust of the checkout that lay here before, which may yet turn up elsewhere. Raises StateError."""
    folder = project.own_state_folder
    if _is_anothers(folder, identity):
        aside, former = f"{folder}-{os.urandom(4).hex()}", _identity_in(folder)
        try:
            make_private_folder(aside)
            for name in (_TRUSTED, kept_scripts.FOLDER, _IDENTITY, _MOVES):
                with suppress(FileNotFoundError):
                    os.rename(f"{folder}/{name}", f"{aside}/{name}")
        except OSError as error:
            raise StateError(f"cannot write {aside}: {describe(error)}") from error
        _note_identity(aside, former)


def _as_if_moved(folder: str, project: Project) -> Json | None:
    record = _read(folder)
    return record and _relocated(record, project._replace(root=record["project"]), project)


def _take_over(folder: str, project: Project, identity: FolderIdentity) -> Json | None:
    """The trust that this checkout had at an earlier path, which is from now on stored for this one."""
    try:
        with locked(project.state_folder):
            # Another process may have done it meanwhile.
            if record := _read(folder):
                _move(record, folder, project, identity)
    except OSError as error:
        raise StateError(f"cannot move {folder} after its project: {describe(error)}") from error
    return _read(project.own_state_folder)


def _folder_before_move(project: Project, identity: FolderIdentity) -> str:
    for mark in filter(None, identity):
        with suppress(StateError, ConfigError):
            index = read_record(_index_path(project.own_state_folder, mark), _FORMAT)
            folder = f"{project.state_folder}/projects/{index.get('name')}" if index else ""
            if not folder or mark not in _identity_in(folder) or not (record := _read(folder)):
                continue
            # A copy has the repository's mark too, so the original must have gone, and the config must be the same.
            old = project._replace(root=record["project"])
            has_gone = _is_respelled(old, project) or not _identity_now(old).is_same_as(identity)
            config = read_sources(project, [project.config_file()]) if mark != identity.folder else None
            if has_gone and (config is None or (config and config.items() <= record["sources"].items())):
                return folder
    return ""


def _is_respelled(old: Project, new: Project) -> bool:
    """After `mv app App` on a disk that ignores case, the old path still leads to the checkout."""
    return old.root != new.root and spelled(old.root) == new.root


def _move(record: Json, folder: str, project: Project, identity: FolderIdentity) -> None:
    """The old record goes last, so that a move which is cut short loses nothing. Raises OSError and StateError."""
    old, target = project._replace(root=record["project"]), project.own_state_folder
    _make_room(project, identity)
    make_private_folder(target)
    with suppress(FileNotFoundError):
        shutil.copytree(f"{folder}/{kept_scripts.FOLDER}", f"{target}/{kept_scripts.FOLDER}", dirs_exist_ok=True)
    # With something new at the old path, the history there may be partly its own.
    if (_is_respelled(old, project) or not os.path.lexists(old.root)) and folder == old.own_state_folder:
        with suppress(OSError, StateError):
            _move_undo_history(old, project)
    write_record(trust_path(project), _FORMAT, _relocated(record, old, project))
    _note_identity(target, identity)
    write_record(f"{target}/{_MOVES}", _FORMAT, {"from": list(dict.fromkeys((old.root, *_former_roots_in(folder))))})
    for name in (_TRUSTED, _IDENTITY, _MOVES):
        remove_file(f"{folder}/{name}")
    shutil.rmtree(f"{folder}/{kept_scripts.FOLDER}", ignore_errors=True)


def _move_undo_history(old: Project, new: Project) -> None:
    """Its paths are from the project's root, so they stay true. The rename fails if the new path has a history."""
    os.rename(f"{old.own_state_folder}/undo", store := f"{new.own_state_folder}/undo")
    # Only the mirrors of git's objects are named for an absolute path.
    for name in os.listdir(f"{store}/mirrors"):
        with open(f"{store}/mirrors/{name}/record.json", "rb") as file, suppress(ValueError, LookupError, TypeError):
            mirror = json.load(file)
            if is_within(mirror["source"], old.root):
                mirror["source"] = after_move(mirror["source"], old.root, new.root)
                write_record(file.name, mirror["version"], mirror)
                os.rename(f"{store}/mirrors/{name}", f"{store}/mirrors/{checksum_of_text(mirror['source'])}")
