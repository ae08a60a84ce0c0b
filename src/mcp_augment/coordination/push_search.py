"""Refuses a push that would move or delete the mainline. It goes through a command's git steps in order.

No remote is contacted. Where `if`, `case` or `||` leaves several branches possible, it is enough that the mainline is
among them. Two things are not seen: a switch that fails because of local changes when `;` leads on to the push, and a
host under another name, such as an alias in `~/.ssh/config`.
"""

import shlex
from collections.abc import Iterator
from itertools import count, takewhile
from typing import NamedTuple

from mcp_augment.coordination.control import Control, ControlContext
from mcp_augment.coordination.future_checkouts import OTHER, FutureCheckout, FutureCheckouts
from mcp_augment.coordination.mainline import HEADS, GitSettings, Mainline, Repository, address_of, find_mainline
from mcp_augment.coordination.refspecs import UNKNOWN, Push, could_be, read_push
from mcp_augment.core import Call, Finding, GitError, Verdict, cached_property
from mcp_augment.git.queries import Git, find_top
from mcp_augment.programs.matching import entry_for
from mcp_augment.shell.options import Options, leading_options, names
from mcp_augment.shell.step import Conditions, Step, Steps
from mcp_augment.shell.steps import find_steps
from mcp_augment.shell.unknowns import blank_out, is_known, locate

_MAX_ALIASES = 100
_PUSHING = ("push", "subtree", "send-pack")


def _read_git(step: Step) -> Options | None:
    """The flags before a git step's verb, with the verb and the rest as operands. None if the step runs no verb."""
    if step.program not in ("git", "git-push"):
        return None
    arguments = step.arguments if step.program == "git" else ("push", *step.arguments)
    options = leading_options("git", arguments)
    return options if options.operands and not options.has("-h --help -v --version") else None


def _could_push(step: Step) -> bool:
    """Whether a step is a git command that pushes, or may be an alias for one. Starts no process."""
    options = _read_git(step)
    return options is not None and not _never_pushes(options.operands[0])


class _GitCall(NamedTuple):
    """A git step, with what is known of the checkout that it runs in."""

    verb: str
    arguments: list[str]
    checkout: FutureCheckout
    conditions: Conditions
    given: list[tuple[str, str]]
    """The settings given on the command line or in the environment."""

    def settings(self) -> GitSettings:
        return GitSettings(self.checkout.repository.settings.entries + self.given)


class _PushSearch:
    def __init__(self, name: str, context: ControlContext) -> None:
        self._name, self._context = name, context
        project = context.project
        self._env = project.shell_env(context.caller.command_env)
        self._git = Git(project.env)
        self._top = find_top(project.root)
        self._on_disk = Repository(self._top or project.root, self._git if self._top else None)
        self._queries: dict[Step, str] = {}
        """What each query for a name, such as `git branch --show-current`, would print."""
        self._aliases = count()

    @cached_property
    def _mainline(self) -> Mainline:
        return find_mainline(self._on_disk, self._context.policy)

    @cached_property
    def _checkouts(self) -> FutureCheckouts:
        return FutureCheckouts(self._git, self._mainline.branch)

    def findings(self, command: Steps) -> Iterator[Finding]:
        if self._top is None:
            return
        seen = set()
        last = max(index for index, step in enumerate(command.all) if _could_push(step))
        for step in command.all[: last + 1]:
            try:
                verdicts = set(self._verdicts(step, command, []))
                finding = self._finding("deny" if "deny" in verdicts else "ask") if verdicts else None
            except GitError as error:
                reason = f"Cannot tell whether this pushes to the mainline: {error}."
                yield Finding(self._name, "ask", reason, command.describe(step), "Tell the user about this failure.")
                return
            if finding and (finding := finding._replace(step=command.describe(step))) not in seen:
                seen.add(finding)
                yield finding

    def _finding(self, verdict: Verdict) -> Finding:
        remote, branch = self._mainline
        remote = remote or "origin"
        topics = (f"topic-{number}".removesuffix("-1") for number in count(1))
        name = next(name for name in topics if HEADS + name not in self._on_disk.refs)
        switch = f"git switch -c {name} && " if self._on_disk.branch in (branch, "") else ""
        commands = f"{switch}git push -u {shlex.quote(remote)} HEAD"
        instead = f"Push a branch of your own, and ask for it to be merged: `{commands}`."
        if verdict == "deny":
            reason = f"This would move or delete {branch} on {remote}, which takes no direct pushes."
        else:
            reason = f"Where this pushes is known only when it runs, and it may be {branch} on {remote}."
        return Finding(self._name, verdict, reason, instead=instead)

    def _resolved(self, word: str, command: Steps) -> str:
        """A word with the answers of the git queries in it filled in."""

        def resolve(character: str) -> str:
            for origin in command.unknowns.origins(character):
                if origin.label == "$(git ...)" and len(origin.steps) == 1:
                    return self._queries.get(origin.steps[0], UNKNOWN)
            return blank_out(character, UNKNOWN)

        return word if is_known(word) else "".join(map(resolve, word))

    def _verdicts(self, step: Step, command: Steps, inherited: list[tuple[str, str]]) -> Iterator[Verdict]:
        """Judge a step that pushes. For any other git step, record what it changes in its checkout."""
        if step.program == "gh" and step.arguments[:2] == ("pr", "checkout") and is_known(step.cwd):
            self._checkouts.at(step.cwd).switch(OTHER, step.conditions)
        leading = _read_git(step)
        if leading is None or _is_in_submodules(step):
            return
        cwd = _folder_of(step, leading)
        # The shell drops a substitution that prints nothing.
        verb, *arguments = list(filter(None, (self._resolved(word, command) for word in leading.operands))) or [""]
        own = [(key, self._resolved(value, command)) for key, value in _given_settings(step)]
        # The steps of an alias that `-c` defines are in the list already.
        if not _is_builtin(verb) and GitSettings(own).value(f"alias.{verb}"):
            return
        call = _GitCall(verb, arguments, self._checkout_for(step, cwd), step.conditions, inherited)
        call, alias = self._expand_aliases(call)
        call = call._replace(given=inherited + own)
        if alias:
            yield from self._of_script(alias, call)
        elif call.verb in _PUSHING:
            yield from (verdict if is_known(cwd) or step.remote else "ask" for verdict in self._of_push(call))
        elif not _never_pushes(call.verb):
            yield from self._of_unknown_verb(call)
        elif is_known(cwd) and not step.remote:
            self._follow(step, cwd, call)

    def _expand_aliases(self, call: _GitCall) -> tuple[_GitCall, str]:
        """Replace each alias by its words. One that is a script or starts with a flag is returned beside the call."""
        while not _is_builtin(call.verb) and UNKNOWN not in call.verb:
            alias = call.settings().value(f"alias.{call.verb}".lower())
            if alias and next(self._aliases) > _MAX_ALIASES:
                raise GitError("its aliases lead to too many others")
            if not alias or alias.startswith(("!", "-")):
                return call, alias
            try:
                verb, *arguments = *shlex.split(alias), *call.arguments
            except ValueError:
                break
            call = call._replace(verb=verb, arguments=arguments)
        return call, ""

    def _follow(self, step: Step, cwd: str, call: _GitCall) -> None:
        if step.captured and (output := call.checkout.output(call.verb, call.arguments, call.conditions)) is not None:
            self._queries[step] = output
        self._checkouts.follow(cwd, call.verb, call.arguments, call.conditions)

    def _of_unknown_verb(self, call: _GitCall) -> Iterator[Verdict]:
        """Ask about `git $VERB origin main` if it would reach the mainline as a push."""
        if call.arguments[1:] and could_be(call.verb, "push") and any(self._of_push(call._replace(verb="push"))):
            yield "ask"

    def _checkout_for(self, step: Step, cwd: str) -> FutureCheckout:
        if step.remote:
            return FutureCheckout(Repository("/", None), "/", self._mainline.branch, UNKNOWN)
        if is_known(cwd):
            return self._checkouts.at(cwd)
        # A folder that is not known may be in this repository, on any branch.
        folder = self._on_disk.folder
        return FutureCheckout(Repository(folder, self._git), folder, self._mainline.branch, UNKNOWN)

    def _of_script(self, alias: str, call: _GitCall) -> Iterator[Verdict]:
        script = " ".join([alias[1:] if alias[0] == "!" else f"git {alias}", *map(shlex.quote, call.arguments)])
        # Git gives the arguments to the script as $1 and so on, and adds them to its end too.
        script = f"set -- {shlex.join(call.arguments)}\n{script}"
        command = find_steps(script, call.checkout.folder, self._env, call.conditions)
        if command.problem:
            raise GitError(f"an alias cannot be read, since {command.problem}")
        for step in command.all:
            yield from self._verdicts(step, command, call.given)

    def _of_push(self, call: _GitCall) -> Iterator[Verdict]:
        if (options := read_push(call.verb, call.arguments)) is None or not self._addresses():
            return
        checkout, settings, name = call.checkout, call.settings(), self._mainline.branch
        spellings = (name, f"heads/{name}", HEADS + name)
        for branch in checkout.branches(call.conditions):
            push = Push(options, checkout.repository, settings, branch)
            reached = [address_of(url, checkout.folder) for url in settings.push_urls(push.remote)]
            is_sure = not self._addresses().isdisjoint(reached)
            if is_sure or any(UNKNOWN in url for url in settings.push_urls(push.remote)):
                for destination in push.destinations(HEADS + name):
                    if any(could_be(destination, spelling) for spelling in spellings):
                        yield "deny" if is_sure and UNKNOWN not in destination else "ask"

    def _addresses(self) -> set[str]:
        """The addresses of the mainline's remote. If the repository has no remote, an earlier step may add one."""
        repository, remote = self._on_disk, self._mainline.remote
        if not remote:
            repository = self._checkouts.at(repository.folder).repository
            remote = find_mainline(repository, self._context.policy).remote
        urls = repository.settings.fetch_urls(remote) + repository.settings.push_urls(remote) if remote else []
        return {address_of(url, repository.folder) for url in urls}


def _never_pushes(verb: str) -> bool:
    return verb in names(entry_for("git").never_pushes)


def _is_builtin(verb: str) -> bool:
    """Whether a verb is git's own, which no alias can replace."""
    return _never_pushes(verb) or verb in _PUSHING


def _folder_of(step: Step, leading: Options) -> str:
    cwd = step.cwd
    for folder in filter(None, (*leading.values("-C"), leading.value("--git-dir") or step.env.get("GIT_DIR"))):
        cwd = locate(folder, cwd)
    return cwd


def _is_in_submodules(step: Step) -> bool:
    return any(leading and leading.operands[0] == "submodule" for leading in map(_read_git, step.wrappers()))


def _given_settings(step: Step) -> list[tuple[str, str]]:
    """The git settings in a step's environment and command line, after those of any git that started it."""
    entries = _given_settings(step.parent) if step.parent else []
    if leading := _read_git(step):
        for index in takewhile(lambda index: f"GIT_CONFIG_KEY_{index}" in step.env, count()):
            entries.append((step.env[f"GIT_CONFIG_KEY_{index}"], step.env.get(f"GIT_CONFIG_VALUE_{index}", "")))
        for flag, setting in leading.flags:
            key, has_value, value = (setting or "").partition("=")
            if flag == "-c":
                entries.append((key, value if has_value else "true"))
            elif flag == "--config-env":
                entries.append((key, step.env.get(value, UNKNOWN)))
    return entries


class Pushes(Control):
    name = "git.refuse_direct_push"

    def findings(self, call: Call, command: Steps) -> Iterator[Finding]:
        if any(map(_could_push, command.all)):
            yield from _PushSearch(self.name, self.context).findings(command)
