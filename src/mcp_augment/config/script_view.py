"""Lays out trusted copies so that they can run: in a tree of links, in which all else leads to the real files.

The tree is in the state directory, where an agent cannot write. The copy of `/work/app/hooks/guard.sh` is
`VIEW/work/app/hooks/guard.sh`, and each other name in `hooks/` and in `app/` is a link there.

A script that finds its folder by `dirname "$0"`, `${0%/*}`, `BASH_SOURCE`, Python's `__file__` or CommonJS's
`__dirname` is given the real folder. It gets the folder of links if it finds itself in another way, if it is Python
that may start itself again, or while a file that it names is gone. There, a new file that it writes does not reach
the project, and a search that skips links finds nothing.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from mcp_augment.config.kept_scripts import KeptFile, KeptScript
from mcp_augment.config.scripts import files_at
from mcp_augment.core import Project, checksum_of_text, is_within
from mcp_augment.git.queries import find_top
from mcp_augment.git.repository import git_folders_of
from mcp_augment.system.storage import locked, make_private_folder, remove_file, replace_file

_KEEP_SECONDS = 7 * 86400
_SHELL_OWN_PATH = r"\$(?:0|BASH_SOURCE\b|\{(?:0|BASH_SOURCE(?:\[0\])?(?::-\$0)?)\})"
_SHELL_DIRNAME = (
    rf"""(\bdirname\s+(?:--\s+)?"?(?:\$\(\s*(?:realpath|readlink\s+-f)\s+(?:--\s+)?"?)?){_SHELL_OWN_PATH}"""
)
_SHELL_CUT_NAME = r"\$\{(?:0|BASH_SOURCE(?:\[0\])?)(?=%/\*\})"


def lay_out(scripts: Mapping[str, KeptScript], project: Project) -> str:
    """The folder of a view with these scripts, by their paths or globs. Raises OSError and ShellError."""
    files = {path: file for kept in scripts.values() for path, file in kept.files.items() if file.mode}
    trusted = {path for kept in scripts.values() for path in kept.files}
    hidden = {match for path in scripts for match in files_at(path)} - trusted
    helpers = {path: file for kept in scripts.values() for path, file in kept.helpers.items()}
    missing = {path: file for path, file in helpers.items() if not os.path.lexists(path) and path not in hidden}
    if not missing:
        files = {path: file._replace(content=_in_its_own_folder(path, file.content)) for path, file in files.items()}
    files = missing | files
    views = f"{project.own_state_folder}/script-views.cache"
    view = f"{views}/{hashlib.sha256(ascii((sorted(files.items()), sorted(hidden))).encode()).hexdigest()[:16]}"
    make_private_folder(views)
    with locked(views):
        make_private_folder(view)
        os.utime(view)
        _drop_old(views)
        _fill(view, files, hidden, project)
    return view


def _drop_old(views: str) -> None:
    for view in Path(views).iterdir():
        if view.stat().st_mtime < time.time() - _KEEP_SECONDS:
            shutil.rmtree(view, ignore_errors=True)


def _fill(view: str, files: Mapping[str, KeptFile], hidden: Collection[str], project: Project) -> None:
    """Make a view, or bring its links up to date."""
    paths, top = [*files, *hidden], find_top(project.root)
    folders = {str(folder) for path in paths for folder in Path(path).parents}
    # Links reach one folder above the checkout, and as far above a script that lies outside it.
    highest = [os.path.dirname(top or project.root), *(os.path.dirname(os.path.dirname(path)) for path in paths)]
    for folder in sorted(folders):
        make_private_folder(view + folder)
        if any(is_within(folder, each) for each in highest):
            # Python would store its compiled form of a copy beside the real file.
            own = {*paths, *folders, f"{top}/.git", f"{folder}/__pycache__"}
            _link(view + folder, {os.path.basename(each): each for each in _paths_in(folder) if each not in own})
    for path, file in files.items():
        _put(view + path, file)
    if top in folders:
        _point_git_at_checkout(view, top)


def _paths_in(folder: str) -> Iterator[str]:
    with suppress(OSError):
        yield from (os.path.join(folder, name) for name in os.listdir(folder))


def _link(folder: str, targets: Mapping[str, str]) -> None:
    """Make these the folder's only links. A file that a script has written there stays."""
    with os.scandir(folder) as entries:
        present = {entry.name: entry.is_symlink() for entry in entries}
    for name in (name for name, is_link in present.items() if is_link and name not in targets):
        remove_file(f"{folder}/{name}")
    for name in targets.keys() - present.keys():
        os.symlink(targets[name], f"{folder}/{name}")


def _put(path: str, file: KeptFile) -> None:
    if not os.path.isfile(path) or Path(path).read_bytes() != file.content:
        replace_file(path, file.content, file.mode, is_durable=False)


def _point_git_at_checkout(view: str, top: str) -> None:
    """With a plain link to `.git`, git would take the view for the checkout, and `git add -A` would stage the links."""
    own, shared = git_folders_of(top)
    if not os.path.isfile(f"{own}/HEAD"):
        return
    make_private_folder(folder := f"{view}{top}/.git")
    targets = {os.path.basename(path): path for each in (shared, own) for path in _paths_in(each)}
    _link(folder, {name: path for name, path in targets.items() if name not in ("HEAD", "config", "commondir")})
    # Git takes no link for HEAD, and reads `core.worktree` only from this very file.
    worktree = os.fsencode(f"\n[core]\nbare = false\nworktree = {json.dumps(top, ensure_ascii=False)}\n")
    _put(f"{folder}/config", KeptFile(Path(shared, "config").read_bytes() + worktree, 0o600))
    _put(f"{folder}/HEAD", KeptFile(Path(own, "HEAD").read_bytes(), 0o600))


def _in_its_own_folder(path: str, content: bytes) -> bytes:
    """A script's text, changed so that it takes the real folder for its own, where its language allows that.

    Links are enough to read a file. But a script may also write a new one, walk the tree, or compare paths.
    """
    if not os.path.isdir(os.path.dirname(path)) or b"\0" in content:
        return content
    text = os.fsdecode(content)
    shebang = text.partition("\n")[0] + "\n" if text.startswith("#!") else ""
    if path.endswith(".py") or "python" in shebang:
        return os.fsencode(_placed_python(path, text))
    if path.endswith((".js", ".cjs")) or re.search(r"\bnode\b", shebang):
        return os.fsencode(shebang + _placed_javascript(path, text[len(shebang) :]))
    if path.endswith((".sh", ".bash")) or re.search(r"\b(ba|da|z)?sh\b", shebang):
        return os.fsencode(shebang + _placed_shell(path, text[len(shebang) :]))
    return content


def _placed_python(path: str, text: str) -> str:
    if re.search(r"\b(exec[lv]p?e?|multiprocessing|ProcessPoolExecutor|executable)\b", text):
        # It may start itself again by `__file__`, which must then be the copy.
        return text
    # The comments hold the interpreter, and the dependencies that `uv run` installs.
    comments = "".join(re.findall(r"(?m)^#.*\n", text))
    return (
        f"{comments}import os, sys\n"
        "if os.path.realpath(sys.path[0]) == os.path.dirname(os.path.realpath(__file__)):\n"
        f"    sys.path[0] = {os.path.dirname(os.path.realpath(path))!a}\n"
        f"__file__ = {path!a}\n"
        f"exec(compile({os.fsencode(text)!a}, __file__, 'exec'))\n"
    )


def _placed_javascript(path: str, body: str) -> str:
    if "__dirname" not in body or re.search(r"import\.meta|(const|let)\s+__dirname", body):
        return body
    strict = '"use strict"; ' if re.search(r"""(?m)^['"]use strict['"]""", body) else ""
    return f"{strict}__dirname = {json.dumps(os.path.dirname(os.path.realpath(path)))}; {body}"


def _placed_shell(path: str, body: str) -> str:
    """Only where the script asks for its folder. Its own path stays that of the copy, which it may start again."""
    variable = f"_trusted_script_{checksum_of_text(path)}"
    placed = re.sub(_SHELL_CUT_NAME, f"${{{variable}", re.sub(_SHELL_DIRNAME, rf"\1${{{variable}}}", body))
    return body if placed == body else f"{variable}={shlex.quote(path)}; {placed}"
