"""`tools`"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mcp_augment.config.tables import ConfigTable
from mcp_augment.config.values import Flag, Many, Named, OneOf, Words, no_entries

ServiceGuard = Literal["infra.cloud", "infra.containers", "infra.publish", "data.database"]
ArgumentNames = Annotated[Words[str], Field(default=())]
"""A dot leads into an object, or into each object of a list, as in `files.path`."""


class ToolDescription(ConfigTable):
    """What a tool does with its arguments. The entries that ship in `other_tools/` have the same keys."""

    all_or_nothing = True

    name: Words[str] = Field(description="The tool, as `mcp__SERVER__TOOL` or, on any server, `TOOL`. `*` is any text.")
    server: Words[str] = Field((), description="Only on a server with one of these names. `*` is any text.")
    when: Named[str] = Field(
        default_factory=no_entries,
        description="Only when these arguments have these values. `|` separates choices, and `*` is any text.",
    )
    reads: ArgumentNames = Field(description="The arguments that name files whose contents it returns.")
    sends: ArgumentNames = Field(description="The arguments that name files that it sends off this machine.")
    writes: ArgumentNames = Field(description="The arguments that name files that it writes.")
    content: ArgumentNames = Field(description="With `writes`: the argument that holds the new text.")
    old: ArgumentNames = Field(description="With `content`: the argument that holds the replaced text, for an edit.")
    deletes: ArgumentNames = Field(description="The arguments that name files or folders that it deletes.")
    runs: ArgumentNames = Field(description="The arguments that hold shell commands.")
    types: ArgumentNames = Field(description="The arguments that hold input for a running shell or console.")
    python: ArgumentNames = Field(description="The arguments that hold Python code, or a notebook's cell.")
    sql: ArgumentNames = Field(description="The arguments that hold SQL.")
    folder: ArgumentNames = Field(description="The argument that names the folder in which it works.")
    like: str = Field(
        "",
        description="A shell command with the same effect, which is judged in its place. "
        "`{NAME}` is an argument's value, `{NAME|TEXT}` is TEXT where that "
        "is missing, and `{NAME?TEXT}` is TEXT only where it is given and is not false or empty.",
    )
    destroys: str = Field("", description="What it does that cannot be taken back, as in `deletes the mailbox`.")
    guard: OneOf[ServiceGuard] = Field("infra.cloud", description="The guard that asks about `destroys`.")
    read_only: Flag = Field(False, description="It changes nothing on this machine, so undo needs no checkpoint.")
    local: Flag = Field(False, description="Its arguments stay on this machine, so they may hold a secret.")
    stops: Many[str] = Field((), description="Examples that are stopped, each a tool's name and then its JSON input.")
    passes: Many[str] = Field((), description="Examples that pass.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.name:
            raise ValueError("the name is empty; name a tool")
        for key, needed in (("content", "writes"), ("old", "content")):
            if getattr(self, key) and not getattr(self, needed):
                raise ValueError(f"'{key}' needs '{needed}' beside it")
        return self
