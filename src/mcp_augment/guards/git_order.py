"""What the earlier steps of a command do to a repository, which git's answers of now do not show.

A build, a test or an edit only adds work of the command's own, so it changes no verdict.
"""

from collections.abc import Sequence

from mcp_augment.git.queries import Status
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.options import names
from mcp_augment.shell.read_only import is_read_only
from mcp_augment.shell.step import Step

# These put nothing into the working tree that only it would then hold.
_LEAVE_FILES_SAVED = names(
    """add commit checkout switch restore clean fetch pull push merge rebase cherry-pick revert branch tag config remote
    rm gc submodule"""
)
_LEAVE_REFS = names("add restore clean push config rm mv gc submodule apply stash")


class EarlierSteps:
    def __init__(self, steps: Sequence[Step], later: Step) -> None:
        """`steps` are those before `later`."""
        self.bringing_work: Step | None = None
        """The first step that may put someone's work where a discard would reach it."""
        self.changing_refs: Step | None = None
        """The first step that may leave commits on one branch alone."""
        self.changing_stash: Step | None = None
        self.merged_branches: set[str] = set()
        self.switched_to = ""
        self._cwd = GitCommand(later).cwd
        self._stages_untracked = self._saves_tracked = self._saves_untracked = self._adds_all = False
        for step in steps:
            if step.program in ("mv", "patch"):
                self.bringing_work = self.bringing_work or step
            elif step.program == "git" and not step.code and not is_read_only(step):
                command = GitCommand(step)
                is_sure = step.conditions.always_runs_before(later.conditions) and command.cwd == self._cwd
                if not command.does_nothing:
                    self._note_files(command, is_sure, step.conditions.must_succeed_for(later.conditions))
                    self._note_refs(command, is_sure and step.conditions.must_succeed_for(later.conditions))

    def _note_files(self, command: GitCommand, is_sure: bool, has_succeeded: bool) -> None:
        verb, options, operands = command.verb, command.options, command.operands
        if verb == "stash" and operands in ([], ["push"], ["save", *operands[1:]]):
            if is_sure and not options.has("-k --keep-index -p --patch -S --staged --pathspec-from-file"):
                self._saves_tracked = True
                self._saves_untracked |= options.has("-u --include-untracked -a --all")
        elif verb == "add":
            self._stages_untracked = True
            self._adds_all |= is_sure and options.has("-A --all") and not operands
        elif verb == "commit" and is_sure and has_succeeded and not operands:
            self._saves_tracked |= self._adds_all or options.has("-a --all")
            self._saves_untracked |= self._adds_all
        elif verb not in _LEAVE_FILES_SAVED and not _only_discards(command):
            self.bringing_work = self.bringing_work or command.step

    def _note_refs(self, command: GitCommand, has_succeeded: bool) -> None:
        verb, options, operands = command.verb, command.options, command.operands
        if verb == "stash":
            self.changing_stash = self.changing_stash or command.step
        elif verb == "merge" and has_succeeded and not options.has("--abort -s --strategy"):
            self.merged_branches.update(operands)
        elif verb in ("checkout", "switch") and not options.has("-B -C --force-create --detach --orphan"):
            is_switch = len(operands) == 1 and options.separator is None
            self.switched_to = options.value("-b -c --create") or (operands[0] if is_switch else self.switched_to)
        elif not (verb in _LEAVE_REFS or _adds_refs(command) or (verb == "commit" and self.merged_branches)):
            self.changing_refs = self.changing_refs or command.step

    def applied_to(self, status: Status) -> Status:
        """The state of the files as the earlier steps will have left it."""
        if self._saves_untracked:
            status = status._replace(untracked=[])
        if self._saves_tracked:
            status = status._replace(staged=[], modified=[], conflicted=[])
        return status._replace(staged=[*status.staged, *status.untracked]) if self._stages_untracked else status


def _only_discards(command: GitCommand) -> bool:
    is_stash_drop = command.verb == "stash" and command.operands[:1] in (["drop"], ["clear"], ["push"])
    is_plain_reset = command.verb == "reset" and (command.options.has("--hard") or command.operands in ([], ["HEAD"]))
    return is_stash_drop or is_plain_reset


def _adds_refs(command: GitCommand) -> bool:
    """Whether a command leaves every commit at least as safe as it was."""
    verb, options = command.verb, command.options
    if verb in ("fetch", "pull"):
        return not options.has("-p --prune")
    if verb in ("branch", "tag"):
        return not options.has("-d -D --delete -f --force -m -M --move")
    return verb == "merge" or (verb == "reset" and command.operands in ([], ["HEAD"]))
