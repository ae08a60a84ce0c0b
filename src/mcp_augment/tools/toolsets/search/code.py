"""`search_text` and `search_ast`.

Each runs its program twice: for the names of the files that match, and then on those that may be shown. So no glob or
option can bring a closed file's text into a result, or use up its room.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from mcp_augment.core import (
    Asking,
    Call,
    CallError,
    Json,
    Result,
    absolute,
    is_within,
    normalise,
    one_line,
    shorten,
    visible,
)
from mcp_augment.core.arguments import Parameter, check_arguments
from mcp_augment.pipeline.context import CallContext
from mcp_augment.tools.running import run_guarded
from mcp_augment.tools.tool import Response, Tool, ToolCall, bounded
from mcp_augment.tools.toolsets.programs import locate
from mcp_augment.tools.toolsets.search.running import MAX_CHARACTERS, TIMEOUT, SearchRunner, check_texts
from mcp_augment.tools.toolsets.search.visible_files import VisibleFiles

_NARROW = "narrow it with path, glob or a more exact pattern"
_LEFT_OUT = "Secret files, and files that a rule closes, are left out."
_MAX_LINE_CHARACTERS = 400
_LISTING_BYTES = 16 << 20
_BATCH_BYTES = 1 << 20
_BATCH_FILES = 50
# HOME and XDG_CONFIG_HOME lead to git's global ignore file.
_KEPT_VARIABLES = ("HOME", "XDG_CONFIG_HOME")


def _optional(kind: str, description: str) -> Parameter:
    return Parameter(kind, description, required=False)


_SHARED = {
    "path": _optional("string", "The file or folder to search. The project root unless given."),
    "glob": _optional("string", "Only files that match, such as `*.{ts,tsx}` or `src/**`. A leading ! excludes."),
    "context": _optional("integer", "Lines to show around each match, up to 20."),
    "hidden": _optional("boolean", "Also search files and folders whose names start with a dot."),
    "no_ignore": _optional("boolean", "Also search what .gitignore and .ignore leave out."),
    "output_mode": _optional("string", "`content` (the default), or `files_with_matches` for names only."),
    "limit": _optional("integer", "The most lines to return, up to 2000. 200 unless given."),
    "timeout": TIMEOUT,
}


class SearchArguments(NamedTuple):
    """A program's arguments. Each value is joined to its option by `=`, so that none can be taken for an option."""

    listing: list[str]
    separator: bytes
    showing: list[str]


class Searcher(NamedTuple):
    program: str
    parameters: Mapping[str, Parameter]
    modes: tuple[str, ...]
    plan: Callable[[Json, int], SearchArguments]


def _flags(given: Json, **flags: str) -> list[str]:
    return [word for name, words in flags.items() if given.get(name) for word in words.split()]


def _values(given: Json, **options: str) -> list[str]:
    return [f"{option}={given[name]}" for name, option in options.items() if given.get(name)]


def _ripgrep(given: Json, limit: int) -> SearchArguments:
    matching = ["--no-config", "--color=never", f"--regexp={given['pattern']}"]
    matching += _flags(given, ignore_case="--ignore-case", literal="--fixed-strings", multiline="--multiline")
    choosing = _flags(given, hidden="--hidden", no_ignore="--no-ignore") + _values(given, glob="--glob", type="--type")
    showing = ["--line-number", f"--max-count={limit + 1}", *_values(given, context="--context")]
    showing += ["--max-columns=10000", "--max-columns-preview"]
    showing = ["--count"] if given.get("output_mode") == "count" else showing
    return SearchArguments(
        [*matching, *choosing, "--glob=!.git", "--files-with-matches", "--null"],
        b"\0",
        [*matching, *showing, "--with-filename", "--no-heading", "--threads=1"],
    )


def _ast_grep(given: Json, limit: int) -> SearchArguments:
    # A project's sgconfig.yml can name native libraries to load, so an empty config takes its place.
    config = os.path.join(os.path.dirname(__file__), "sgconfig.yml")
    matching = ["run", f"--config={config}", "--color=never", f"--pattern={given['pattern']}"]
    matching += _values(given, language="--lang")
    ignoring = " ".join(f"--no-ignore={kind}" for kind in ("dot", "exclude", "global", "parent", "vcs"))
    choosing = _flags(given, hidden="--no-ignore=hidden", no_ignore=ignoring) + _values(given, glob="--globs")
    return SearchArguments(
        [*matching, *choosing, "--globs=!.git", "--files-with-matches"],
        b"\n",
        [*matching, *_values(given, context="--context"), "--heading=never", "--threads=1"],
    )


def _checked(searcher: Searcher, arguments: Json, context: CallContext) -> Json:
    given = check_arguments(searcher.parameters, arguments)
    check_texts(given)
    if given.get("output_mode", "content") not in searcher.modes:
        raise CallError(f"output_mode must be one of {', '.join(searcher.modes)}")
    bounded(given, "context", 0, 0, 20)
    return given | {"path": absolute(given.get("path") or ".", context.project.root, context.project.home)}


def _run(searcher: Searcher, job: ToolCall) -> Asking[Response]:
    program = locate(searcher.program, job.project, job.context.policy)
    call = Call("Grep", _checked(searcher, job.arguments, job.context), job.project.root)
    return (yield from run_guarded(job, call, partial(_search, searcher, program)))


def _search(searcher: Searcher, program: str, call: Call, context: CallContext) -> Result:
    # A hook or a person may have changed it.
    given, project = _checked(searcher, call.input, context), context.project
    path, visible = given["path"], VisibleFiles(context, call._replace(input=given))
    if not os.path.isdir(path) and not os.path.isfile(path):
        raise CallError(f"path {project.show(path)} is neither a file nor a folder")
    if not visible.passes(path):
        raise CallError(f"{project.show(path)} is left out of searches, since it is secret or a rule closes it")
    limit = int(bounded(given, "limit", 200, 1, 2000))
    plan = searcher.plan(given, limit)
    runner = SearchRunner(
        context, given, {name: project.env[name] for name in _KEPT_VARIABLES if name in project.env}, _NARROW
    )
    listed = runner.run([program, *plan.listing, "--", _operand(path, project.root)], _LISTING_BYTES)
    if listed.is_cut:
        raise CallError(f"too many files match; {_NARROW}")
    # Status 2 is also for a file that could not be opened, which says nothing against the rest.
    if listed.exit_code not in (0, 1) and not listed.output and "(os error" not in listed.errors:
        raise CallError(f"{searcher.program} failed: {one_line(listed.errors, 600) or f'status {listed.exit_code}'}")
    found = (normalise(os.path.join(project.root, os.fsdecode(name))) for name in listed.output.split(plan.separator))
    files = _shown(sorted(found), visible, runner, project.root)
    if given.get("output_mode") == "files_with_matches":
        lines: Iterator[str | None] = iter(files)
    else:
        lines = _lines([program, *plan.showing, "--"], files, runner)
    kept, is_cut = _first(lines, limit, context)
    notes = [f"There is more than these {len(kept)} lines; {_NARROW}."] * is_cut
    notes += [f"No matches. {_LEFT_OUT}"] * (not kept and not is_cut)
    notes += [f"{searcher.program} said: {one_line(listed.errors, 400)}"] * bool(listed.errors)
    return Result({"content": "\n".join(kept), "truncated": is_cut} | ({"note": " ".join(notes)} if notes else {}))


def _operand(path: str, root: str) -> str:
    name = os.path.relpath(path, root) if is_within(path, root) else path
    return "./-" if name == "-" else name


def _shown(paths: Sequence[str], visible: VisibleFiles, runner: SearchRunner, root: str) -> Iterator[str]:
    for path in paths:
        runner.check_time()
        # A name with a newline in it reaches us in parts, and a part may name a folder.
        if os.path.isfile(path) and visible.passes(path):
            yield _operand(path, root)


def _lines(argv: list[str], files: Iterator[str], runner: SearchRunner) -> Iterator[str | None]:
    """What the program prints for the files. None stands for what there was no room to read."""
    while batch := list(islice(files, _BATCH_FILES)):
        ran = runner.run([*argv, *batch], _BATCH_BYTES)
        if ran.exit_code not in (0, 1) and not ran.output:
            raise CallError(f"{os.path.basename(argv[0])} failed: {one_line(ran.errors, 600) or ran.exit_code}")
        yield from filter(None, ran.output.decode("utf-8", "replace").split("\n"))
        if ran.is_cut:
            yield None


def _first(lines: Iterator[str | None], limit: int, context: CallContext) -> tuple[list[str], bool]:
    """The lines that fit, and whether there were more."""
    kept: list[str] = []
    room = MAX_CHARACTERS
    for line in lines:
        if line is None or len(kept) == limit or room <= 0:
            return kept, True
        if len(line) > _MAX_LINE_CHARACTERS:
            # Half of a secret would not be recognised afterwards.
            line = shorten(context.hide(line), _MAX_LINE_CHARACTERS)
        kept.append(visible(line.removesuffix("\r")))
        room -= len(kept[-1]) + 1
    return kept, False


def _tool(name: str, title: str, description: str, searcher: Searcher) -> Tool:
    return Tool(name, title, f"{description} {_LEFT_OUT}", searcher.parameters, partial(_run, searcher), "reads")


_MODES = ("content", "files_with_matches")
_TEXT = {
    "pattern": Parameter("string", "A regular expression, in ripgrep's syntax."),
    "literal": _optional("boolean", "Take the pattern as plain text."),
    "ignore_case": _optional("boolean", "Match upper and lower case alike."),
    "multiline": _optional("boolean", "Let a match span lines."),
    "type": _optional("string", "Only files of this ripgrep type, such as py, js or rust."),
    **_SHARED,
    "output_mode": _optional("string", "`content` (the default), `files_with_matches` or `count`."),
}
_AST = {
    "pattern": Parameter("string", "Code in which $NAME stands for one node and $$$ for any number: `print($$$)`."),
    "language": _optional("string", "Such as python, ts, tsx, go or rust. Told from each file's name unless given."),
    **_SHARED,
}
TOOLS = (
    _tool(
        "search_text",
        "Search text (ripgrep)",
        "Search the contents of files with ripgrep, and get `path:line:text`. Use this in place of grep or rg.",
        Searcher("rg", _TEXT, (*_MODES, "count"), _ripgrep),
    ),
    _tool(
        "search_ast",
        "Search code by syntax (ast-grep)",
        "Find code by its syntax with ast-grep, whatever its layout, and get `path:line:text`. It rewrites nothing.",
        Searcher("ast-grep", _AST, _MODES, _ast_grep),
    ),
)
