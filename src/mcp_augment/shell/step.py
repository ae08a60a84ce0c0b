"""The result of reading a command: a step for each program that it would start."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from mcp_augment.core import one_line
from mcp_augment.programs.matching import program_name
from mcp_augment.shell.dialect import BASH
from mcp_augment.shell.unknowns import Unknowns


class Redirect(NamedTuple):
    """A redirection whose target has been expanded."""

    descriptor: str
    operator: str
    target: str


class Branch:
    """A part of a command that may be skipped: an arm of `if` or `case`, or the right side of `||`."""

    def __init__(self, outer: "Branch | None") -> None:
        self.outer = outer


class Conditions(NamedTuple):
    """What decides whether a step runs."""

    branch: Branch | None = None
    """The innermost branch that the step is in."""
    chains: tuple[object, ...] = ()
    """One marker for each run of commands joined by `&&` that the step is in, outermost first."""

    def in_chain(self, chain: object) -> "Conditions":
        return Conditions(self.branch, (*self.chains, chain))

    def always_runs_before(self, later: "Conditions") -> bool:
        """Whether a later step is in this step's branch too, so that it cannot be reached without this one."""
        branch = later.branch
        while branch and branch is not self.branch:
            branch = branch.outer
        return branch is self.branch

    def must_succeed_for(self, later: "Conditions") -> bool:
        """Whether `&&` keeps a later step from running if this step fails."""
        return bool(self.chains) and self.chains[-1] in later.chains


class ScriptText(NamedTuple):
    """The part of a file that some steps come from."""

    path: str
    text: str
    """Empty if all of it counts as being on the first line."""
    first_line: int = 1
    is_shell: bool = True
    is_alias: bool = False
    has_gaps: bool = False
    """Some of its values are beyond our reader, though they are no mystery to whoever wrote it."""

    def line_of(self, source: str) -> int:
        """The first line that holds a step's text, outside a comment."""
        wanted, lines = source.strip().partition("\n")[0], enumerate(self.text.split("\n"), self.first_line)
        return next((at for at, line in lines if wanted in line and not line.lstrip().startswith("#")), self.first_line)


class Step:
    """One program that would start. Any string here may hold unknowns. With no `argv`, it only assigns or redirects."""

    def __init__(self, argv: Sequence[str], cwd: str, source: str) -> None:
        self.argv = tuple(argv)
        self.program = program_name(argv[0]) if argv else ""
        self.arguments = self.argv[1:]
        self.cwd = cwd
        self.source = source
        """The text of the command that it came from."""
        self.typed: Sequence[str] = ()
        """Its words as they were written, if an alias or one of zsh's builtins stands for `argv`."""
        self.dialect = BASH
        """Of the shell that starts it."""
        self.env: Mapping[str, str] = {}
        """The variables that this command sets for it."""
        self.redirects: Sequence[Redirect] = ()
        self.stdin = ""
        self.file_input = ""
        """The contents of files among its arguments that earlier steps wrote."""
        self.code = ""
        """The program text that it runs, if it is a shell or an interpreter."""
        self.script = ""
        """The file that it runs, if it is a shell or an interpreter."""
        self.parent: Step | None = None
        """The wrapper that starts it."""
        self.only_wraps = False
        """All that it does is done by the steps that it starts."""
        self.remote = ""
        """The wrapper that runs it in a container or on another machine."""
        self.captured = False
        """Its output goes to a pipe, a file or a substitution, and not to the agent."""
        self.absent: frozenset[str] = frozenset()
        """Paths that the command has tested and found missing on the way here."""
        self.conditions = Conditions()
        self.place: ScriptText | None = None
        """Set if it is written in a file, and not in the command."""
        self.forks_itself = False
        """It is a function that starts a copy of itself in a new process."""

    def wrappers(self) -> "list[Step]":
        """The step that starts it, the one that starts that, and so on."""
        return [self.parent, *self.parent.wrappers()] if self.parent else []

    def uses_socket(self) -> bool:
        """Whether a redirection opens a network connection, as bash does for `/dev/tcp/HOST/PORT`."""
        return any(redirect.target.startswith(("/dev/tcp/", "/dev/udp/")) for redirect in self.redirects)

    def inputs(self) -> str:
        """The step's arguments, its standard input and the known contents of the files that it names."""
        return "\n".join((*self.argv, self.stdin, self.file_input))


class Steps:
    """What a command would run, in order."""

    def __init__(self, unknowns: Unknowns | None = None) -> None:
        self.all: list[Step] = []
        self.unknowns = unknowns or Unknowns()
        self.problem = ""
        """Why the list may be incomplete."""
        self.has_syntax_error = False
        """The problem is that, and not a limit of ours."""
        self.files: list[str] = []
        """The files that the steps were read from, and a script that the command names even if it is missing."""

    def describe(self, step: Step) -> str:
        is_from_program = step.place and not step.place.is_shell
        return one_line(self.unknowns.show(" ".join(step.argv) if is_from_program else step.source))

    def fed_by(self, sources: Iterable[Step], passes_on: Callable[[Step], bool] = lambda _: True) -> dict[Step, Step]:
        """Map each step that gets a source's output (by pipe, variable or file) to that source, and it to itself.

        `passes_on` says whether the output of a step in between holds what that step was fed.
        """
        reached = {step: step for step in sources}
        for step in self.all if reached else ():
            for producer in self.unknowns.producers(step.inputs()):
                if (source := reached.get(producer)) and (producer is source or passes_on(producer)):
                    reached.setdefault(step, source)
        return reached
