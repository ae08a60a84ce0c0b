"""A git step, split into its global options, its verb and the verb's own arguments."""

from collections.abc import Sequence

from mcp_augment.programs.matching import UNKNOWN_PROGRAM, entry_for
from mcp_augment.shell.options import Options, leading_options, read_options
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import locate


def verb_options(verb: str, arguments: Sequence[str]) -> Options:
    return read_options(arguments, entry_for("git").subcommands.get(verb, UNKNOWN_PROGRAM).value_options)


class GitCommand:
    def __init__(self, step: Step) -> None:
        leading = leading_options("git", step.arguments)
        self.step = step
        self.verb, *arguments = leading.operands or [""]
        if self.verb == "commit":
            # -u and -S take a value only when it is attached. Drop it, so that `-uno` is not read as holding -n.
            arguments = [word[:2] if word.startswith(("-u", "-S")) else word for word in arguments]
        self.entry = entry_for("git").subcommands.get(self.verb, UNKNOWN_PROGRAM)
        self.options = verb_options(self.verb, arguments)
        self.operands = self.options.operands
        self.settings = leading.values("-c --config-env")
        self.cwd = step.cwd
        for folder in leading.values("-C"):
            self.cwd = locate(folder, self.cwd)
        self.names_its_repository = leading.has("--git-dir --work-tree") or any(
            name in step.env for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
        )
        is_dry_run = self.options.has(f"--dry-run {self.entry.dry_run_with}")
        self.does_nothing = is_dry_run or leading.has("--help -h --version") or self.options.has("--help -h")

    def forced_move(self) -> tuple[str, str] | None:
        """For a command that resets a branch by force, such as `git branch -f`: the branch and its new target."""
        verb, options, operands = self.verb, self.options, self.operands
        if verb in ("checkout", "switch", "worktree") and (branch := options.value("-B -C --force-create")):
            return branch, next(iter(operands[2:] if verb == "worktree" else operands), "HEAD")
        sets_a_ref = verb == "update-ref" and len(operands) > 1 and not options.has("-d")
        if sets_a_ref and operands[0].startswith("refs/heads/"):
            return operands[0].removeprefix("refs/heads/"), operands[1]
        if verb != "branch" or not operands or options.has("-d -D --delete"):
            return None
        if options.has("-M -C") or (options.has("-m --move -c --copy") and options.has("-f --force")):
            return operands[-1], operands[0] if len(operands) > 1 else "HEAD"
        return (operands[0], operands[1] if len(operands) > 1 else "HEAD") if options.has("-f --force") else None
