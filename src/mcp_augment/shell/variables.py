"""Assignments, and the builtins that set variables."""

from collections.abc import Container

from mcp_augment.shell import syntax
from mcp_augment.shell.expansion import Expansion
from mcp_augment.shell.options import Options, read_options
from mcp_augment.shell.scope import Array, Scope, ShellOutcome, Value
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import ANY_OTHER, Unknowns, is_known

_MAX_LINES_READ = 64


def evaluate(assignment: syntax.Assignment, expansion: Expansion) -> Value:
    """The whole value that a variable would have after an assignment, which may set or extend only one item."""
    index = "0" if assignment.subscript is None else expansion.text(assignment.subscript)
    if assignment.is_array:
        items = tuple(field for word in assignment.words for field in expansion.fields(word))
        if any(item.startswith("[") and "]=" in item for item in items):
            make_opaque(assignment.name, expansion)
        return (expansion.lookup(assignment.name) or ()) + items if assignment.appends else items
    text = expansion.text(assignment.words[0])
    is_array = any(value and len(value) > 1 for value in expansion.scope.possible(assignment.name))
    if not (assignment.appends or assignment.subscript or is_array):
        return (text,)
    return _with_item(assignment, index, text, expansion)


def _with_item(assignment: syntax.Assignment, index: str, text: str, expansion: Expansion) -> Value:
    """A variable's items, with the one at `index` replaced by `text` or extended by it."""
    old = expansion.lookup(assignment.name)
    if old is None:
        old = () if assignment.subscript else (ANY_OTHER,)
    if not (index.isascii() and index.isdigit() and int(index[:9]) <= len(old)):
        make_opaque(assignment.name, expansion)
        return (*old, text)
    place = int(index[:9])
    kept = "".join(old[place : place + 1]) if assignment.appends else ""
    return (*old[:place], kept + text, *old[place + 1 :])


def make_opaque(name: str, expansion: Expansion) -> None:
    expansion.scope = expansion.scope._replace(opaque=expansion.scope.opaque | {name})


def declare(step: Step, expansion: Expansion, evaluated: dict[str, Value]) -> ShellOutcome:
    """Carry out `export`, `local` and the like. `evaluated` has the values of its literal `name=...` arguments."""
    options = read_options(step.arguments)
    if options.has("-f -F -p"):
        return ShellOutcome(expansion.scope, expansion.scope)
    is_export = step.program == "export"
    may_be_local = step.program in ("local", "declare", "typeset") and not options.has("-g")
    exports = not options.has("-n") if is_export else options.has("-x")
    is_reference = options.has("-n") and not is_export
    transforms = options.has("-A -i -l -u -E -L -R -T -U -Z")
    for operand in options.operands:
        name, equals, text = operand.partition("=")
        if not name.isidentifier():
            # As in `export $(cat .env)`, or `declare "a[1]=b"`.
            named = name.rstrip("+").partition("[")[0]
            expansion.scope = expansion.scope.with_unknown_values([named]) if named.isidentifier() else expansion.scope
            continue
        scope = expansion.scope
        if may_be_local and scope.shadowed is not None and name not in scope.shadowed:
            expansion.scope = scope._replace(shadowed={**scope.shadowed, name: scope.possible(name)})
            expansion.assign(name, ())
        if equals:
            expansion.assign(name, evaluated.get(name, (text,)))
        _mark_as_array(name, options, expansion)
        if is_reference or transforms:
            make_opaque(name, expansion)
        if is_reference:
            make_opaque(text, expansion)
    named_here = {name for operand in options.operands if (name := operand.partition("=")[0]).isidentifier()}
    scope = expansion.scope
    if exports or is_export:
        scope = scope._replace(exported=scope.exported | named_here if exports else scope.exported - named_here)
    return ShellOutcome(scope, None)


def _mark_as_array(name: str, options: Options, expansion: Expansion) -> None:
    if options.has("-a"):
        expansion.assign(name, *(Array(value or ()) for value in expansion.scope.possible(name)))


def unset(step: Step, expansion: Expansion) -> ShellOutcome:
    options = read_options(step.arguments)
    names = set(options.operands)
    scope = expansion.scope
    if not options.has("-v"):
        functions = {name: body for name, body in scope.functions.items() if name not in names}
        scope = scope._replace(functions=functions)
    if not options.has("-f"):
        arrays = {name.partition("[")[0] for name in names if "[" in name}
        scope = scope.assign_all({name: ((),) for name in names if name.isidentifier()})
        scope = scope._replace(exported=scope.exported - names, opaque=scope.opaque | arrays)
    return ShellOutcome(scope, None)


def set_options(step: Step, expansion: Expansion) -> ShellOutcome:
    scope = expansion.scope
    remaining = iter(step.arguments)
    for argument in remaining:
        if argument == "--" or not argument.startswith(("-", "+")):
            first = () if argument == "--" else (argument,)
            return ShellOutcome(scope.assign("@", (*first, *remaining)), None)
        option = next(remaining, "") if "o" in argument else ""
        if "e" in argument or option == "errexit":
            scope = scope._replace(exits_on_error=argument[0] == "-")
    return ShellOutcome(scope, None)


def shift(step: Step, expansion: Expansion) -> ShellOutcome:
    arguments = expansion.lookup("@")
    count = step.arguments[0] if step.arguments else "1"
    if arguments is None or not (count.isascii() and count.isdigit() and len(count) < 9):
        return ShellOutcome(expansion.scope.assign("@", None if arguments is None else (ANY_OTHER,)), None)
    # An unknown may have been any number of arguments, so some of it may be left.
    rest = arguments[int(count) :] or (() if is_known("".join(arguments)) else arguments[-1:])
    if int(count) > len(arguments):
        return ShellOutcome(None, expansion.scope)
    return ShellOutcome(expansion.scope.assign("@", rest), None)


def read(step: Step, expansion: Expansion, unknowns: Unknowns) -> ShellOutcome:
    """Carry out `read` or `mapfile`. One `read` may get any line of its input, since others may come before it."""
    is_read = step.program == "read"
    options = read_options(step.arguments, "-a -d -i -n -N -p -t -u" if is_read else "-C -c -d -n -O -s -u")
    names = options.values("-a") or options.operands or ["REPLY" if is_read else "MAPFILE"]
    lines = step.stdin.removesuffix("\n").split("\n", _MAX_LINES_READ) if step.stdin else []
    # `printf` and `find` give a newline here for each NUL, so `-d ''` reads lines too.
    takes_whole_lines = not (options.has("-a -n -N -O -s -u") or options.value("-d")) and len(names) == 1
    has_escapes = is_read and "\\" in step.stdin and not options.has("-r")
    if has_escapes or not takes_whole_lines or not 0 < len(lines) <= _MAX_LINES_READ:
        anything = unknowns.made_from("$" + names[0], step.stdin)
        for name in names:
            expansion.assign(name, (unknowns.made_from("$" + name, anything),))
    elif is_read:
        blanks = "" if step.env.get("IFS") == "" else " \t"
        expansion.assign(names[0], *dict.fromkeys((line.strip(blanks),) for line in lines))
    else:
        expansion.assign(names[0], Array(lines))
    return ShellOutcome(expansion.scope, expansion.scope)


def let(step: Step, expansion: Expansion) -> ShellOutcome:
    expansion.calculate(",".join(step.arguments))
    return ShellOutcome(expansion.scope, expansion.scope)


def getopts(step: Step, expansion: Expansion) -> ShellOutcome:
    for name in (*step.arguments[1:2], "OPTARG", "OPTIND"):
        expansion.assign(name, (ANY_OTHER,))
    return ShellOutcome(expansion.scope, expansion.scope)


def after_unseen_code(scope: Scope, made_folders: Container[str]) -> Scope:
    """The scope after code that cannot be read has run in this shell. It may have overridden any setting.

    A variable that names a folder which this command made is assumed to keep its value.
    """
    settings = [
        name
        for name, possible in scope.variables.items()
        if name.isidentifier() and name != "IFS" and not all(value and value[0] in made_folders for value in possible)
    ]
    return scope.with_unknown_values(settings)


SETTERS = {"unset": unset, "set": set_options, "shift": shift, "let": let, "getopts": getopts}
