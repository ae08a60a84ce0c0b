"""Refuses a push that would move or delete the mainline (`git.refuse_direct_push`)."""

from collections.abc import Iterator

from mcp_augment.coordination.control import Control
from mcp_augment.coordination.push_search import PushSearch, could_push
from mcp_augment.core import Call, Finding
from mcp_augment.shell.step import Steps


class Pushes(Control):
    name = "git.refuse_direct_push"

    def findings(self, call: Call, command: Steps) -> Iterator[Finding]:
        if any(map(could_push, command.all)):
            yield from PushSearch(self.name, self.context).findings(command)
