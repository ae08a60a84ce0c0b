"""One program that a command would start, and the whole list of them."""

from collections.abc import Iterable, Mapping, Sequence

from mcp_augment.core.text import one_line
from mcp_augment.programs.names import program_name
from mcp_augment.shell.unknowns import Unknowns


class Redirect:
    __slots__ = ("descriptor", "operator", "target")

    def __init__(self, descriptor: str, operator: str, target: str) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target


class Step:
    """Any string here may hold unknowns. A step with no `argv` only assigns or redirects."""

    def __init__(self, argv: Sequence[str], cwd: str, source: str) -> None:
        self.argv = tuple(argv)
        self.program = program_name(argv[0]) if argv else ""
        self.arguments = self.argv[1:]
        self.cwd = cwd
        self.source = source
        """The text of the command that it came from."""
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
        self.forks_itself = False
        """It is a function that starts a copy of itself in a new process."""

    def inputs(self) -> str:
        """Everything that it is given."""
        return "\n".join((*self.argv, self.stdin, self.file_input))


class Steps:
    """What a command would run, in order."""

    def __init__(self) -> None:
        self.all: list[Step] = []
        self.unknowns = Unknowns()
        self.problem = ""
        """Why the list may be incomplete."""

    def describe(self, step: Step) -> str:
        return one_line(self.unknowns.show(step.source))

    def fed_by(self, sources: Iterable[Step]) -> dict[Step, Step]:
        """Each source, and each step that its output reaches by pipe, variable or file, mapped to that source."""
        reached = {step: step for step in sources}
        if reached:
            for step in self.all:
                for producer in self.unknowns.producers(step.inputs()):
                    if producer in reached:
                        reached.setdefault(step, reached[producer])
        return reached
