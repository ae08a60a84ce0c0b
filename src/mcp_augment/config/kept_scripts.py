"""The copy that is kept of each trusted script, to run in its place when it has changed or gone."""

import base64
import hashlib
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mcp_augment.config.layers import Pins
from mcp_augment.config.scripts import all_pins, digest, digest_of_matches, files_at, is_glob
from mcp_augment.core import GitError, Json, Project, StateError, checksum_of_text, is_within, normalise, real
from mcp_augment.git.queries import Git, find_top
from mcp_augment.git.repository import main_project
from mcp_augment.secrets.files import is_secret
from mcp_augment.system.storage import make_private_folder, read_record, remove_file, write_record

FOLDER = "scripts"
_FORMAT = 1
_MAX_SCRIPT_BYTES = 8 << 20
_MAX_HELPERS, _MAX_HELPER_BYTES, _MAX_HELPERS_IN_FOLDER = 100, 100_000, 30
_NEVER_HELPERS = (".git", ".venv", "venv", "node_modules", "__pycache__")
_COMMITS_SEARCHED = 20
_SEARCH_AGAIN_SECONDS = 60


class KeptFile(NamedTuple):
    content: bytes
    mode: int


class KeptScript(NamedTuple):
    """Files by their absolute paths."""

    files: dict[str, KeptFile]
    """The script, or each match of a glob. None, for a script that did not exist."""
    helpers: dict[str, KeptFile]
    """The files near it that it names. One is used only while it is missing from the project."""


def keep(project: Project, pins: Mapping[str, Pins]) -> None:
    """Store each script that is as it was trusted. Raises StateError."""
    for path, trusted in all_pins(pins):
        if trusted and (files := _from_disk(path, trusted)):
            _write(project, path, trusted, files)


def keep_missing(project: Project, pins: Mapping[str, Pins]) -> None:
    """Gain the copies that a record from the first release lacks: from the project, or else from git."""
    for path, trusted in all_pins(pins):
        if trusted and not is_kept(project, path, trusted):
            with suppress(StateError, OSError):
                if files := _from_disk(path, trusted) or _from_git_now_and_then(project, path, trusted):
                    _write(project, path, trusted, files)


def drop_unused(project: Project, pins: Mapping[str, Pins]) -> None:
    used = {_name(project, path, trusted).partition("-")[0] for path, trusted in all_pins(pins) if trusted}
    with suppress(OSError):
        for name in os.listdir(folder := f"{project.own_state_folder}/{FOLDER}"):
            if name.partition("-")[0] not in used:
                remove_file(f"{folder}/{name}")


def is_kept(project: Project, path: str, trusted: str) -> bool:
    return any(_records(project, path, trusted))


def load(project: Project, path: str, trusted: str | None) -> KeptScript | None:
    """The script as it was trusted. None if there is no copy with the trusted hash."""
    if trusted is None:
        return KeptScript({}, {})
    return next((kept for kept in _copies(project, path, trusted) if _digest_of(kept.files, path) == trusted), None)


def digest_at(project: Project, path: str, trusted: str | None) -> str | None:
    """The trusted hash for the same script at another path. Only a glob's differs, since it covers the paths."""
    kept = next(_copies(project, path, trusted), None) if trusted and is_glob(path) else None
    return _digest_of(kept.files, path) if kept else trusted


def _digest_of(files: Mapping[str, KeptFile], path: str) -> str | None:
    digests = {name: hashlib.sha256(file.content).hexdigest() for name, file in files.items() if file.mode}
    return digest_of_matches({name: digests.get(name) for name in files}) if is_glob(path) else digests.get(path)


def _name(project: Project, path: str, trusted: str) -> str:
    place = checksum_of_text(project.show(path))
    return f"{place}-glob.json" if is_glob(path) else f"{trusted}-{place}.json"


def _records(project: Project, path: str, trusted: str) -> Iterator[str]:
    """The files that may hold the copy, best first. One that was kept for another path will do."""
    name = _name(project, path, trusted)
    for owner in filter(None, (project, main_project(project))):
        with suppress(OSError):
            names = os.listdir(folder := f"{owner.own_state_folder}/{FOLDER}")
            fitting = [each for each in names if each.startswith(name.partition("-")[0]) and each.endswith(".json")]
            yield from (f"{folder}/{each}" for each in sorted(fitting, key=lambda each: each != name))


def _base_of(path: str) -> str:
    """The folder from which a record's paths are given, so that they hold in any checkout."""
    return os.path.dirname(path.partition("*")[0])


def _copies(project: Project, path: str, trusted: str) -> Iterator[KeptScript]:
    def decoded(files: Json) -> dict[str, KeptFile]:
        return {
            normalise(f"{_base_of(path)}/{name}"): KeptFile(base64.b64decode(file["base64"]), int(file["mode"]))
            for name, file in files.items()
        }

    for record_path in _records(project, path, trusted):
        with suppress(StateError, LookupError, TypeError, ValueError, AttributeError):
            record = read_record(record_path, _FORMAT) or {}
            files = decoded(record["files"])
            # The same script may have been kept under another name.
            yield KeptScript(files if is_glob(path) else {path: files.popitem()[1]}, decoded(record["helpers"]))


def _write(project: Project, path: str, trusted: str, files: dict[str, KeptFile]) -> None:
    def encoded(found: Mapping[str, KeptFile]) -> Json:
        return {
            os.path.relpath(name, _base_of(path)): {"mode": mode, "base64": base64.b64encode(content).decode()}
            for name, (content, mode) in found.items()
        }

    record = {"files": encoded(files), "helpers": encoded(_helpers_of(files, project))}
    write_record(f"{project.own_state_folder}/{FOLDER}/{_name(project, path, trusted)}", _FORMAT, record)


def _read(path: str, max_bytes: int) -> KeptFile:
    """What is not a readable file within the limit has the mode 0."""
    with suppress(OSError):
        if os.path.isfile(path) and (status := os.stat(path)).st_size <= max_bytes:
            return KeptFile(Path(path).read_bytes(), status.st_mode & 0o700 | 0o400)
    return KeptFile(b"", 0)


def _from_disk(path: str, trusted: str) -> dict[str, KeptFile]:
    files = {each: _read(each, _MAX_SCRIPT_BYTES) for each in files_at(path)}
    return files if _digest_of(files, path) == trusted else {}


def _from_git_now_and_then(project: Project, path: str, trusted: str) -> dict[str, KeptFile]:
    """A search takes many runs of git, which is too slow for every call."""
    searched = Path(project.own_state_folder, FOLDER, _name(project, path, trusted) + ".cache")
    is_recent = searched.exists() and time.time() - searched.stat().st_mtime < _SEARCH_AGAIN_SECONDS
    if is_recent or is_glob(path) or digest(path) == trusted:
        return {}
    content = _from_git(path, trusted, project)
    if content is None:
        make_private_folder(str(searched.parent))
        searched.touch(0o600)
    return {} if content is None else {path: KeptFile(content, 0o700)}


def _from_git(path: str, trusted: str, project: Project) -> bytes | None:
    """The version with this hash, if the index or one of the file's last commits on any branch has it."""
    target = real(path)
    top = find_top(os.path.dirname(target))
    if top is None:
        return None
    git, name, commits = Git(project.env), os.path.relpath(target, top), []
    with suppress(GitError):
        commits = git.ask(top, "rev-list", f"-{_COMMITS_SEARCHED}", "--all", "--", f":(literal){name}").split()
    for revision in (":0", *commits):
        with suppress(GitError):
            content = os.fsencode(git.ask(top, "cat-file", "blob", f"{revision}:{name}"))
            if hashlib.sha256(content).hexdigest() == trusted:
                return content
    return None


def _helpers_of(scripts: Mapping[str, KeptFile], project: Project) -> dict[str, KeptFile]:
    """The small files that the scripts name, and those that they name in turn.

    A branch that lacks a script usually lacks these too. An empty file is left out: it is a switch, which must stay
    off once it is removed.
    """
    found: dict[str, KeptFile] = {}
    pending = list(scripts.items())
    for path, file in pending:
        for each in _named_near(path, file.content, project) if is_within(path, project.root) else ():
            if len(found) == _MAX_HELPERS:
                return found
            is_wanted = each not in scripts and each not in found and not is_secret(os.path.realpath(each))
            if is_wanted and (helper := _read(each, _MAX_HELPER_BYTES)).content:
                found[each] = helper
                pending.append((each, helper))
    return found


def _named_near(path: str, content: bytes, project: Project) -> Iterator[str]:
    """What a file names, with or without an ending, in its own folder and in each above it in the project."""
    words = set(re.findall(r"[\w-]+", os.fsdecode(content)))
    folder = path
    while folder != project.root:
        folder = os.path.dirname(folder)
        yield from _named_in(folder, words)


def _named_in(folder: str, words: set[str]) -> Iterator[str]:
    """A folder that is named counts whole if it is small."""
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            if name in _NEVER_HELPERS or name.lstrip(".").partition(".")[0] not in words:
                continue
            path = f"{folder}/{name}"
            if os.path.islink(path) or not os.path.isdir(path):
                yield path
            elif len(inside := list(islice(_all_in(path), _MAX_HELPERS_IN_FOLDER + 1))) <= _MAX_HELPERS_IN_FOLDER:
                yield from inside
            else:
                yield from _named_in(path, words)


def _all_in(folder: str) -> Iterator[str]:
    for inner, folders, names in os.walk(folder):
        folders[:] = [each for each in folders if each not in _NEVER_HELPERS]
        yield from (f"{inner}/{name}" for name in (*names, *folders))
