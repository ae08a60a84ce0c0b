"""A git step, split into its global options, its verb and the verb's own arguments."""

from mcp_augment.shell.options import LEADING_VALUES, Options, read_options
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import locate

_MESSAGE = "-m --message -F --file"
_SHORT_DRY_RUNS = ("push", "clean", "rm", "prune", "add", "mv", "reflog", "worktree")
_VALUES = {
    "commit": _MESSAGE + " -C -c -t --author --date --fixup --squash --trailer --cleanup --template",
    "merge": _MESSAGE + " -s --strategy -X --strategy-option",
    "tag": _MESSAGE + " -u",
    "notes": _MESSAGE,
    "stash": "-m --message",
    "update-ref": "-m",
    "push": "-o --push-option --repo --receive-pack --exec",
    "checkout": "-b -B --orphan --pathspec-from-file",
    "switch": "-c -C --create --force-create --orphan",
    "restore": "-s --source --pathspec-from-file",
    "clean": "-e --exclude",
    "branch": "-u --set-upstream-to --format --sort --contains --points-at",
    "worktree": "-b -B --reason",
    "grep": "-e -f -A -B -C -m",
    "log": "-S -G -L -n --grep --author --since --until --format",
    "diff": "-S -G",
    "config": "-f --file --type --default",
}


class GitCommand:
    def __init__(self, step: Step) -> None:
        leading = read_options(step.arguments, LEADING_VALUES["git"], operands_before_rest=0)
        self.step = step
        self.verb, *arguments = leading.operands or [""]
        if self.verb == "commit":
            # These take a value only when it is attached, and the n of `-uno` is no flag.
            arguments = [word[:2] if word.startswith(("-u", "-S")) else word for word in arguments]
        self.options: Options = read_options(arguments, _VALUES.get(self.verb, ""))
        self.operands = self.options.operands
        self.settings = leading.values("-c --config-env")
        self.cwd = step.cwd
        for folder in leading.values("-C"):
            self.cwd = locate(folder, self.cwd)
        self.names_its_repository = leading.has("--git-dir --work-tree") or any(
            name in step.env for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
        )
        is_dry_run = self.options.has("--dry-run") or (self.verb in _SHORT_DRY_RUNS and self.options.has("-n"))
        self.does_nothing = is_dry_run or leading.has("--help -h --version") or self.options.has("--help -h")

    def forced_move(self) -> tuple[str, str] | None:
        """The branch that this points somewhere else whatever it held, and where to."""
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
