"""Calls the tools in this process, for tests that are not about a transport."""

from mcp_augment.clients.caller import Caller
from mcp_augment.tools.toolbox import Toolbox


class Agent:
    def __init__(self, scratch, *, person=None, client="test", **env):
        """`person` is given each question, and returns an Answer."""
        self.toolbox = Toolbox(scratch.project(**env))
        self.caller = Caller(client)
        self.caller.can_elicit = person is not None
        self.questions = []
        self._person = person
        self.toolbox.start_session(self.caller)

    def call(self, tool, /, **arguments):
        pipeline = self.toolbox.call(tool, arguments, self.caller, lambda: False)
        try:
            question = next(pipeline)
            while True:
                self.questions.append(question)
                question = pipeline.send(self._person(question))
        except StopIteration as stop:
            return stop.value

    def bash(self, command, **arguments):
        return self.call("safe_bash", command=command, **arguments)

    def edit(self, file_path, old_string, new_string, **arguments):
        return self.call("safe_edit", file_path=file_path, old_string=old_string, new_string=new_string, **arguments)

    def read(self, file_path, **arguments):
        return self.call("safe_read", file_path=file_path, **arguments)

    def write(self, file_path, content):
        return self.call("safe_write", file_path=file_path, content=content)
