"""git.refuse_direct_push"""

from collections.abc import Iterator

from mcp_augment.coordination.control import Control
from mcp_augment.coordination.git_verbs import could_push
from mcp_augment.core import Call, Finding
from mcp_augment.shell.step import Steps


class Pushes(Control):
    name = "git.refuse_direct_push"

    def findings(self, call: Call, command: Steps) -> Iterator[Finding]:
        if any(map(could_push, command.all)):
            # Most commands have no use for all that this loads.
            from mcp_augment.coordination.push_search import PushSearch

            yield from PushSearch(self.name, self.context, call).findings(command)


CONTROL = Pushes
