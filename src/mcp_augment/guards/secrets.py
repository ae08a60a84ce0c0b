"""The guard `shell.secret_exfiltration`, which follows a secret from its file to the screen or the network."""

import os
import re
from collections.abc import Iterator

from mcp_augment.config.models.guards import SecretOptions
from mcp_augment.guards.credentials import ASK_THE_USER, dumps_environment, hides_values, printed_values, prints
from mcp_augment.guards.guard import Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.programs.matching import entry_for, matches
from mcp_augment.secrets.files import start_of
from mcp_augment.shell.effects import Effect
from mcp_augment.shell.options import names, options_of
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import locate

_LOADERS = names("export env declare eval source .")
_LINE_FILTERS = names("cat grep sort uniq head tail")
_SETTING = r"(?:export )?(\w+)="
_USE_WITHOUT_SEEING = "See the names with `cat .env.example`, or test for one with `grep -c '^NAME=' .env`."
_LEAVE_UNREAD = "Give its path to the program that needs it. To see that it is there, use `ls -l`."


def check(parsed: ParsedCall, options: SecretOptions) -> Iterator[Objection]:
    reads = {effect: path for effect in parsed.effects if (path := _secret_in(effect, parsed))}
    readers = {effect.step: path for effect, path in reads.items() if effect.step and effect.action == "read"}
    dumps = [step for step in parsed.steps if dumps_environment(step)]
    source_of = parsed.command.fed_by([*readers, *dumps])
    yield from _sent_by_pipe(source_of, readers, parsed)
    # A flow is the step that reads a secret, and every step that its output reaches.
    flows: dict[Step | None, list[Step]] = {}
    for step, source in source_of.items():
        flows.setdefault(source, []).append(step)
    loaded = _sourced_secrets(parsed)
    for effect, path in reads.items():
        flow = flows.get(effect.step, [])
        if effect.action == "send":
            reason = f"This sends the secret file {parsed.show(path)} off this machine."
            yield Objection("deny", effect.step, reason, ASK_THE_USER)
        elif _only_loads(flow):
            loaded.append(path)
        elif not _shows_no_values(flow, effect, parsed):
            reason = f"This reads {parsed.show(path)}, which holds secrets."
            yield Objection("ask", effect.step, reason, _USE_WITHOUT_SEEING if _is_dotenv(path) else _LEAVE_UNREAD)
    if dumps and loaded:
        reason = f"This prints the secrets loaded from {parsed.show(loaded[0])}."
        yield Objection("ask", dumps[0], reason, _USE_WITHOUT_SEEING)
    variables = {name for path in set(loaded) for name in re.findall(f"(?m)^{_SETTING}", start_of(path))}
    yield from printed_values(parsed, options, variables)


def _sent_by_pipe(source_of: dict[Step, Step], readers: dict[Step, str], parsed: ParsedCall) -> Iterator[Objection]:
    """Refuse each step that uploads what another step read from a secret file or from the environment."""
    judged = set(parsed.steps)
    for step, source in source_of.items():
        if step in judged and _sends(step):
            origin = parsed.show(readers[source]) if source in readers else "the environment"
            yield Objection("deny", step, f"This sends secrets from {origin} off this machine.", ASK_THE_USER)


def _secret_in(effect: Effect, parsed: ParsedCall) -> str:
    if effect.action not in ("read", "send") or (effect.by_redirect and effect.step and effect.step.program == "wc"):
        return ""
    for path in parsed.paths(effect):
        is_whole_home = effect.recursive and path == parsed.project.home != parsed.project.root
        if is_whole_home or parsed.is_secret(path.rstrip("*")):
            return path
    return ""


def _sends(step: Step) -> bool:
    to_socket = any(redirect.target.startswith(("/dev/tcp/", "/dev/udp/")) for redirect in step.redirects)
    to_s3 = step.program == "aws" and "-" in step.arguments and "s3" in step.arguments
    return to_socket or to_s3 or matches(entry_for(step.program).uploads, step.program, step.arguments)


def _shown_steps(flow: list[Step]) -> list[Step]:
    """The steps of a flow whose output the agent sees. There are none if a part of it goes to a file."""
    redirects = (redirect for step in flow for redirect in step.redirects if redirect.operator[0] != "<")
    if any(redirect.target not in ("/dev/null", "1", "2") for redirect in redirects):
        return []
    return [] if any(step.program == "tee" for step in flow) else [step for step in flow if not step.captured]


def _only_loads(flow: list[Step]) -> bool:
    """Whether what is read only ends up in the environment, as in `export $(grep -v '^#' .env | xargs)`."""
    ends, members = _shown_steps(flow), set(flow)
    if not ends or not flow[0].captured or any(map(prints, ends)):
        return False
    return all(step.program in _LOADERS or step.parent in members or not step.argv for step in ends)


def _shows_no_values(flow: list[Step], effect: Effect, parsed: ParsedCall) -> bool:
    """Whether what is read is only counted, or cut down to its names, as in `cut -d= -f1 .env`."""
    ends = _shown_steps(flow)
    if len(flow) == 1 and prints(flow[0]) and _is_silenced(flow[0]):
        return True
    if ends and all(map(_only_counts, ends)):
        return True
    cut = next((index for index, step in enumerate(flow) if hides_values(step)), None)
    if cut is None or not ends or any(not step.captured or step.program not in _LINE_FILTERS for step in flow[:cut]):
        return False
    # If a value spans several lines, the later lines have no `NAME=` to cut at, and would be shown whole.
    return all(_has_one_setting_a_line(path) for path in parsed.paths(effect) if parsed.is_secret(path))


def _is_silenced(step: Step) -> bool:
    outputs = [each for each in step.redirects if each.operator[0] != "<" and each.descriptor in ("", "1")]
    return bool(outputs) and outputs[-1].target == "/dev/null"


def _only_counts(step: Step) -> bool:
    is_quiet_search = step.program == "grep" and options_of("grep", step.arguments).has("-q -c --quiet --count")
    return is_quiet_search or entry_for(step.program).only_counts


def _is_dotenv(path: str) -> bool:
    return ".env" in os.path.basename(path)


def _has_one_setting_a_line(path: str) -> bool:
    lines = (line.strip() for line in start_of(path).splitlines())
    return _is_dotenv(path) and all(not line or line[0] == "#" or re.match(_SETTING, line) for line in lines)


def _sourced_secrets(parsed: ParsedCall) -> list[str]:
    """The secret files that the command loads into an environment without reading them out."""
    reads = []
    for step in parsed.steps:
        if step.program in ("source", "."):
            reads.append(Effect("read", locate(step.script, step.cwd), step))
        elif step.program in ("dotenv", "dotenvx") or (step.code and "dotenv" in step.code):
            reads.append(Effect("read", locate(".env", step.cwd), step))
    return [path for effect in reads if (path := _secret_in(effect, parsed))]
