"""Works out which files a step reads, sends, creates or changes, from its redirections and its program's entry."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from mcp_augment.core.rebuilt import is_rebuilt_name
from mcp_augment.programs.entries import FileUse
from mcp_augment.programs.matching import entry_for, find_subcommand
from mcp_augment.secrets.files import may_be_secret
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.options import Options, options_of, read_options
from mcp_augment.shell.search import Search, read_find
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import Unknowns, is_known, locate
from mcp_augment.system import globs

Action = Literal["read", "send", "create", "write", "truncate", "delete", "move", "permit"]
CHANGES = ("write", "truncate", "delete", "move")
"""The actions by which contents can be lost."""

_MAX_FOLDERS = 2000
_STREAMS = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/stdin", "/dev/tty", "/dev/fd/", "/dev/tcp/", "/dev/udp/")


class Effect(NamedTuple):
    action: Action
    """`create` makes or touches a file or folder, and loses no contents. `truncate` throws a file's contents away, and
    `write` is any other change to them. `move` takes it from where it was. `permit` changes its mode or owner."""
    path: str
    """Absolute, or starting with an unknown. From a shell step, it may hold wildcards and unknowns."""
    step: Step | None = None
    recursive: bool = False
    search: Search | None = None
    """Set when the path stands for the results of a search."""
    source: str = ""
    """The file whose contents a write puts there."""
    keeps_existing: bool = False
    """The write is skipped if the file exists, as with `cp -n`."""
    by_redirect: bool = False
    replaces: bool = False
    """The delete is a generator's, which writes a new project over what is in a folder and leaves its `.git`."""


def effects_of(step: Step, unknowns: Unknowns) -> list[Effect]:
    found = [*redirect_effects(step), *_SPECIAL.get(step.program, _by_entry)(step)]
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
    files = entry_for(step.program).files
    operands = options_of(step.program, step.arguments).operands if files and files.operands == "read" else []
    operands += [redirect.target for redirect in step.redirects if redirect.operator == "<"]
    return locate(operands[-1], step.cwd) if operands else ""


def _on(action: Action, paths: Sequence[str], step: Step, recursive: bool = False) -> Iterator[Effect]:
    for path in paths:
        if path and path != "-" and not path.startswith(_STREAMS):
            yield Effect(action, locate(path, step.cwd), step, recursive)


def _by_entry(step: Step) -> Iterator[Effect]:
    """The effects that the `files` table of the program's entry describes."""
    _, entry, arguments = find_subcommand(step.program, step.arguments)
    if not (files := entry.files):
        return
    if step.program == "chmod":
        # In `chmod -x FILE`, the -x is the mode and no option.
        arguments = ["a" + word if re.fullmatch(r"-[rwxXst]+", word) else word for word in arguments]
    options = read_options(arguments, entry.value_options, one_dash=entry.single_dash)
    if options.has(files.nothing_with + " --help --version"):
        return
    yield from _generated(options.values(files.generates), step)
    yield from _on("read", options.values(files.reads), step)
    yield from _on("write", options.values(files.writes), step)
    yield from _on("send", options.values(files.sends), step)
    yield from _on("create", options.values(files.creates), step)
    yield from _on_operands(step, files, options)
    if step.program == "grep" and options.has("-r -R --recursive"):
        folders = options.operands[not options.has(files.skip_unless) :] or ["."]
        yield from _on("read", _included(options.values("--include"), folders, step), step)
    if files.default and len(options.operands) <= files.skip:
        yield from _on_operands(step, files, Options(options.flags, [*options.operands, files.default]))


def _included(patterns: Sequence[str], folders: Sequence[str], step: Step) -> list[str]:
    """The files that `grep --include` picks, for those patterns that could name a secret file."""
    patterns = [each for each in patterns if may_be_secret("/" + each.strip("*"))]
    if step.remote or not is_known(step.cwd + "".join(folders)) or any(map(globs.has_wildcard, folders)):
        return patterns
    walks = (each for folder in folders for each in os.walk(locate(folder, step.cwd))) if patterns else ()
    found = []
    for count, (folder, inner, names) in enumerate(walks):
        if count > _MAX_FOLDERS:
            return patterns
        inner[:] = [name for name in inner if name != ".git" and not is_rebuilt_name(name)]
        found += [f"{folder}/{name}" for name in names if any(fnmatchcase(name, each) for each in patterns)]
    return found


def _on_operands(step: Step, files: FileUse, options: Options) -> Iterator[Effect]:
    recursive = files.recursive or options.has(files.recursive_with, abbreviated=True)
    # The empty word in `sed -i ''` is the suffix for backups. Without -i, an empty word may be a pattern.
    given = list(filter(None, options.operands)) if options.has(files.writes_with) else options.operands
    operands = given if options.has(files.skip_unless) else given[files.skip :]
    if options.has(files.deletes_with):
        sources = operands[:-1] if files.operands == "copy" else operands
        yield from _on("delete", [source for source in sources if not _is_remote(source)], step, recursive)
    if options.has(files.replaces_with):
        yield from (each._replace(replaces=True) for each in _on("delete", operands[-1:], step, True))
    elif options.has(files.creates_with):
        yield from _on("create", operands, step)
    elif options.has(files.writes_with):
        yield from _on("write", operands, step)
    elif files.operands in ("copy", "move", "link"):
        yield from _transfer(step, files, operands, options, recursive)
    elif files.operands == "generate":
        yield from _generated(operands, step)
    elif files.operands:
        yield from _on("move" if files.operands == "trash" else files.operands, operands, step, recursive)


def _generated(paths: Sequence[str], step: Step) -> Iterator[Effect]:
    """Files that a program fills with something that the agent never sees, such as a new key."""
    for effect in _on("write", paths, step):
        yield effect if os.path.lexists(effect.path) else effect._replace(action="create")


def _is_remote(operand: str) -> bool:
    return ":" in operand.partition("/")[0]


def rsync_deletes(options: Options) -> bool:
    """Whether rsync would delete what the source lacks."""
    return any(flag.startswith("--del") and flag != "--delay-updates" for flag, _ in options.flags)


def _transfer(step: Step, files: FileUse, operands: list[str], options: Options, recursive: bool) -> Iterator[Effect]:
    """The effects of a copy, a move or a link, whose destination is the last operand or the value of -t."""
    folder = options.value("-t --target-directory")
    if len(operands) < (1 if folder else 2):
        return
    sources, destination = (operands, folder + "/") if folder else (operands[:-1], operands[-1])
    local_sources = [source for source in sources if not (files.networked and _is_remote(source))]
    if files.networked and _is_remote(destination):
        yield from _on("send", local_sources, step, recursive)
        return
    if files.operands == "move":
        yield from _on("delete" if destination == "/dev/null" else "move", sources, step, recursive)
    elif files.operands == "copy":
        yield from _on("read", local_sources, step, recursive)
    if step.program == "rsync" and rsync_deletes(options):
        mirrors = [os.path.join(destination, os.path.basename(source)) for source in sources]
        yield from _on("delete", mirrors, step, True)
    is_unforced_link = files.operands == "link" and not options.has("-f --force")
    keeps_existing = is_unforced_link or options.has("-n --no-clobber -i --interactive --ignore-existing")
    yield from (each._replace(keeps_existing=keeps_existing) for each in _writes_to(destination, sources, step))


def _writes_to(destination: str, sources: list[str], step: Step) -> Iterator[Effect]:
    """One write for each source: to the destination itself, or to the source's name inside it."""
    for target in _on("write", [destination], step):
        into_folder = len(sources) > 1 or destination.endswith("/") or os.path.isdir(target.path)
        for source in (locate(source, step.cwd) for source in sources):
            for match in globs.expand(source) if globs.has_wildcard(source) and is_known(source) else [source]:
                path = os.path.join(target.path, os.path.basename(match.rstrip("/"))) if into_folder else target.path
                yield target._replace(path=path, source=match)


def _find(step: Step) -> Iterator[Effect]:
    for search in read_find(step.arguments, step.cwd):
        if search.action.name == "-delete":
            yield Effect("delete", search.folders()[0], step, search=search)


def _dd(step: Step) -> Iterator[Effect]:
    yield from _on("read", [word[3:] for word in step.arguments if word.startswith("if=")], step)
    yield from _on("truncate", [word[3:] for word in step.arguments if word.startswith("of=")], step)


def tar_options(step: Step) -> Options:
    """Tar's first argument may be a cluster of options with no dash, as in `tar xzf`."""
    arguments = ["-" + word if not index and word.isalpha() else word for index, word in enumerate(step.arguments)]
    return options_of("tar", arguments)


def _tar(step: Step) -> Iterator[Effect]:
    options = tar_options(step)
    if options.has("-c --create -r --append -u --update"):
        members = [os.path.join(options.value("-C --directory") or "", member) for member in options.operands]
        yield from _on("read", members, step, True)
        yield from _on("delete", members if options.has("--remove-files") else [], step, True)
        yield from _on("create", options.values("-f --file"), step)
    elif options.has("-x --extract"):
        yield from _on("create", options.values("-C --directory") or ["."], step)


def _curl(step: Step) -> Iterator[Effect]:
    bodies = "-d --data --data-binary --data-ascii --data-urlencode --json -F --form -H --header"
    options = options_of("curl", step.arguments)
    named = (re.fullmatch(r"(?:[^=@]*=)?[@<]([^;]+).*|\w+@(/.+)", value) for value in options.values(bodies))
    yield from _on("send", [*(m[1] or m[2] for m in named if m), *options.values("-T --upload-file")], step)
    yield from _on("write", options.values("-o --output"), step)
    yield from _on("read", [url[7:] for url in options.operands if url.startswith("file://")], step)


def _sqlite(step: Step) -> Iterator[Effect]:
    """The database, if it is one of secrets, as a browser's passwords are. SQL is for `data.database` to judge."""
    named = [
        each.removeprefix("file:").partition("?")[0] for each in options_of("sqlite3", step.arguments).operands[:1]
    ]
    yield from (effect for effect in _on("read", named, step) if may_be_secret(effect.path))


def _httpie(step: Step) -> Iterator[Effect]:
    yield from _on("send", [word.partition("@")[2] for word in step.arguments if "://" not in word], step)


def _line_filter(step: Step) -> Iterator[Effect]:
    """`perl -pe` and `ruby -ne`, which run over the files that they are given."""
    arguments = [re.sub(r"^(-[a-z0-9]*i)[.~].*", r"\1", word) for word in step.arguments]
    options = read_options(arguments, entry_for(step.program).value_options + " -F")
    if options.has("-n -p -a") and options.has("-e -E"):
        yield from _on("write" if options.has("-i") else "read", options.operands, step)


def _git(step: Step) -> Iterator[Effect]:
    command = GitCommand(step)
    options, operands = command.options, command.operands
    if shown := _shown_by_git(command):
        yield from (Effect("read", locate(path, command.cwd), step) for path in shown)
    elif command.does_nothing:
        return
    elif command.verb == "add" and options.has("-f --force"):
        # Adding an ignored file by force is how a secret gets into history, so it counts as reading the file.
        yield from (Effect("read", locate(path, command.cwd), step) for path in operands)
    elif command.verb == "rm" and not options.has("--cached"):
        yield from (Effect("write", locate(path, command.cwd), step) for path in operands if "*" not in path)
    elif command.verb == "mv" and len(operands) > 1:
        *sources, destination = (locate(path, command.cwd) for path in operands)
        yield from _on("move", sources, step, True)
        for write in _writes_to(destination, sources, step):
            yield write._replace(keeps_existing=not options.has("-f --force"))
    elif command.verb in ("init", "clone"):
        yield from (Effect("create", locate(path, command.cwd), step) for path in operands[-1:])


def _shown_by_git(command: GitCommand) -> list[str]:
    """The files whose contents a git command prints."""
    verb, options = command.verb, command.options
    is_patch = verb == "log" and options.has("-p --patch -u")
    shows_contents = is_patch or verb in ("show", "cat-file", "diff", "blame", "grep")
    if not shows_contents or options.has("--stat --name-only --name-status --quiet --numstat -q -l"):
        return []
    starts_with_pattern = verb == "grep" and not options.has("-e")
    named = (each for each in command.operands[starts_with_pattern:] if not each.startswith((":!", ":^", ":(")))
    paths = (operand.partition(":")[2] or operand for operand in named)
    return [path for path in paths if "*" not in path]


_SPECIAL: dict[str, Callable[[Step], Iterator[Effect]]] = {
    "find": _find,
    "dd": _dd,
    "tar": _tar,
    "curl": _curl,
    "git": _git,
    "sqlite3": _sqlite,
    **dict.fromkeys(("http", "https", "xh"), _httpie),
    **dict.fromkeys(("perl", "ruby"), _line_filter),
}
