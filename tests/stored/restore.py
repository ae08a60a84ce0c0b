"""Lays a stored machine out in a scratch folder, as if it had been made there a moment ago.

Each sample was written by the real commands, for a home folder and a project under `MADE_IN`. A leading dot is spelled
`dot-`, so that neither git nor a client acts on these files. Caches and the launcher are left out. `v2/` has only the
undo store, since no other format has a second version.
"""

import json
import os
import re
import sqlite3
import time
import zlib
from contextlib import closing
from pathlib import Path

from tests.install.conftest import Machine

MADE_IN = "/mnt/stored"
_NAMES_FOLDERS = (
    "work/project",
    "work/project/.claude/settings.json",
    "work/project/.git/info/exclude",
    "work/project/.git/objects",
)
_TIME_COLUMNS = ("asked", "waits_until", "expires", "started", "seen", "at", "since", "sent")


def _checksum(path):
    """Not imported, because a change to it would lose every user's state and must fail here."""
    raw = os.fsencode(path)
    return f"{zlib.crc32(raw):08x}{zlib.adler32(raw):08x}"


def restore(base, version="v1"):
    stored, machine = Path(__file__).parent / version, Machine(base, "project")
    machine.git("init", "-qb", "main")
    (history,) = stored.glob("state/projects/*/undo/history.jsonl")
    age_seconds = time.time() - json.loads(history.read_text().splitlines()[-1])["ended"] - 60
    for part, top in (("state", machine.state), ("home", machine.home), ("project", machine.root)):
        for source in filter(Path.is_file, (stored / part).rglob("*")):
            name = re.sub(r"(^|/)dot-", r"\1.", str(source.relative_to(stored / part)))
            for path in _NAMES_FOLDERS:
                name = name.replace(_checksum(f"{MADE_IN}/{path}"), _checksum(machine.base / path))
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_bytes(source.read_bytes())
            if part == "state":
                _move(top / name, str(machine.base), age_seconds)
    for path in (machine.state, *machine.state.rglob("*")):
        path.chmod(0o700 if path.is_dir() else 0o600)
    for script in machine.root.glob("hooks/*"):
        script.chmod(0o755)
    (machine / "notes.txt").chmod(0o644)
    return machine


def _move(path, base, age_seconds):
    if path.suffix in (".json", ".jsonl"):
        text = path.read_text().replace(MADE_IN, json.dumps(base)[1:-1])
        path.write_text(
            re.sub(r'("(?:started|ended|time)": )([\d.]+)', lambda m: f"{m[1]}{float(m[2]) + age_seconds}", text)
        )
    elif path.suffix == ".sqlite3":
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
            for table, column in database.execute(query).fetchall():
                if column in _TIME_COLUMNS:
                    database.execute(f"UPDATE {table} SET {column} = {column} + ?", (age_seconds,))
                elif column in ("card", "checkout"):
                    database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (MADE_IN, base))
