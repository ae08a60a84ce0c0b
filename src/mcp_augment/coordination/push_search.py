"""Goes through a command's git steps in order, looking for a push to the mainline."""

import shlex
from collections.abc import Iterator
from functools import cached_property
from itertools import count

from mcp_augment.coordination.alternatives import Course, Courses
from mcp_augment.coordination.control import Context
from mcp_augment.coordination.future_checkouts import OTHER, FutureCheckout, FutureCheckouts
from mcp_augment.coordination.git_verbs import NEVER_PUSHING, PUSHING, could_push, read_git
from mcp_augment.coordination.mainline import HEADS, GitSettings, Mainline, Repository, address_of, find_mainline
from mcp_augment.coordination.refspecs import UNKNOWN, Push, could_be, read_push
from mcp_augment.core import Call, Finding, Verdict
from mcp_augment.core.errors import GitError
from mcp_augment.git.queries import Git, find_top
from mcp_augment.shell.options import Options
from mcp_augment.shell.step import Step, Steps
from mcp_augment.shell.steps import find_steps
from mcp_augment.shell.unknowns import blank_out, is_known, locate

_MAX_ALIASES = 100
_Entries = list[tuple[str, str]]


class PushSearch:
    def __init__(self, name: str, context: Context, call: Call) -> None:
        self._name, self._context, self._call = name, context, call
        project = context.project
        self._env = project.shell_env(context.caller.command_env)
        self._git = Git(project.env)
        self._top = find_top(project.root)
        self._on_disk = Repository(self._top or project.root, self._git if self._top else None)
        self._queries: dict[Step, str] = {}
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
        courses, seen = Courses(self._call.input["command"]), set()
        last = max(index for index, step in enumerate(command.all) if could_push(step))
        for step in command.all[: last + 1]:
            try:
                verdicts = set(self._verdicts(step, command, courses, Course(), []))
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
        names = (f"topic-{number}".removesuffix("-1") for number in count(1))
        name = next(name for name in names if HEADS + name not in self._on_disk.refs)
        switch = f"git switch -c {name} && " if self._on_disk.branch in (branch, "") else ""
        instead = (
            f"Push a branch of your own, and ask for it to be merged: `{switch}git push -u {shlex.quote(remote)} HEAD`."
        )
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

    def _verdicts(
        self, step: Step, command: Steps, courses: Courses, outer: Course, given: _Entries
    ) -> Iterator[Verdict]:
        if step.program == "gh" and step.arguments[:2] == ("pr", "checkout") and is_known(step.cwd):
            self._checkouts.at(step.cwd).switch(OTHER, outer.then(courses.of(step)))
        leading = read_git(step)
        if leading is None or _is_in_submodules(step):
            return
        course, cwd = outer.then(courses.of(step)), _folder_of(step, leading)
        # The shell drops a substitution that prints nothing.
        words = (self._resolved(word, command) for word in leading.operands)
        verb, *arguments = [word for word in words if word] or [""]
        checkout = self._checkout_for(step, cwd)
        own = [(key, self._resolved(value, command)) for key, value in _given_settings(step)]
        # The steps of an alias that `-c` defines are in the list already.
        if verb not in (*NEVER_PUSHING, *PUSHING) and GitSettings(own).value(f"alias.{verb}"):
            return
        while verb not in NEVER_PUSHING and verb not in PUSHING:
            if UNKNOWN in verb:
                if (
                    arguments[1:]
                    and could_be(verb, "push")
                    and any(self._of_push("push", arguments, checkout, given + own, course))
                ):
                    yield "ask"
                return
            alias = GitSettings(checkout.repository.settings.entries + given).value(f"alias.{verb}".lower())
            if not alias:
                return
            if next(self._aliases) > _MAX_ALIASES:
                raise GitError("its aliases lead to too many others")
            if alias.startswith(("!", "-")):
                yield from self._of_script(alias, arguments, checkout, course, given + own)
                return
            try:
                verb, *arguments = *shlex.split(alias), *arguments
            except ValueError:
                return
        if verb in PUSHING:
            for verdict in self._of_push(verb, arguments, checkout, given + own, course):
                yield verdict if is_known(cwd) or step.remote else "ask"
        elif is_known(cwd) and not step.remote:
            if step.captured and (output := checkout.output(verb, arguments, course)) is not None:
                self._queries[step] = output
            self._checkouts.follow(cwd, verb, arguments, course)

    def _checkout_for(self, step: Step, cwd: str) -> FutureCheckout:
        if step.remote:
            return FutureCheckout(Repository("/", None), "/", self._mainline.branch, UNKNOWN)
        if is_known(cwd):
            return self._checkouts.at(cwd)
        # It may be this repository, on any branch.
        folder = self._on_disk.folder
        return FutureCheckout(Repository(folder, self._git), folder, self._mainline.branch, UNKNOWN)

    def _of_script(
        self, alias: str, arguments: list[str], checkout: FutureCheckout, course: Course, given: _Entries
    ) -> Iterator[Verdict]:
        script = " ".join([alias[1:] if alias[0] == "!" else f"git {alias}", *map(shlex.quote, arguments)])
        # Git gives the arguments to the script as $1 and so on, and adds them to its end too.
        script = f"set -- {shlex.join(arguments)}\n{script}"
        command, courses = find_steps(script, checkout.folder, self._env), Courses(script)
        if command.problem:
            raise GitError(f"an alias cannot be read, since {command.problem}")
        for step in command.all:
            yield from self._verdicts(step, command, courses, course, given)

    def _of_push(
        self, verb: str, arguments: list[str], checkout: FutureCheckout, given: _Entries, course: Course
    ) -> Iterator[Verdict]:
        if (options := read_push(verb, arguments)) is None or not self._addresses():
            return
        settings, name = GitSettings(checkout.repository.settings.entries + given), self._mainline.branch
        spellings = (name, f"heads/{name}", HEADS + name)
        for branch in checkout.branches(course):
            push = Push(options, checkout.repository, settings, branch)
            reached = [address_of(url, checkout.folder) for url in settings.push_urls(push.remote)]
            is_sure = not self._addresses().isdisjoint(reached)
            if is_sure or any(UNKNOWN in url for url in settings.push_urls(push.remote)):
                for destination in push.destinations(HEADS + name):
                    if any(could_be(destination, spelling) for spelling in spellings):
                        yield "deny" if is_sure and UNKNOWN not in destination else "ask"

    def _addresses(self) -> set[str]:
        """Where the mainline's remote is. In a repository with none, the command may have added it."""
        repository, remote = self._on_disk, self._mainline.remote
        if not remote:
            repository = self._checkouts.at(repository.folder).repository
            remote = find_mainline(repository, self._context.policy).remote
        urls = repository.settings.fetch_urls(remote) + repository.settings.push_urls(remote) if remote else []
        return {address_of(url, repository.folder) for url in urls}


def _folder_of(step: Step, leading: Options) -> str:
    cwd = step.cwd
    for folder in filter(None, (*leading.values("-C"), leading.value("--git-dir") or step.env.get("GIT_DIR"))):
        cwd = locate(folder, cwd)
    return cwd


def _is_in_submodules(step: Step) -> bool:
    parent = step.parent
    while parent and not ((leading := read_git(parent)) and leading.operands[0] == "submodule"):
        parent = parent.parent
    return parent is not None


def _given_settings(step: Step) -> _Entries:
    """From the environment and the command line, its own and that of any git that started it."""
    entries = _given_settings(step.parent) if step.parent else []
    if leading := read_git(step):
        for index in count():
            if f"GIT_CONFIG_KEY_{index}" not in step.env:
                break
            entries.append((step.env[f"GIT_CONFIG_KEY_{index}"], step.env.get(f"GIT_CONFIG_VALUE_{index}", "")))
        for flag, setting in leading.flags:
            key, has_value, value = (setting or "").partition("=")
            if flag == "-c":
                entries.append((key, value if has_value else "true"))
            elif flag == "--config-env":
                entries.append((key, step.env.get(value, UNKNOWN)))
    return entries
