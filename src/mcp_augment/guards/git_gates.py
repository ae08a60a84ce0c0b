"""The guards `git.push_without_verify` and `git.gate_bypass_env`, which stop ways to skip git's hooks."""

from collections.abc import Iterator

from pydantic import Field

from mcp_augment.config.models.guards import GuardSetting
from mcp_augment.config.values import Flag, Many
from mcp_augment.guards.guard import Guard, Objection, entry_objections
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.options import names
from mcp_augment.shell.step import Step

_OFF = ("0", "false")
_NOWHERE = ("/dev/null", "/tmp", "/var/empty", "/nonexistent")
# Hook managers' variables: those that bypass when off, and those that bypass when set to anything else.
_BYPASS_WHEN_OFF = names("HUSKY LEFTHOOK HK GIT_HOOKS")
_BYPASS_WHEN_SET = names(
    """SKIP PREK_SKIP HUSKY_SKIP_HOOKS LEFTHOOK_EXCLUDE OVERCOMMIT_DISABLE OVERCOMMIT_DISABLED SKIP_SIMPLE_GIT_HOOKS
    HK_SKIP_HOOK HK_SKIP_HOOKS HK_SKIP_STEPS GITHOOKS_DISABLE CAPTAINHOOK_SKIP_HOOKS SKIP_HOOKS NO_VERIFY"""
)
_HOOKED_VERBS = names("commit push merge rebase am cherry-pick revert pull")
_FIX_IT = "Fix what the hooks report, then run it plainly, as in `git commit -m 'Fix lint'`."


def _skips_hooks(command: GitCommand) -> bool:
    flags = [flag for flag, _ in command.options.flags]
    is_long = any(len(flag) >= len("--no-veri") and "--no-verify".startswith(flag) for flag in flags)
    return is_long or (command.verb == "commit" and "-n" in flags)


def check_push(parsed: ParsedCall) -> Iterator[Objection]:
    for command in parsed.git_commands:
        if command.verb == "push" and _skips_hooks(command):
            instead = "Fix what the pre-push hook reports, then `git push`."
            yield Objection("ask", command.step, "--no-verify skips the checks that guard the remote.", instead)


class BypassOptions(GuardSetting):
    names: Many[str] = Field((), description="More variables that must not be set for any command.")
    no_verify: Flag = Field(True, description="Whether `--no-verify` counts.")


def check_bypass(parsed: ParsedCall, options: BypassOptions) -> Iterator[Objection]:
    for command in parsed.git_commands:
        if how := _bypass(command, options.no_verify):
            yield Objection("ask", command.step, f"{how} switches the repository's git hooks off.", _FIX_IT)
    for step in parsed.steps:
        # What the last step exports would reach later calls, if the client keeps its shell.
        exports_last = step.program == "export" and step is parsed.command.all[-1]
        has_effect = step.argv and step.program not in ("echo", "printf")
        listed = next((name for name in options.names if has_effect and name in step.env), "")
        if name := listed or (exports_last and _bypassing_variable(step)):
            yield Objection("ask", step, f"Setting {name} switches the repository's checks off.", _FIX_IT)
    yield from entry_objections("git.gate_bypass_env", parsed.steps, _FIX_IT)
    for effect in parsed.effects:
        changes_a_hook = effect.action == "permit" and "/.git/hooks/" in effect.path
        if changes_a_hook and effect.step and any("-x" in word for word in effect.step.arguments):
            yield Objection("ask", effect.step, "This switches a git hook off.", _FIX_IT)


def _bypass(command: GitCommand, counts_no_verify: bool) -> str:
    operands = [operand.lower() for operand in command.operands]
    sets_hooks_path = command.verb == "config" and "core.hookspath" in operands
    if sets_hooks_path and (not operands[-1] or operands[-1].startswith(_NOWHERE)):
        return "This setting of core.hooksPath"
    if command.verb not in _HOOKED_VERBS:
        return ""
    if counts_no_verify and command.verb != "push" and _skips_hooks(command):
        return "--no-verify"
    by_variable = (value for name, value in command.step.env.items() if name.startswith("GIT_CONFIG_"))
    if any("core.hookspath" in setting.lower() for setting in (*command.settings, *by_variable)):
        return "Overriding core.hooksPath"
    name = _bypassing_variable(command.step)
    return name and f"Setting {name}"


def _bypassing_variable(step: Step) -> str:
    for name, value in step.env.items():
        if (name in _BYPASS_WHEN_OFF and value in _OFF) or (name in _BYPASS_WHEN_SET and value not in ("", *_OFF)):
            return name
    return ""


PUSH_WITHOUT_VERIFY = Guard(
    "git.push_without_verify",
    "Pushing without git's hooks.",
    check_push,
    stops=("git push --no-verify", "git -C . push origin main --no-verify"),
    passes=("git push origin main", "git push -n"),
    recommended="ask",
    strict="deny",
    in_teams_scripts="never",
    needs="git",
)


GATE_BYPASS_ENV = Guard(
    "git.gate_bypass_env",
    "Getting round git hooks: `--no-verify`, a hook manager's off switch, or another `core.hooksPath`.",
    check_bypass,
    stops=(
        "git commit -nm wip",
        "HUSKY=0 git commit -m wip",
        "export SKIP=ruff; git commit",
        "git -c core.hooksPath=/dev/null commit",
    ),
    passes=("HUSKY=0 npm ci", "git commit -m 'Ban --no-verify'", "git config core.hooksPath .githooks", "git log -n 3"),
    recommended="ask",
    strict="deny",
    in_teams_scripts="never",
    options=BypassOptions,
)
