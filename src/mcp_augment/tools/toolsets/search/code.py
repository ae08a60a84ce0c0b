"""`search_text` and `search_ast`.

Each runs its program twice: first for the names of the files that match, and then on those that may be shown. So a
secret or denied file cannot get into a result or use up its size limit, whatever glob or option is given.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from mcp_augment.core import Asking, Call, CallError, Json, Result, absolute, is_within, normalise
from mcp_augment.core.text import one_line, shorten, visible
from mcp_augment.pipeline.context import CallContext
from mcp_augment.tools.running import run_guarded
from mcp_augment.tools.tool import Response, Tool, ToolCall, bounded, checked_input
from mcp_augment.tools.toolsets.programs import locate
from mcp_augment.tools.toolsets.search.running import MAX_CHARACTERS, SearchRunner, VisibleFiles, check_texts

_NARROW = "narrow it with path, glob or a more exact pattern"
_LEFT_OUT = "Secret files, and files that a rule closes, are left out."
_MAX_LINE_CHARACTERS = 400
_LISTING_BYTES = 16 << 20
_BATCH_BYTES = 1 << 20
_BATCH_FILES = 50
# HOME and XDG_CONFIG_HOME lead to git's global ignore file.
_KEPT_VARIABLES = ("HOME", "XDG_CONFIG_HOME")


class SearchArguments(NamedTuple):
    """A program's arguments. Each value is joined to its option by `=`, so that none can be taken for an option."""

    listing: list[str]
    separator: bytes
    showing: list[str]


class Searcher(NamedTuple):
    program: str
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
    listing = [*matching, *choosing, "--glob=!.git", "--files-with-matches", "--null"]
    return SearchArguments(listing, b"\0", [*matching, *showing, "--with-filename", "--no-heading", "--threads=1"])


def _ast_grep(given: Json, limit: int) -> SearchArguments:
    # A project's sgconfig.yml can name native libraries to load, so an empty config takes its place.
    config = os.path.join(os.path.dirname(__file__), "sgconfig.yml")
    matching = ["run", f"--config={config}", "--color=never", f"--pattern={given['pattern']}"]
    matching += _values(given, language="--lang")
    ignoring = " ".join(f"--no-ignore={kind}" for kind in ("dot", "exclude", "global", "parent", "vcs"))
    choosing = _flags(given, hidden="--no-ignore=hidden", no_ignore=ignoring) + _values(given, glob="--globs")
    showing = [*matching, *_values(given, context="--context"), "--heading=never", "--threads=1"]
    return SearchArguments([*matching, *choosing, "--globs=!.git", "--files-with-matches"], b"\n", showing)


def _checked(searcher: Searcher, arguments: Json, job: ToolCall) -> Json:
    given = checked_input(job, arguments)
    check_texts(given)
    if given.get("output_mode", "content") not in searcher.modes:
        raise CallError(f"output_mode must be one of {', '.join(searcher.modes)}")
    bounded(given, "context", 0, 0, 20)
    return given | {"path": absolute(given.get("path") or ".", job.project.root, job.project.home)}


def _run(searcher: Searcher, job: ToolCall) -> Asking[Response]:
    program = locate(searcher.program, job.project, job.context.policy)
    call = Call("Grep", _checked(searcher, job.arguments, job), job.project.root)
    return (yield from run_guarded(job, call, partial(_search, searcher, program, job)))


def _search(searcher: Searcher, program: str, job: ToolCall, call: Call, context: CallContext) -> Result:
    given, project = _checked(searcher, call.input, job), context.project
    path, visible = given["path"], VisibleFiles(context, call._replace(input=given))
    if not os.path.isdir(path) and not os.path.isfile(path):
        raise CallError(f"path {project.show(path)} is neither a file nor a folder")
    if not visible.passes(path):
        raise CallError(f"{project.show(path)} is left out of searches, since it is secret or a rule closes it")
    limit = int(bounded(given, "limit", 200, 1, 2000))
    plan = searcher.plan(given, limit)
    env = {name: project.env[name] for name in _KEPT_VARIABLES if name in project.env}
    runner = SearchRunner(context, given, env, _NARROW)
    listed = runner.run([program, *plan.listing, "--", _operand(path, project.root)], _LISTING_BYTES)
    if listed.is_cut:
        raise CallError(f"too many files match; {_NARROW}")
    # Status 2 can also mean that one file could not be opened. The search of the other files is then still valid.
    if listed.exit_code not in (0, 1) and not listed.output and "(os error" not in listed.errors:
        raise CallError(f"{searcher.program} failed: {one_line(listed.errors, 600) or f'status {listed.exit_code}'}")
    found = (normalise(os.path.join(project.root, os.fsdecode(name))) for name in listed.output.split(plan.separator))
    files = _shown(sorted(found), visible, runner, project.root)
    is_names_only = given.get("output_mode") == "files_with_matches"
    lines = files if is_names_only else _lines([program, *plan.showing, "--"], files, runner)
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
        # ast-grep lists a name a line, so a name with a newline in it is split, and a part of it may name a folder.
        if os.path.isfile(path) and visible.passes(path):
            yield _operand(path, root)


def _lines(argv: list[str], files: Iterator[str], runner: SearchRunner) -> Iterator[str | None]:
    """What the program prints for the files. None marks where its output was cut off."""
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
            # Mask before cutting, since masking does not recognise a secret that has been cut in two.
            line = shorten(context.hide(line), _MAX_LINE_CHARACTERS)
        kept.append(visible(line.removesuffix("\r")))
        room -= len(kept[-1]) + 1
    return kept, False


_MODES = ("content", "files_with_matches")
TOOLS = (
    Tool("search_text", partial(_run, Searcher("rg", (*_MODES, "count"), _ripgrep))),
    Tool("search_ast", partial(_run, Searcher("ast-grep", _MODES, _ast_grep))),
)
