"""The tree that the parser builds.

Plain classes, because defining a named tuple costs thirty times as much and this module loads for every verdict.
"""


class Literal:
    __slots__ = ("quoted", "text")

    def __init__(self, text: str, quoted: bool) -> None:
        self.text = text
        self.quoted = quoted


class ParameterExpansion:
    """`$name`, or `${<prefix>name[subscript]<operator><operand>}`."""

    __slots__ = ("name", "operand", "operator", "prefix", "quoted", "subscript")

    def __init__(self, name: str, quoted: bool, prefix: str = "") -> None:
        self.name = name
        self.quoted = quoted
        self.prefix = prefix
        self.subscript: Word | None = None
        self.operator = ""
        self.operand: Word = []


class Substitution:
    """`$(body)` or backticks (kind `$`), `<(body)` (kind `<`), or `>(body)` (kind `>`)."""

    __slots__ = ("body", "kind", "quoted")

    def __init__(self, kind: str, body: "Sequence", quoted: bool) -> None:
        self.kind = kind
        self.body = body
        self.quoted = quoted


class Arithmetic:
    """`$((...))`. Only the substitutions and assignments in it matter here."""

    __slots__ = ("parts",)

    def __init__(self, parts: "Word") -> None:
        self.parts = parts


Part = Literal | ParameterExpansion | Substitution | Arithmetic
Word = list[Part]


class Assignment:
    """`name=word`, or `name=(words)` when `is_array`."""

    __slots__ = ("appends", "is_array", "name", "subscript", "words")

    def __init__(self, name: str, subscript: Word | None, appends: bool, is_array: bool, words: list[Word]) -> None:
        self.name = name
        self.subscript = subscript
        self.appends = appends
        self.is_array = is_array
        self.words = words


class Redirection:
    """For a here-document, `target` is its body."""

    __slots__ = ("descriptor", "operator", "target")

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target


class Simple:
    """A command with its arguments. `declared` holds the assignments given to `export` and its kin."""

    __slots__ = ("assignments", "declared", "redirections", "source", "words")

    def __init__(self) -> None:
        self.assignments: list[Assignment] = []
        self.words: list[Word] = []
        self.declared: list[Assignment] = []
        self.redirections: list[Redirection] = []
        self.source = ""


class Pipeline:
    __slots__ = ("commands", "negated")

    def __init__(self, commands: "list[Node]", negated: bool) -> None:
        self.commands = commands
        self.negated = negated


class AndOr:
    """Commands joined by `&&` and `||`. Flat, so that a long chain needs no deep recursion."""

    __slots__ = ("first", "rest")

    def __init__(self, first: "Node", rest: "list[tuple[str, Node]]") -> None:
        self.first = first
        self.rest = rest


class Sequence:
    """Commands run one after another in the same shell: a script, a body or a `{ group; }`."""

    __slots__ = ("commands",)

    def __init__(self, commands: "list[Node]") -> None:
        self.commands = commands


class Subshell:
    """`( body )`, or a body put in the background by `&` or `coproc`."""

    __slots__ = ("body", "in_background")

    def __init__(self, body: "Node", in_background: bool = False) -> None:
        self.body = body
        self.in_background = in_background


class If:
    __slots__ = ("branches", "otherwise")

    def __init__(self, branches: list[tuple[Sequence, Sequence]], otherwise: Sequence | None) -> None:
        self.branches = branches
        self.otherwise = otherwise


class While:
    """`while`, `until` and the arithmetic `for`."""

    __slots__ = ("body", "condition")

    def __init__(self, condition: "Node", body: "Node") -> None:
        self.condition = condition
        self.body = body


class For:
    """`for` and `select`."""

    __slots__ = ("body", "name", "words")

    def __init__(self, name: str, words: list[Word], body: "Node") -> None:
        self.name = name
        self.words = words
        self.body = body


class Arm:
    """One arm of a `case`. It falls through if it ends with `;&` or `;;&`."""

    __slots__ = ("body", "falls_through", "patterns")

    def __init__(self, patterns: list[Word], body: Sequence, falls_through: bool) -> None:
        self.patterns = patterns
        self.body = body
        self.falls_through = falls_through


class Case:
    __slots__ = ("arms", "subject")

    def __init__(self, subject: Word, arms: list[Arm]) -> None:
        self.subject = subject
        self.arms = arms


class Test:
    """`[[ words ]]` or `(( word ))`."""

    __slots__ = ("words",)

    def __init__(self, words: list[Word]) -> None:
        self.words = words


class Function:
    __slots__ = ("body", "name")

    def __init__(self, name: str, body: "Node") -> None:
        self.name = name
        self.body = body


class Redirected:
    """A compound command with redirections after it."""

    __slots__ = ("body", "redirections", "source")

    def __init__(self, body: "Node", redirections: list[Redirection], source: str) -> None:
        self.body = body
        self.redirections = redirections
        self.source = source


Node = Simple | Pipeline | AndOr | Sequence | Subshell | If | While | For | Case | Test | Function | Redirected


def literal_text(word: Word) -> str | None:
    """The text of a word that holds no expansion."""
    texts = [part.text for part in word if isinstance(part, Literal)]
    return "".join(texts) if len(texts) == len(word) else None
