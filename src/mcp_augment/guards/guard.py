"""The records that define a guard and its objections, and the objections that programs' entries supply."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from mcp_augment.config.models.guards import GuardSetting
from mcp_augment.core import Verdict
from mcp_augment.core.loss import Loss
from mcp_augment.programs.matching import guarded_use
from mcp_augment.shell.step import Step


class Objection(NamedTuple):
    """A guard's finding, before the configured mode is applied."""

    verdict: Verdict
    step: Step | None
    reason: str
    instead: str
    incidental: bool = False
    """Set when the harm is a side effect, as when `rm -rf ~` also removes our state. If another guard refuses the
    same step, only that guard's reason is shown."""
    is_weighed: bool = False
    """Its reason says already whose work is at stake, and whether that can be undone."""
    can_be_undone: bool = False
    """Undo keeps all that would be lost, so the `unattended` preset lets it pass."""
    is_certain: bool = True
    """False if it comes from what cannot be told, and so does not count in the team's own scripts."""
    loss: Loss | None = None
    """What would go, if the guard knows that exactly."""
    is_for_good: bool = False
    """Undo could not bring that loss back."""


class Guard(NamedTuple):
    """A built-in check. `guards.registry` lists them all."""

    name: str
    summary: str
    check: Callable[..., Iterable[Objection]]
    """Takes the `ParsedCall`. If the guard has `options` of its own, it takes an instance of those too."""
    stops: tuple[str, ...]
    """Examples, which the tests judge. They assume unsaved work in `src/`, an ignored `build/` and a secret `.env`."""
    passes: tuple[str, ...]
    recommended: str
    """Its mode in the recommended preset."""
    strict: str = ""
    """Its mode in the strict preset, if that differs."""
    needs: Literal["call", "change", "steps", "git"] = "steps"
    """The calls that it is run on: all, all but a file tool's reads, shell commands, or commands with a git step."""
    at_stake: str = ""
    """Added to each question, if it is the same for all: whose work it is, and whether it can be undone."""
    in_teams_scripts: Literal["always", "unless conditional", "outside tests", "never"] = "unless conditional"
    """When a certain objection counts in a script that is committed and unchanged. `outside tests` also leaves out
    conditional steps."""
    options: type[GuardSetting] = GuardSetting
    """For a guard with options, a subclass with a field for each."""


def entry_objections(guard: str, steps: Iterable[Step], instead: str) -> Iterator[Objection]:
    """An objection to each step whose program's entry lists this use for the guard. `instead` is the default advice."""
    for step in steps:
        if use := guarded_use(guard, step.program, step.arguments):
            yield Objection("deny" if use.refuses else "ask", step, use.reason, use.instead or instead)
