"""Credentials that come from a command or a variable. They may be handed to a program; showing them counts."""

import re
from collections.abc import Container, Iterator

from mcp_augment.core import Json
from mcp_augment.guards.guard import Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.verbs import Verb, first_match
from mcp_augment.secrets.masking import is_secret_name
from mcp_augment.shell.options import names, read_options
from mcp_augment.shell.program_table import USAGE
from mcp_augment.shell.step import Step

# Commands that print a credential.
_VALUE_COMMANDS = (
    Verb("gh", "auth token"),
    Verb("gh glab", "auth status", needs="-t --show-token"),
    Verb("aws", "secretsmanager get-secret-value|batch-get-secret-value"),
    Verb("aws", "ssm get-parameter*", needs="--with-decryption"),
    Verb("aws", "configure export-credentials"),
    Verb("aws", "configure get *secret*|*token*"),
    Verb("aws", "ecr get-login-password"),
    Verb("aws", "sts get-session-token|get-federation-token|assume-role*"),
    Verb("aws", "iam create-access-key"),
    Verb("aws", "codeartifact|eks|rds get-authorization-token|get-token|generate-db-auth-token"),
    Verb("az", "... keys|credential list|show"),
    Verb("az", "... show-connection-string|list-keys|create-for-rbac"),
    Verb("ansible-vault", "view"),
    Verb("dotenv dotenvx", "list|get"),
    Verb("infisical", "export"),
    Verb("fly", "auth token"),
    Verb("pulumi", "", needs="--show-secrets"),
    Verb("gcloud", "... print-access-token|print-identity-token"),
    Verb("gcloud", "secrets versions access"),
    Verb("az", "keyvault secret show|download"),
    Verb("az", "account get-access-token"),
    Verb(
        "kubectl", "get secret|secrets|secret/*", needs="-o=yaml -o=json* -o=go-template* --output=yaml --output=json*"
    ),
    Verb("kubectl", "config view", needs="--raw"),
    Verb("vault bao", "kv get"),
    Verb("vault bao", "read"),
    Verb("op", "read"),
    Verb("op", "item get"),
    Verb("bw", "get|export"),
    Verb("pass gopass", "show"),
    Verb("doppler", "secrets get|download"),
    Verb("heroku", "config|config:get|auth:token"),
    Verb("security", "find-generic-password|find-internet-password", needs="-w -g"),
    Verb("security", "dump-keychain"),
    Verb("secret-tool", "lookup"),
    Verb("gpg", "", needs="--export-secret-keys --export-secret-key --export-secret-subkeys"),
    Verb("sops", "", needs="-d --decrypt"),
    Verb("git", "credential fill"),
)
_INLINE_DUMP = r"(?:print|console\.log)\((?:dict\(|JSON\.stringify\()?(?:os\.environ|process\.env)[),]"
_WITH_DEFAULT = r"'[^']*+'|\\.|\$\{(\w+):?[-=]"
_PRINTERS = names("echo printf tee tr xargs")
ASK_THE_USER = "Ask the user to move the secret themselves."


def dumps_environment(step: Step) -> bool:
    if step.program in ("env", "printenv"):
        return not step.only_wraps and not read_options(step.arguments).operands
    if step.program in ("export", "declare"):
        return step.arguments in ((), ("-p",), ("-x",))
    if step.program in ("python", "node", "bun"):
        return bool(step.code) and re.search(_INLINE_DUMP, step.code) is not None
    return step.program == "set" and not step.arguments


def prints(step: Step) -> bool:
    usage = USAGE.get(step.program)
    if usage and usage.operands == "read":
        return not read_options(step.arguments).has(usage.inert)
    return step.program in _PRINTERS


def hides_values(step: Step) -> bool:
    """Whether a filter of `NAME=value` lines lets only the names through."""
    if step.program == "cut":
        options = read_options(step.arguments, "-d -f --delimiter --fields")
        is_first_field = options.value("-f --fields") == "1" and not options.has("--complement")
        return options.value("-d --delimiter") == "=" and is_first_field
    options = read_options(step.arguments, "-F") if step.program == "awk" else read_options(step.arguments)
    script = next(iter(options.operands), "")
    if step.program == "awk":
        return options.value("-F") == "=" and re.fullmatch(r"(/[^/]*/)?\s*\{\s*print \$1\s*\}", script) is not None
    if step.program == "sed":
        return re.fullmatch(r"s/=\.[*+]\$?/[^/&\\]*/g?", script) is not None
    if step.program == "grep" and options.has("-o --only-matching"):
        return re.fullmatch(r"\^(\[(\^=#?|\^#=|[\w-]+)\](\*|\\?\+)?|\\w[*+]|\w)+=?", script) is not None
    return False


def printed_values(parsed: ParsedCall, options: Json, loaded: Container[str]) -> Iterator[Objection]:
    """`loaded` names the variables that the command itself loads from a secret file."""
    configured = options.get("value_commands", [])
    readers = (*_VALUE_COMMANDS, *(Verb(row["binary"], verb) for row in configured for verb in row.get("read", [])))
    publishers = tuple(Verb(row["binary"], verb) for row in configured for verb in row.get("publish", []))
    sources = []
    for step in parsed.steps:
        if first_match(step, publishers):
            yield Objection("deny", step, "This changes a live secret.", ASK_THE_USER)
        elif first_match(step, readers) or _prints_secret_variable(step, parsed, loaded):
            sources.append(step)
    for step, source in _passed_on(sources, parsed).items():
        if not step.captured and (step is source or prints(step)) and not hides_values(step):
            instead = 'Hand it straight to the program that needs it, or test for it with `test -n "$API_TOKEN"`.'
            yield Objection("ask", source, "This prints a credential.", instead)


def _passed_on(sources: list[Step], parsed: ParsedCall) -> dict[Step, Step]:
    """The steps that a credential reaches, each with its source. What `curl` fetches with a token is not the token."""
    reached = {step: step for step in sources}
    for step in parsed.command.all if sources else ():
        for producer in parsed.command.unknowns.producers(step.inputs()):
            source = reached.get(producer)
            if source and (producer is source or producer.only_wraps or prints(producer)):
                reached.setdefault(step, source)
    return reached


def _prints_secret_variable(step: Step, parsed: ParsedCall, loaded: Container[str]) -> bool:
    if step.program == "printenv":
        return any(name in loaded or is_secret_name(name) for name in step.arguments)
    if step.program == "grep" and any(map(dumps_environment, parsed.command.unknowns.producers(step.stdin))):
        options = read_options(step.arguments)
        seeks_secrets = any(re.search(r"(?i)secret|token|passw|api_?key|_key\b", word) for word in options.operands)
        return seeks_secrets and not options.has("-c -q -v -o")
    if step.program not in ("echo", "printf"):
        return False
    origins = parsed.command.unknowns.origins("".join(step.arguments))
    variables = [origin.label[1:] for origin in origins if not origin.steps]
    # The step's words hold only the default of `${TOKEN:-unset}`, though the value is what prints if there is one.
    variables += filter(None, re.findall(_WITH_DEFAULT, step.source))
    return any(name in loaded or (name.isupper() and is_secret_name(name)) for name in variables)
