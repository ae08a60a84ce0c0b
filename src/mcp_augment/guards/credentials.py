"""Finds steps that print a credential which comes from a command or a variable. Handing one to a program passes."""

import re
from collections.abc import Container, Iterator
from typing import Literal

from mcp_augment.config.models.guards import SecretOptions
from mcp_augment.guards.guard import Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.programs.matching import entry_for, guarded_use, is_help_or_dry_run, matches
from mcp_augment.secrets.masking import is_secret_name
from mcp_augment.shell.options import options_of
from mcp_augment.shell.step import Step

_GUARD = "shell.secret_exfiltration"
_INLINE_DUMP = r"(?:print|console\.log)\((?:dict\(|JSON\.stringify\()?(?:os\.environ|process\.env)[),]"
_WITH_DEFAULT = r"'[^']*+'|\\.|\$\{(\w+):?[-=]"
ASK_THE_USER = "Ask the user to move the secret themselves."


def dumps_environment(step: Step) -> bool:
    if step.program in ("env", "printenv"):
        return not step.only_wraps and not options_of(step.program, step.arguments).operands
    if step.program in ("export", "declare"):
        return step.arguments in ((), ("-p",), ("-x",))
    if step.program in ("python", "node", "bun"):
        return bool(step.code) and re.search(_INLINE_DUMP, step.code) is not None
    return step.program == "set" and not step.arguments


def prints(step: Step) -> bool:
    """Whether a step's output shows what it is given."""
    entry = entry_for(step.program)
    if entry.files and entry.files.operands == "read":
        return not options_of(step.program, step.arguments).has(entry.files.nothing_with)
    return entry.prints_input


def hides_values(step: Step) -> bool:
    """Whether a filter of `NAME=value` lines lets only the names through."""
    options = options_of(step.program, step.arguments)
    if step.program == "cut":
        is_first_field = options.value("-f --fields") == "1" and not options.has("--complement")
        return options.value("-d --delimiter") == "=" and is_first_field
    script = next(iter(options.values("-e --expression --regexp --source -f --file") + options.operands), "")
    if step.program == "awk":
        return options.value("-F") == "=" and re.fullmatch(r"(/[^/]*/)?\s*\{\s*print \$1\s*\}", script) is not None
    if step.program == "sed":
        return re.fullmatch(r"s/=\.[*+]\$?/[^/&\\]*/g?", script) is not None
    if step.program == "grep" and options.has("-o --only-matching"):
        return re.fullmatch(r"\^(\[(\^=#?|\^#=|[\w-]+)\](\*|\\?\+)?|\\w[*+]|\w)+=?", script) is not None
    return False


def printed_values(parsed: ParsedCall, options: SecretOptions, loaded: Container[str]) -> Iterator[Objection]:
    """Objections to printing or publishing a credential. `loaded` names the variables loaded from a secret file."""
    sources = []
    for step in parsed.steps:
        if _is_configured(step, options, "publish"):
            yield Objection("deny", step, "This changes a live secret.", ASK_THE_USER)
        elif _outputs_credential(step, options) or _prints_secret_variable(step, parsed, loaded):
            sources.append(step)
    # What `curl` fetches with a token is not the token.
    for step, source in parsed.command.fed_by(sources, lambda each: each.only_wraps or prints(each)).items():
        if not step.captured and (step is source or prints(step)) and not hides_values(step):
            instead = 'Hand it straight to the program that needs it, or test for it with `test -n "$API_TOKEN"`.'
            use = guarded_use(_GUARD, source.program, source.arguments)
            reason = use.reason if use else "This prints a credential."
            yield Objection("ask", source, reason, use.instead if use and use.instead else instead)


def _outputs_credential(step: Step, options: SecretOptions) -> bool:
    return guarded_use(_GUARD, step.program, step.arguments) is not None or _is_configured(step, options, "read")


def _is_configured(step: Step, options: SecretOptions, kind: Literal["read", "publish"]) -> bool:
    """Whether a step uses one of the `read` or `publish` verbs in the guard's option `value_commands`."""
    rows = (row for row in options.value_commands if step.program in row.binary.split())
    verbs = tuple(verb for row in rows for verb in (row.read if kind == "read" else row.publish))
    return matches(verbs, step.program, step.arguments) and not is_help_or_dry_run(step.program, step.arguments)


def _prints_secret_variable(step: Step, parsed: ParsedCall, loaded: Container[str]) -> bool:
    if step.program == "printenv":
        return any(name in loaded or is_secret_name(name) for name in step.arguments)
    if step.program == "grep" and any(map(dumps_environment, parsed.command.unknowns.producers(step.stdin))):
        options = options_of("grep", step.arguments)
        patterns = options.values("-e --regexp") + options.operands
        seeks_secrets = any(re.search(r"(?i)secret|token|passw|api_?key|_key\b", word) for word in patterns)
        return seeks_secrets and not options.has("-c -q -v -o")
    if step.program not in ("echo", "printf"):
        return False
    origins = parsed.command.unknowns.origins("".join(step.arguments))
    variables = [origin.label[1:] for origin in origins if not origin.steps]
    # The parser expands `${TOKEN:-unset}` to `unset`, but the token prints if it is set. So search the source too.
    variables += filter(None, re.findall(_WITH_DEFAULT, step.source))
    return any(name in loaded or (name.isupper() and is_secret_name(name)) for name in variables)
