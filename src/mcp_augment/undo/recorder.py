"""Records one call's undo step. A failure here never stops the call, and always gives a warning."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from mcp_augment.core import AugmentError, Call, Json, Trace, counted, describe, name_some, one_line
from mcp_augment.core.arguments import EDITING_TOOLS
from mcp_augment.core.paths import normalise, real, resolve_parent
from mcp_augment.shell.step import Steps
from mcp_augment.undo import commands, repository
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.pruning import prune_if_due
from mcp_augment.undo.recording import Recording
from mcp_augment.undo.states import describe_uncovered
from mcp_augment.undo.store import UndoStore

_MAX_NAMED = 20
_MAX_SUBJECT_CHARACTERS = 300
# What a build makes again. The guards also let logs and temporary files be deleted, but those do not come back.
_REBUILT_NAMES = frozenset(
    """build dist target out obj coverage htmlcov node_modules __pycache__ CMakeFiles venv .venv .tox .nox .eggs
    .hypothesis .coverage .nyc_output .next .nuxt .svelte-kit .turbo .vite .angular .gradle .dart_tool .cache
    .parcel-cache .eslintcache .DS_Store""".split()
)
_REBUILT_ENDINGS = (".pyc", ".pyo", ".o", ".class", ".egg-info", ".tsbuildinfo")


class UndoRecorder:
    def __init__(self, store: UndoStore, trace: Trace, key: str = "") -> None:
        """With a key, the call's end comes in another process."""
        self._store = store
        self._trace = trace
        self._is_native = bool(key)
        self._recording = Recording(store, key or trace.call_id)
        self._is_open = False

    @contextmanager
    def _reporting(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            where = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
            self._trace.note("warnings", f"{consequence}: {where}{describe(error)}.")

    def begin(self, calls: Sequence[Call], scripts: Sequence[Steps], client: str, clean: Callable[[str], str]) -> None:
        """`scripts` are the commands among the calls that need a checkpoint. `clean` masks what is stored."""
        what = "No checkpoint was taken, so this call" if scripts else "Nothing was kept, so this call"
        with self._reporting(f"{what} cannot be undone"):
            edits = (call for call in calls if call.tool in EDITING_TOOLS)
            paths = [(resolve_parent if c.tool == "delete_file" else real)(c.input["file_path"]) for c in edits]
            said = "; ".join(call.input["command"] for call in calls if call.tool == "Bash")
            # Paths have to be stored as they are in any case.
            named = ", ".join(path.removeprefix(self._store.path_of("")) for path in paths)
            subject = one_line(clean(said[:20_000]) if said else named, _MAX_SUBJECT_CHARACTERS)
            tool = "Bash" if scripts else calls[0].tool if len(calls) == 1 else "patch"
            paths += [resolve_parent(normalise(path)) for script in scripts for path in commands.targets(script)]
            step = UndoStep(self._trace.call_id[:8], time.time(), one_line(client, 60), tool, subject)
            self._recording.begin(step, paths, is_command=bool(scripts), is_native=self._is_native)
            self._is_open = True
            if problem := self._recording.problem:
                effect = "What it did not reach cannot be undone. The next one goes on from there."
                warning = f"The checkpoint before this command is incomplete, since {problem}. {effect}"
                self._trace.note("warnings", warning)
        if self._is_native or not self._is_open:
            self._recording.release()

    def resume(self) -> None:
        with self._reporting("This call cannot be undone"):
            self._is_open = self._recording.resume()

    def finish(self) -> Json:
        """Close the step, and give the keys that it adds to a result."""
        keys: Json = {}
        with self._reporting("What this call changed was not recorded, so undo may not cover it"):
            if self._is_open:
                keys = _keys_for(self._recording.finish(), self._store.project.root)
                if problem := self._recording.problem:
                    self._trace.note("warnings", f"Not all that this command changed was recorded, since {problem}.")
        self._recording.release()
        if self._is_open:
            with suppress(AugmentError), self._reporting("The undo store could not be pruned"):
                prune_if_due(self._store)
        self._is_open = False
        return keys


def _is_rebuilt(name: str) -> bool:
    return any(
        part in _REBUILT_NAMES or part.endswith(_REBUILT_ENDINGS) or (part[:1] == "." and part.endswith("_cache"))
        for part in name.split("/")
    )


def _keys_for(step: UndoStep, root: str) -> Json:
    keys: Json = {}
    if step.tool == "Bash" and (deleted := step.deleted()):
        keys |= {"deleted_files": deleted[:_MAX_NAMED], "deleted_count": len(deleted)}
        # An undo leaves HEAD and the stash where they are, so it would only dirty the tree.
        keys |= {} if repository.has_moved(root, step.started) else {"undo_id": step.id}
    if lost := {name: why for name, why in step.uncovered.items() if why != "ignored" or not _is_rebuilt(name)}:
        keys["not_undoable"] = name_some(describe_uncovered(lost))
    return keys


def remarks(keys: Mapping[str, Any], undo_advice: str) -> list[str]:
    """The keys that `UndoRecorder.finish` gives, in words. `undo_advice` is given the step's id, and `it` or `them`."""
    lines = []
    if count := keys.get("deleted_count"):
        more = f" and {count - _MAX_NAMED:,} more" if count > _MAX_NAMED else ""
        named = f"{counted(count, 'file')}: {', '.join(keys['deleted_files'])}{more}"
        advice = undo_advice.format(keys["undo_id"], "it" if count == 1 else "them") if "undo_id" in keys else ""
        lines.append(f"This command deleted {named}." + f" If that was not meant, {advice}." * bool(advice))
    return lines + ([f"Undo does not cover {keys['not_undoable']}."] if "not_undoable" in keys else [])
