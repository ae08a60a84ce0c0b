"""Each project's policy and undo history, read again only as far as they have changed."""

from collections import defaultdict
from contextlib import suppress
from itertools import islice

from mcp_augment.audit.actions import PERSON
from mcp_augment.config.loading import LivePolicy, Loader
from mcp_augment.config.policy import Policy
from mcp_augment.coordination.admin import SessionAdmin
from mcp_augment.core import CallError, Json, Project, describe, one_line
from mcp_augment.guards.registry import GUARDS
from mcp_augment.undo import history, points
from mcp_augment.undo.history import History, UndoStep
from mcp_augment.undo.points import Point
from mcp_augment.undo.states import in_git_folder, status_at
from mcp_augment.undo.store import UndoStore, folder_for
from mcp_augment.web.log_index import STEP_ID_LENGTH, LogIndex

_MAX_FILES = 50


class KnownProject:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.problem = ""
        self.steps: dict[str, UndoStep] = {}
        self.undone: set[str] = set()
        self.points: dict[str, dict[Point, list[UndoStep]]] = {}
        """By the id of the session, and in order."""
        self.live = LivePolicy(project, GUARDS)
        self._history = History([])
        self._position: list[int] = []
        self._read_at: object = None
        self._words: dict[str, tuple[UndoStep, str]] = {}

    def store(self) -> UndoStore:
        return UndoStore(self.project, self.live.current())

    def admin(self) -> SessionAdmin:
        return SessionAdmin(self.project, self._configured())

    def _configured(self) -> Policy:
        """With the off switch set, the live policy is empty. The page still shows the agents."""
        policy = self.live.current()
        return Loader(self.project, GUARDS).policy() if policy.off else policy

    def stamp(self) -> object:
        statuses = (status_at(f"{folder_for(self.project)}/{name}.jsonl") for name in ("history", "points"))
        return [status and (status.st_ino, status.st_size) for status in statuses]

    def refresh(self) -> None:
        if (stamp := self.stamp()) == self._read_at:
            return
        try:
            store = self.store()
            position = history.position(store)
            has_grown = bool(self._position) and position[:1] == self._position[:1] and position >= self._position
            self._history = history.read(store, self._position[1], self._history) if has_grown else history.read(store)
            prompts = points.prompts(store)
        except OSError as error:
            self.problem = f"{folder_for(self.project)} cannot be read: {describe(error)}."
            return
        self._position, self._read_at, self.problem = position, stamp, " ".join(self._history.notices())
        self.steps, self.undone = {step.id: step for step in self._history.records}, self._history.undone()
        self.points = defaultdict(dict)
        for point, steps in points.with_steps(prompts, self._history.records).items():
            self.points[point.session.partition(" ")[2] or point.session][point] = steps
        if own := [step for step in self._history.steps if step.reverts and not step.session]:
            self.points[PERSON][Point("", 0, PERSON, PERSON)] = own

    def step_of(self, call_id: str) -> UndoStep | None:
        return self.steps.get(call_id[:STEP_ID_LENGTH])

    def needle(self, text: str) -> str:
        """A search's text as it is looked for here, where paths are from the project's root."""
        return text.strip().lower().removeprefix(f"{self.project.root.lower()}/").removeprefix("./")

    def steps_touching(self, needle: str) -> set[str]:
        return {step.id for step in self.steps.values() if needle in self._words_of(step)}

    def _words_of(self, step: UndoStep) -> str:
        if self._words.get(step.id, (None,))[0] is not step:
            names = (name for name in (*step.changes, *step.uncovered) if not in_git_folder(name))
            self._words[step.id] = step, "\n".join((step.subject, *names)).lower()
        return self._words[step.id][1]

    def origin_of(self, step: UndoStep) -> tuple[UndoStep, bool]:
        """The call or the rewind that a chain of undos began with, and whether this step takes work back."""
        takes_back, seen = False, {step.id}
        while step.undoes in self.steps and step.undoes not in seen:
            step, takes_back = self.steps[step.undoes], not takes_back
            seen.add(step.id)
        return step, takes_back != step.reverts

    def describe_step(self, step: UndoStep) -> Json:
        origin, takes_back = self.origin_of(step)
        state = "undone" if step.id in self.undone else "unfinished" if step.is_unfinished else ""
        state = "redone" if state == "undone" and takes_back else state
        about = f"what was rewound {origin.subject}" if origin.rewinds else origin.subject
        title = f"{'Undid' if takes_back else 'Redid'} {about}" if step.undoes else ""
        can_revert = step.id not in self.undone and bool(step.changes or step.git)
        action = ("Redo" if takes_back else "Undo") * can_revert
        files = list(islice((name for name in step.changes if not in_git_folder(name)), _MAX_FILES))
        facts = {"id": step.id, "summary": step.summary(), "files": files}
        return facts | {"state": state, "action": action, "title": title}


class Projects:
    """The page's own project, and each one that the log names."""

    def __init__(self, project: Project, index: LogIndex) -> None:
        self.own = KnownProject(project)
        self._index = index
        self._known = {project.root: self.own}

    def discover(self) -> None:
        """The caller holds the index's lock, as for `refresh`. A log that cannot be read names no project."""
        with suppress(OSError):
            self._index.refresh()
        for root in {kind.project for kind in self._index.kinds()}.difference(self._known):
            self._known[root] = KnownProject(self.own.project._replace(root=root))

    def refresh(self) -> None:
        self.discover()
        for each in self.all():
            each.refresh()

    def __getitem__(self, root: str) -> KnownProject:
        return self._known[root]

    def all(self) -> list[KnownProject]:
        return [each for root, each in list(self._known.items()) if root.startswith("/") and "\0" not in root]

    def named(self, root: object) -> KnownProject:
        """The page's own, unless a request names another. Raises CallError."""
        if root and root not in self._known:
            raise CallError(f"No agent has worked in {one_line(str(root))}.")
        return self._known[str(root)] if root else self.own
