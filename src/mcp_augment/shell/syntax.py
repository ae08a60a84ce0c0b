"""The tree that the parser builds."""

from dataclasses import dataclass
from typing import NamedTuple


class Literal(NamedTuple):
    text: str
    quoted: bool


class ParameterExpansion(NamedTuple):
    """`$name`, or `${<prefix>name[subscript]<operator><operand>}`."""

    name: str
    quoted: bool
    prefix: str = ""
    subscript: "Word | None" = None
    operator: str = ""
    operand: "Word" = []  # noqa: RUF012


class Substitution(NamedTuple):
    """`$(body)` or backticks (kind `$`), `<(body)` (kind `<`), or `>(body)` (kind `>`)."""

    kind: str
    body: "Sequence"
    quoted: bool


class Arithmetic(NamedTuple):
    """`$((...))`. Only the substitutions and assignments in it matter here."""

    parts: "Word"


class ZshParameter(NamedTuple):
    """Zsh's `${(flags)<marks>subject[subscript]...<operator><operand>}`, with or without the braces."""

    subject: "str | Word"
    """A name, or another expansion."""
    quoted: bool
    marks: str = ""
    """Any of `=`, `^`, `~`, `#` and `+`."""
    flags: str = ""
    subscripts: "list[Word]" = []  # noqa: RUF012
    operator: str = ""
    """For modifiers such as `:h`, it is `:`."""
    operand: "Word" = []  # noqa: RUF012


class GlobGroup(NamedTuple):
    """In a zsh word, what stands in brackets: alternatives, glob flags or glob qualifiers."""

    parts: "Word"


Part = Literal | ParameterExpansion | Substitution | Arithmetic | ZshParameter | GlobGroup
Word = list[Part]


def plain_text(word: Word) -> str:
    """The characters of a word that are not quoted, and not from an expansion."""
    return "".join(part.text for part in word if isinstance(part, Literal) and not part.quoted)


class Assignment(NamedTuple):
    """`name=word`, or `name=(words)` when `is_array`."""

    name: str
    subscript: Word | None
    appends: bool
    is_array: bool
    words: list[Word]


class Redirection(NamedTuple):
    """For a here-document, `target` is its body."""

    descriptor: str
    operator: str
    target: Word


class Simple(NamedTuple):
    """A command with its arguments. `declared` holds the assignments given to `export`, `local` and the like."""

    assignments: list[Assignment]
    words: list[Word]
    declared: list[Assignment]
    redirections: list[Redirection]
    source: str = ""
    alias: tuple[str, int] | None = None
    """The alias that was typed in place of the first words, and how many those are."""


class Pipeline(NamedTuple):
    commands: "list[Node]"
    negated: bool


class AndOr(NamedTuple):
    """Commands joined by `&&` and `||`. Flat, so that a long chain needs no deep recursion."""

    first: "Node"
    rest: "list[tuple[str, Node]]"


class Sequence(NamedTuple):
    """Commands run one after another in the same shell: a script, a body or a `{ group; }`."""

    commands: "list[Node]"


class Subshell(NamedTuple):
    """`( body )`, or a body put in the background by `&` or `coproc`."""

    body: "Node"
    in_background: bool = False


class If(NamedTuple):
    branches: list[tuple[Sequence, Sequence]]
    otherwise: Sequence | None


class While(NamedTuple):
    """`while`, `until` and the arithmetic `for`."""

    condition: "Node"
    body: "Node"


class For(NamedTuple):
    """`for` and `select`."""

    names: list[str]
    """Only zsh takes several, and gives each an item in every round."""
    words: list[Word]
    body: "Node"


class CaseArm(NamedTuple):
    """One arm of a `case`. It falls through if it ends with `;&` or `;;&`."""

    patterns: list[Word]
    body: Sequence
    falls_through: bool


class Case(NamedTuple):
    subject: Word
    arms: list[CaseArm]


class Test(NamedTuple):
    """`[[ words ]]` or `(( word ))`."""

    words: list[Word]


@dataclass(eq=False, slots=True)
class Function:
    """A definition. It compares by identity, so that two with the same text are each walked."""

    name: str
    body: "Node"


class Redirected(NamedTuple):
    """A compound command with redirections after it."""

    body: "Node"
    redirections: list[Redirection]
    source: str


Node = Simple | Pipeline | AndOr | Sequence | Subshell | If | While | For | Case | Test | Function | Redirected


def literal_text(word: Word) -> str | None:
    """The text of a word that holds no expansion."""
    texts = [part.text for part in word if isinstance(part, Literal)]
    return "".join(texts) if len(texts) == len(word) else None
