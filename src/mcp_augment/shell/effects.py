"""What a step does to files."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple, cast

from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.options import Options, find_subcommand, read_options
from mcp_augment.shell.program_table import USAGE, Usage
from mcp_augment.shell.search import Search, read_find
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import Unknowns, is_known, locate
from mcp_augment.system import globs

Action = Literal["read", "send", "write", "truncate", "delete", "move", "permit"]
CHANGES = ("write", "truncate", "delete", "move")

_PROGRAMS = frozenset(path.partition(" ")[0] for path in USAGE)
_STREAMS = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/stdin", "/dev/tty", "/dev/fd/", "/dev/tcp/", "/dev/udp/")


class Effect(NamedTuple):
    action: Action
    """`truncate` throws a file's contents away; `write` is any other change; `move` takes it from where it was."""
    path: str
    """Absolute, or starting with an unknown. From a shell step, it may hold wildcards and unknowns."""
    step: Step | None = None
    recursive: bool = False
    search: Search | None = None
    """Set when the path stands for the results of a search."""
    source: str = ""
    """The file whose contents a write puts there."""
    keeps_existing: bool = False
    by_redirect: bool = False


def effects_of(step: Step, unknowns: Unknowns) -> list[Effect]:
    found = list(redirect_effects(step))
    if special := _SPECIAL.get(step.program):
        found += special(step)
    elif step.program in _PROGRAMS and (row := find_subcommand(step.program, step.arguments, USAGE)):
        found += _by_usage(step, USAGE[row[0]], row[1])
    return [e if is_known(e.path) else e._replace(search=unknowns.search_in(e.path.rstrip("/"))) for e in found]


def redirect_effects(step: Step) -> Iterator[Effect]:
    for redirect in step.redirects:
        operator, target = redirect.operator, redirect.target
        if operator.startswith("<<") or (operator.endswith("&") and (target.isdigit() or target == "-")):
            continue
        action: Action = "read" if operator == "<" else "write" if operator.endswith((">>", "<>")) else "truncate"
        for effect in _on(action, [target], step):
            yield effect._replace(by_redirect=True, source=_copied_from(step))


def _copied_from(step: Step) -> str:
    """The one file that a step such as `cat` or `sed` turns into its output."""
    usage = USAGE.get(step.program)
    operands = read_options(step.arguments, usage.values).operands if usage and usage.operands == "read" else []
    operands += [redirect.target for redirect in step.redirects if redirect.operator == "<"]
    return locate(operands[-1], step.cwd) if operands else ""


def _on(action: Action, paths: Sequence[str], step: Step, recursive: bool = False) -> Iterator[Effect]:
    for path in paths:
        if path and path != "-" and not path.startswith(_STREAMS):
            yield Effect(action, locate(path, step.cwd), step, recursive)


def _by_usage(step: Step, usage: Usage, arguments: Sequence[str]) -> Iterator[Effect]:
    if step.program == "chmod":
        arguments = ["a" + word if re.fullmatch(r"-[rwxXst]+", word) else word for word in arguments]
    valued = " ".join((usage.values, usage.reads, usage.writes, usage.sends, usage.generates))
    options = read_options(arguments, valued, one_dash=step.program == "openssl")
    if options.has(usage.inert + " --help --version"):
        return
    recursive = usage.recursive == "*" or options.has(usage.recursive, abbreviated=True)
    # The empty word in `sed -i ''` is a suffix. Anywhere else it may be a pattern.
    given = list(filter(None, options.operands)) if options.has(usage.in_place) else options.operands
    operands = given if options.has(usage.unless_skip) else given[usage.skip :]
    generated = options.values(usage.generates) + (operands if usage.operands == "generate" else [])
    yield from (effect for effect in _on("write", generated, step) if os.path.lexists(effect.path))
    if options.has(usage.consumes):
        sources = operands[:-1] if usage.operands == "copy" else operands
        yield from _on("delete", [source for source in sources if not _is_remote(source)], step, recursive)
    yield from _on("read", options.values(usage.reads), step)
    yield from _on("write", options.values(usage.writes), step)
    yield from _on("send", options.values(usage.sends), step)
    if usage.operands in ("copy", "move", "link"):
        yield from _transfer(step, usage.operands, operands, options, recursive)
    elif options.has(usage.in_place) or (usage.operands == "truncate" and options.has("-a --append")):
        yield from _on("write", operands, step)
    elif usage.operands == "trash":
        yield from _on("move", operands, step, recursive)
    elif usage.operands not in ("", "generate"):
        yield from _on(cast(Action, usage.operands), operands, step, recursive)
    if step.program == "grep" and options.has("-r -R --recursive"):
        yield from _on("read", options.values("--include"), step)


def _is_remote(operand: str) -> bool:
    return ":" in operand.partition("/")[0]


def _transfer(step: Step, kind: str, operands: list[str], options: Options, recursive: bool) -> Iterator[Effect]:
    folder = options.value("-t --target-directory")
    if len(operands) < (1 if folder else 2):
        return
    sources, destination = (operands, folder + "/") if folder else (operands[:-1], operands[-1])
    is_networked = step.program not in ("cp", "mv", "ln", "install", "ditto")
    local_sources = [source for source in sources if not (is_networked and _is_remote(source))]
    if is_networked and _is_remote(destination):
        yield from _on("send", local_sources, step, recursive)
        return
    if kind == "move":
        yield from _on("delete" if destination == "/dev/null" else "move", sources, step, recursive)
    elif kind == "copy":
        yield from _on("read", local_sources, step, recursive)
    if step.program == "rsync" and any(flag.startswith("--del") for flag, _ in options.flags):
        mirrors = [os.path.join(destination, os.path.basename(source)) for source in sources]
        yield from _on("delete", mirrors, step, True)
    keeps_existing = options.has("-n --no-clobber -i --interactive --ignore-existing") or (
        kind == "link" and not options.has("-f --force")
    )
    for target in _on("write", [destination], step):
        into_folder = len(sources) > 1 or destination.endswith("/") or os.path.isdir(target.path)
        for source in (locate(source, step.cwd) for source in sources):
            for match in globs.expand(source) if globs.has_wildcard(source) and is_known(source) else [source]:
                path = os.path.join(target.path, os.path.basename(match.rstrip("/"))) if into_folder else target.path
                yield target._replace(path=path, source=match, keeps_existing=keeps_existing)


def _find(step: Step) -> Iterator[Effect]:
    for search in read_find(step.arguments, step.cwd):
        if search.action.name == "-delete":
            yield Effect("delete", search.folders()[0], step, search=search)


def _dd(step: Step) -> Iterator[Effect]:
    yield from _on("read", [word[3:] for word in step.arguments if word.startswith("if=")], step)
    yield from _on("truncate", [word[3:] for word in step.arguments if word.startswith("of=")], step)


def _tar(step: Step) -> Iterator[Effect]:
    arguments = ["-" + word if not index and word.isalpha() else word for index, word in enumerate(step.arguments)]
    options = read_options(arguments, "-f --file -C --directory --exclude -X --exclude-from -T --files-from")
    if options.has("-c --create -r --append -u --update"):
        members = [os.path.join(options.value("-C --directory") or "", member) for member in options.operands]
        yield from _on("read", members, step, True)
        yield from _on("delete", members if options.has("--remove-files") else [], step, True)


def _curl(step: Step) -> Iterator[Effect]:
    bodies = "-d --data --data-binary --data-ascii --data-urlencode --json -F --form -H --header"
    options = read_options(step.arguments, bodies + " -T --upload-file -o --output -X -u -A --data-raw")
    named = (re.fullmatch(r"(?:[^=@]*=)?[@<]([^;]+).*|\w+@(/.+)", value) for value in options.values(bodies))
    yield from _on("send", [*(m[1] or m[2] for m in named if m), *options.values("-T --upload-file")], step)
    yield from _on("write", options.values("-o --output"), step)
    yield from _on("read", [url[7:] for url in options.operands if url.startswith("file://")], step)


def _httpie(step: Step) -> Iterator[Effect]:
    yield from _on("send", [word.partition("@")[2] for word in step.arguments if "://" not in word], step)


def _line_filter(step: Step) -> Iterator[Effect]:
    """`perl -pe` and `ruby -ne`, which run over the files that they are given."""
    arguments = [re.sub(r"^(-[a-z0-9]*i)[.~].*", r"\1", word) for word in step.arguments]
    options = read_options(arguments, "-e -E -M -m -I -r -F")
    if options.has("-n -p -a") and options.has("-e -E"):
        yield from _on("write" if options.has("-i") else "read", options.operands, step)


def _git(step: Step) -> Iterator[Effect]:
    command = GitCommand(step)
    options, operands = command.options, command.operands
    shows_contents = command.verb in ("show", "cat-file", "diff", "blame", "grep") or (
        command.verb == "log" and options.has("-p --patch -u")
    )
    if shows_contents and not options.has("--stat --name-only --name-status --quiet --numstat -q -l"):
        starts_with_pattern = command.verb == "grep" and not options.has("-e")
        named = (each for each in operands[starts_with_pattern:] if not each.startswith((":!", ":^", ":(")))
        paths = [operand.partition(":")[2] or operand for operand in named]
        yield from (Effect("read", locate(path, command.cwd), step) for path in paths if "*" not in path)
    elif command.verb == "add" and options.has("-f --force") and not command.does_nothing:
        # Forcing a file past .gitignore is how a secret gets into history.
        yield from (Effect("read", locate(path, command.cwd), step) for path in operands)
    elif command.verb == "rm" and not options.has("--cached") and not command.does_nothing:
        yield from (Effect("write", locate(path, command.cwd), step) for path in operands if "*" not in path)


_SPECIAL: dict[str, Callable[[Step], Iterator[Effect]]] = {
    "find": _find,
    "dd": _dd,
    "tar": _tar,
    "curl": _curl,
    "git": _git,
    **dict.fromkeys(("http", "https", "xh"), _httpie),
    **dict.fromkeys(("perl", "ruby"), _line_filter),
}
