"""Finds the scripts of a `package.json` that npm, pnpm, yarn or bun would run. Composer and Deno have the like."""

import glob
import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

from mcp_augment.core import normalise
from mcp_augment.shell.options import Options, names, read_options
from mcp_augment.shell.scripts.files import ScriptFiles
from mcp_augment.shell.step import ScriptText, Step
from mcp_augment.shell.unknowns import Unknowns, locate
from mcp_augment.shell.wrappers import WrappedCommand

_FOLDER_OPTIONS = "--prefix -C --dir --cwd"
_WORKSPACE_OPTIONS = "--workspace -F --filter"
_RUN = names("run run-script rum urn")
_NPM_SHORT_FOR = {"t": "test", "tst": "test", "test": "test", "start": "start", "stop": "stop", "restart": "restart"}
# The manager's own verbs, with the scripts that each runs. No script of such a name is run without `run`.
_LIFECYCLE = {
    **dict.fromkeys(("", "install", "i", "ci"), ("install", "prepare")),
    "pack": ("prepack", "prepare", "postpack"),
    "publish": ("prepublishOnly", "prepack", "prepare", "postpack", "publish"),
    **dict.fromkeys("add remove rm update up link unlink exec dlx x create init list ls why audit config".split(), ()),
}
_MAX_WORKSPACES = 40


def scripts_in(text: str | None, key: str = "scripts") -> dict[str, Any]:
    found = _manifest(text).get(key)
    return found if isinstance(found, dict) else {}


def _manifest(text: str | None) -> dict[str, Any]:
    try:
        data = json.loads(text or "")
    except (ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}


def package_commands(step: Step, files: ScriptFiles, unknowns: Unknowns) -> list[WrappedCommand]:
    is_npm = step.program == "npm"
    workspace_options = _WORKSPACE_OPTIONS + " -w" * is_npm
    valued = f"{_FOLDER_OPTIONS} {workspace_options} --registry --loglevel"
    # Only npm takes its own options from after the script's name.
    options = read_options(step.arguments, valued, operands_before_rest=None if is_npm else 0)
    if not is_npm and options.operands[:1] == ["run"]:
        rest = read_options(options.operands[1:], valued, operands_before_rest=0)
        options = Options(options.flags + rest.flags, ["run", *rest.operands])
    words, wanted = options.operands, options.values(workspace_options)
    if words[:1] == ["workspace"]:
        words, wanted = words[2:], words[1:2]
    wanted += ["*"] * options.has("-r --recursive --workspaces")
    folder = normalise(locate(options.value(_FOLDER_OPTIONS) or ".", step.cwd))
    if options.has("-h --help -v --version -g --global") or not (
        path := files.find(folder, "package.json", upwards=True)
    ):
        return []
    scripts, arguments = _scripts_for(step.program, words, options)
    paths = _workspaces(path, wanted, files) if wanted else [path]
    return [
        command for each in paths for name in scripts for command in _with_pre_and_post(each, name, arguments, files)
    ]


def _scripts_for(program: str, words: Sequence[str], options: Options) -> tuple[Sequence[str], Sequence[str]]:
    """The names of the scripts that a manager's operands run, and the arguments for them."""
    verb, *rest = words or [""]
    if verb in _RUN:
        return rest[:1], [word for word in rest[1:] if word != "--"]
    if verb in _LIFECYCLE:
        is_idle = rest or options.has("--ignore-scripts --dry-run") or (not verb and program != "yarn")
        return () if is_idle else _LIFECYCLE[verb], ()
    if program == "npm":
        return [_NPM_SHORT_FOR[verb]] if verb in _NPM_SHORT_FOR else [], rest
    is_buns_own = program == "bun" and verb in ("test", "build")
    return [] if is_buns_own else [verb], [word for word in rest if word != "--"]


def _with_pre_and_post(path: str, name: str, arguments: Sequence[str], files: ScriptFiles) -> Iterator[WrappedCommand]:
    scripts = scripts_in(files.read(path))
    for each in (f"pre{name}", name, f"post{name}") if name in scripts or name in ("install", "publish") else ():
        if isinstance(scripts.get(each), str):
            yield _command(
                path, each, " ".join([scripts[each], *map(shlex.quote, arguments if each == name else ())]), files
            )


def _command(path: str, name: str, script: str, files: ScriptFiles) -> WrappedCommand:
    text = files.read(path) or ""
    table = re.search(r'"(scripts|tasks)"\s*:', text)
    key = re.compile(rf"{re.escape(json.dumps(name, ensure_ascii=False))}\s*:").search(
        text, table.end() if table else 0
    )
    place = ScriptText(path, "", 1 + text.count("\n", 0, key.start() if key else 0))
    return WrappedCommand(script=script, chdir=os.path.dirname(path), place=place)


def _workspaces(path: str, wanted: Sequence[str], files: ScriptFiles) -> Iterator[str]:
    """The manifests of the workspaces that have one of these names or folders."""
    root = os.path.dirname(path)
    listed = _manifest(files.read(path)).get("workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    patterns = listed if isinstance(listed, list) else []
    patterns += re.findall(r"""(?m)^\s*-\s*["']?([\w.*/@-]+)""", files.read(f"{root}/pnpm-workspace.yaml") or "")
    # `**` would lead into every node_modules.
    shallow = (each.replace("**", "*") for each in patterns if isinstance(each, str))
    found = (name for pattern in shallow for name in sorted(glob.glob(f"{pattern}/package.json", root_dir=root)))
    for name in islice(found, _MAX_WORKSPACES):
        manifest = normalise(os.path.join(root, name))
        package = str(_manifest(files.read(manifest)).get("name"))
        labels = (package, package.rpartition("/")[2], os.path.normpath(os.path.dirname(name)))
        if any(fnmatchcase(label, os.path.normpath(each.removesuffix("..."))) for label in labels for each in wanted):
            yield manifest


def run_all_commands(step: Step, files: ScriptFiles, unknowns: Unknowns) -> list[WrappedCommand]:
    """For `npm-run-all`, `run-s` and `run-p`, whose operands are patterns for scripts."""
    path, patterns = files.find(step.cwd, "package.json", upwards=True), read_options(step.arguments).operands
    scripts = scripts_in(files.read(path)) if path else {}
    chosen = (name for pattern in patterns for name in scripts if fnmatchcase(name, pattern.partition(" ")[0]))
    return [command for name in chosen for command in _with_pre_and_post(path, name, (), files)]


def composer_commands(step: Step, files: ScriptFiles, unknowns: Unknowns) -> list[WrappedCommand]:
    words, path = read_options(step.arguments).operands, f"{step.cwd}/composer.json"
    name = "".join(words[1:2] if words[:1] in (["run"], ["run-script"]) else words[:1])
    given = scripts_in(files.read(path)).get(name)
    lines = (each for each in (given if isinstance(given, list) else [given]) if isinstance(each, str))
    return [
        _command(path, name, re.sub(r"^@(php |composer )?", lambda m: m[1] or "composer ", each), files)
        for each in lines
    ]


def deno_task_commands(step: Step, files: ScriptFiles, unknowns: Unknowns) -> list[WrappedCommand]:
    verb, name, *_ = *read_options(step.arguments).operands, "", ""
    path = files.find(step.cwd, "deno.json", upwards=True) if verb == "task" else ""
    script = scripts_in(files.read(path), "tasks").get(name) if path else None
    return [_command(path, name, script, files)] if isinstance(script, str) else []
