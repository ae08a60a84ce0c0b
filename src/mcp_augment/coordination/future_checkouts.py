"""The branches and settings that a checkout will have, once a command's earlier git steps have run."""

import os
from collections.abc import Sequence

from mcp_augment.coordination.mainline import HEADS, GitSettings, Repository
from mcp_augment.coordination.refspecs import UNKNOWN, is_head
from mcp_augment.core import real
from mcp_augment.git.queries import Git
from mcp_augment.shell.git_command import verb_options
from mcp_augment.shell.options import Options, names, read_options
from mcp_augment.shell.step import Conditions

OTHER = "(another branch)"
"""Stands for a branch whose name is not known, but which cannot be the mainline."""
_REMOTES = "refs/remotes/"
_CREATING = "-b -B -c -C --create --force-create --orphan"


class FutureCheckout:
    """One working tree. `branch` is the one that it starts on; by default, the one that git says is checked out."""

    def __init__(self, repository: Repository, folder: str, mainline: str, branch: str | None = None) -> None:
        self.repository = repository
        self.folder = folder
        self._mainline = mainline
        self._first = branch
        self._switches: list[tuple[Conditions, str]] = []
        self._failures: list[Conditions] = []
        """The switches that git is sure to refuse."""
        self._has_fetched = self._has_failed = False

    def branches(self, conditions: Conditions) -> list[str]:
        """Each branch that may be checked out when a step runs. An empty name stands for a detached HEAD."""
        if any(failure.must_succeed_for(conditions) for failure in self._failures):
            # The step never runs, since it follows a failed switch and `&&`.
            return [OTHER]
        found = []
        for taken, branch in reversed(self._switches):
            found.append(branch)
            if taken.always_runs_before(conditions):
                break
        else:
            found.append(self.repository.branch if self._first is None else self._first)
        return list(dict.fromkeys(found))

    def branch(self, conditions: Conditions) -> str:
        """The riskiest branch that may be checked out: the mainline, else an unknown one, else the latest."""
        return max(self.branches(conditions), key=lambda each: (each == self._mainline, UNKNOWN in each))

    def output(self, verb: str, arguments: Sequence[str], conditions: Conditions) -> str | None:
        """What a query for the name of a branch, remote or tag prints. None for any other command."""
        options = read_options(arguments)
        is_about_head = len(options.operands) == 1 and is_head(options.operands[0])
        if verb == "branch" and options.has("--show-current"):
            return self.branch(conditions)
        if is_about_head and verb == "symbolic-ref":
            return (branch := self.branch(conditions)) and (branch if options.has("--short") else HEADS + branch)
        if is_about_head and verb == "rev-parse" and options.has("--abbrev-ref --symbolic-full-name"):
            prefix = "" if options.has("--abbrev-ref") else HEADS
            return prefix + branch if (branch := self.branch(conditions)) else "HEAD"
        if verb == "remote" and not arguments and len(remotes := self.repository.settings.remotes()) == 1:
            return remotes[0]
        return OTHER if verb in ("describe", "tag") and not options.has("--all") else None

    def switch(self, branch: str, conditions: Conditions) -> None:
        if self._has_failed and conditions.branch:
            # In `git switch -c x || git switch x`, the second switch is sure to run if the first is sure to fail.
            conditions = conditions._replace(branch=conditions.branch.outer)
        self._switches.append((conditions, branch))
        self._has_failed = False

    def _fail(self, conditions: Conditions) -> None:
        self._failures.append(conditions)
        self._has_failed = True

    def follow(self, verb: str, options: Options, conditions: Conditions) -> None:
        operands = options.operands
        if verb in ("checkout", "switch"):
            self._check_out(verb, options, conditions)
        elif verb in ("fetch", "pull") or (verb == "remote" and operands[:1] == ["update"]):
            self._has_fetched = True
        elif verb == "branch":
            self._change_branch(options, conditions)
        elif verb == "rebase" and len(operands) == 2 - options.has("--root") and not is_head(operands[-1]):
            self._go_to(operands[-1], conditions)
        elif verb == "symbolic-ref" and len(operands) == 2 and is_head(operands[0]):
            self.switch(operands[1].removeprefix(HEADS), conditions)
        elif verb == "stash" and operands[:1] == ["branch"] and operands[1:]:
            self.switch(self._create(operands[1], "", options), conditions)
        elif verb == "config":
            _configure(self.repository.settings, options)
        elif verb == "remote" and len(operands) > 1:
            _change_remote(self.repository.settings, options)

    def _has(self, branch: str) -> bool:
        return HEADS + branch in self.repository.refs

    def _check_out(self, verb: str, options: Options, conditions: Conditions) -> None:
        operands, name = options.operands, options.value(_CREATING)
        start = next(iter(operands), "")
        if name is None and options.has("-t --track"):
            name = start.removeprefix("refs/").removeprefix("remotes/").partition("/")[2]
        names_paths = len(operands) > 1 or options.separator == 0 or options.has("-p --patch --pathspec-from-file")
        if name and self._has(name) and not options.has("-B -C --force-create"):
            self._fail(conditions)
        elif name:
            self.switch(self._create(name, start, options, may_exist=options.has("-B -C --force-create")), conditions)
        elif options.has("-d --detach"):
            self.switch("", conditions)
        elif start and not is_head(start) and not (verb == "checkout" and names_paths):
            self._go_to(start, conditions)

    def _earlier_branch(self, name: str, conditions: Conditions) -> str:
        """The branch that `-` or `@{-N}` stands for."""
        name = "@{-1}" if name == "-" else name
        if name == "@{-1}" and self._switches:
            last = self._switches.pop()
            branch = self.branch(conditions)
            self._switches.append(last)
            return branch
        found = self.repository.commit(name) and self.repository.ask("rev-parse", "--abbrev-ref", name).strip()
        return UNKNOWN if self._switches or found is None else found

    def _go_to(self, name: str, conditions: Conditions) -> None:
        """Follow `git checkout NAME`, where the name may be a branch, a commit or a remote's branch."""
        repository = self.repository
        if name == "-" or name.startswith("@{-"):
            name = self._earlier_branch(name, conditions)
        if not name or UNKNOWN in name or self._has(name):
            self.switch(name, conditions)
        elif repository.commit(name):
            self.switch("", conditions)
        elif theirs := [r for r in repository.settings.remotes() if f"{_REMOTES}{r}/{name}" in repository.refs]:
            remote = theirs[0] if len(theirs) == 1 else repository.settings.value("checkout.defaultRemote")
            if remote in theirs:
                self.switch(self._create(name, f"{remote}/{name}", Options()), conditions)
            else:
                self._fail(conditions)
        elif name == self._mainline or (
            (self._has_fetched or not repository.git) and not os.path.lexists(os.path.join(self.folder, name))
        ):
            self.switch(self._create(name, "", Options()), conditions)
        else:
            self._fail(conditions)

    def _create(self, name: str, start: str, options: Options, *, may_exist: bool = False) -> str:
        if UNKNOWN in name and not may_exist and self._has(self._mainline):
            name = OTHER
        self.repository.refs[HEADS + name] = HEADS + name
        automatic = self.repository.settings.value("branch.autoSetupMerge")
        by_default = start.endswith("/" + name) if automatic == "simple" else automatic != "false"
        if options.has("-t --track") or (by_default and not options.has("--no-track")):
            self._track(name, start)
        return name

    def _track(self, name: str, upstream: str) -> None:
        settings, short = self.repository.settings, upstream.removeprefix("refs/").removeprefix("remotes/")
        for remote in settings.remotes():
            ref = _REMOTES + (f"{remote}/HEAD" if short == remote else short)
            if (ref := self.repository.refs.get(ref, ref)).startswith(prefix := f"{_REMOTES}{remote}/"):
                settings.set(f"branch.{name}.remote", remote)
                settings.set(f"branch.{name}.merge", HEADS + ref.removeprefix(prefix))

    def _change_branch(self, options: Options, conditions: Conditions) -> None:
        operands, refs, settings = options.operands, self.repository.refs, self.repository.settings
        if upstream := options.value("-u --set-upstream-to"):
            self._track(operands[0] if operands else self.branch(conditions), upstream)
        elif options.has("--unset-upstream"):
            settings.set(f"branch.{operands[0] if operands else self.branch(conditions)}.merge")
        elif options.has("-d -D --delete"):
            for name in operands:
                refs.pop(HEADS + name, None)
        elif operands and options.has("-m -M --move -c -C --copy"):
            old, new = operands[0] if operands[1:] else self.branch(conditions), operands[-1]
            for key in ("remote", "merge", "pushRemote"):
                settings.set(f"branch.{new}.{key}", *settings.values(f"branch.{old}.{key}"))
            if options.has("-m -M --move"):
                refs.pop(HEADS + old, None)
                if old == self.branch(conditions):
                    self.switch(new, conditions)
            refs[HEADS + new] = HEADS + new
        elif operands and all(flag in names("-f --force -t --track --no-track -q") for flag, _ in options.flags):
            self._create(operands[0], "".join(operands[1:2]), options)

    def add_worktree(self, folder: str, options: Options) -> "FutureCheckout":
        added = FutureCheckout(self.repository, folder, self._mainline, "")
        added._has_fetched = self._has_fetched
        start, name = "".join(options.operands[2:3]), options.value("-b -B")
        if name or not (start or options.has("-d --detach")):
            added.switch(self._create(name or os.path.basename(folder), start, options, may_exist=True), Conditions())
        elif not options.has("-d --detach") and not is_head(start):
            added._go_to(start, Conditions())
        return added


def _configure(settings: GitSettings, options: Options) -> None:
    operands = options.operands
    action, operands = (operands[0], operands[1:]) if operands[:1] in (["set"], ["unset"], ["get"]) else ("", operands)
    if action == "get" or not operands or options.has("-f --file --get --get-all --get-regexp --get-urlmatch"):
        return
    if action == "unset" or options.has("--unset --unset-all"):
        settings.set(operands[0])
    elif operands[1:]:
        settings.set(operands[0], *(settings.values(operands[0]) if options.has("--add --append") else ()), operands[1])


def _change_remote(settings: GitSettings, options: Options) -> None:
    action, name, value, *_ = *options.operands, ""
    key = f"remote.{name}.{'pushurl' if options.has('--push') else 'url'}"
    # Adding a remote that is there already fails.
    if (action == "add" and not settings.values(key)) or (action == "set-url" and not options.has("--delete")):
        settings.set(key, *(settings.values(key) if options.has("--add") else ()), value)
        if options.has("--mirror") and options.value("--mirror") != "fetch":
            settings.set(f"remote.{name}.mirror", "true")
    elif action in ("rename", "remove", "rm"):
        for key, _ in [entry for entry in settings.entries if entry[0].rpartition(".")[0] == f"remote.{name}"]:
            if action == "rename" and (values := settings.values(key)):
                settings.set(f"remote.{value}.{key.rpartition('.')[2]}", *values)
            settings.set(key)
        is_use = (".remote", ".pushremote", ".pushdefault")
        settings.entries = [(k, value if k.endswith(is_use) and v == name else v) for k, v in settings.entries]


class FutureCheckouts:
    """The checkouts that a command works in: those on disk, and those that it makes by init, clone or worktree."""

    def __init__(self, git: Git, mainline: str) -> None:
        self._git = git
        self._mainline = mainline
        self._by_folder: dict[str, FutureCheckout] = {}

    def at(self, folder: str) -> FutureCheckout:
        """The checkout that holds a folder. Outside any repository, it has no branches or settings."""
        folder = real(folder)
        while folder not in self._by_folder:
            if _holds_repository(folder) or folder == "/":
                repository = Repository(folder, self._git if _holds_repository(folder) else None)
                self._by_folder[folder] = FutureCheckout(repository, folder, self._mainline)
            else:
                folder = os.path.dirname(folder)
        return self._by_folder[folder]

    def follow(self, cwd: str, verb: str, arguments: Sequence[str], conditions: Conditions) -> None:
        options = verb_options(verb, arguments)
        operands = options.operands
        if verb == "worktree" and operands[:1] == ["add"] and operands[1:]:
            folder = real(os.path.join(cwd, operands[1]))
            self._by_folder[folder] = self.at(cwd).add_worktree(folder, options)
        elif verb == "init":
            self._make(os.path.join(cwd, *operands[:1]), options.value("-b --initial-branch") or self._mainline)
        elif verb == "clone" and operands:
            url = operands[0] if ":" in operands[0] else os.path.join(cwd, operands[0])
            name = url.rstrip("/").removesuffix("/.git").replace(":", "/").rpartition("/")[2].removesuffix(".git")
            branch = options.value("-b --branch") or self._mainline
            if made := self._make(os.path.join(cwd, "".join(operands[1:2]) or name), branch):
                made.settings.set(f"remote.{options.value('-o --origin') or 'origin'}.url", url)
        else:
            self.at(cwd).follow(verb, options, conditions)

    def _make(self, folder: str, branch: str) -> Repository | None:
        folder = real(folder)
        if folder in self._by_folder or _holds_repository(folder):
            return None
        repository = Repository(folder, None)
        repository.refs[HEADS + branch] = HEADS + branch
        self._by_folder[folder] = FutureCheckout(repository, folder, self._mainline, branch)
        return repository


def _holds_repository(folder: str) -> bool:
    """Whether a folder is a working tree's top, a bare repository, or a linked worktree's own git directory."""
    if os.path.lexists(f"{folder}/.git"):
        return True
    has_data = os.path.exists(f"{folder}/objects") or os.path.exists(f"{folder}/commondir")
    return has_data and os.path.isfile(f"{folder}/HEAD") and os.path.basename(folder) != ".git"
