"""Says what a question is about, as narrowly as will do, so that a lasting yes covers that and nothing else."""

import hashlib
import json
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from mcp_augment.core import Call, Finding, Project, cached_property, counted, one_line, real, resolve_parent, spelled
from mcp_augment.core.grant import FOR_GOOD, Target
from mcp_augment.core.loss import Loss
from mcp_augment.guards.guard import Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.secrets.masking import mask_json
from mcp_augment.shell.effects import Effect
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import is_known

_FILE_RULES = {"Read": "Read", "delete_file": "delete_file"}
_FILE_RULES |= dict.fromkeys(("Write", "Edit", "MultiEdit", "NotebookEdit"), "Edit")
_MAX_SHOWN_CHARACTERS = 300
_MAX_LOSSES = 100


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def _shown(text: str) -> str:
    """The text, or if it is long or has several lines, its start and a hash of all of it."""
    first = text.partition("\n")[0]
    is_whole = first == text and len(text) <= _MAX_SHOWN_CHARACTERS
    return text if is_whole else f"{one_line(first, _MAX_SHOWN_CHARACTERS)} [... {_digest(text)}]"


class Targets:
    """Gives each question about one tool use its target. `hide` masks secrets."""

    def __init__(self, call: Call, name: str, project: Project, hide: Callable[[str], str]) -> None:
        self._call, self._name, self._project = call, name, project
        self._hide = cache(hide)
        self._effects: dict[ParsedCall, dict[Step | None, list[Effect]]] = {}

    def for_call(self, finding: Finding) -> Finding:
        """For a question about the call as a whole."""
        if finding.verdict != "ask" or finding.final:
            return finding
        rule, detail = self._of_file(self._call) or self._of_call
        return finding._replace(target=Target(finding.guard, rule, detail, (), _digest(self._hide(finding.reason))))

    def for_objection(self, finding: Finding, objection: Objection, parsed: ParsedCall) -> Finding:
        step, loss = objection.step, objection.loss
        at_stake = sorted(_items(loss)) if loss else objection.reason
        finding = finding._replace(loss_digest=_digest(ascii((at_stake, objection.is_for_good))))
        if finding.verdict != "ask" or finding.final:
            return finding
        of_file = None if step else self._of_file(parsed.call)
        rule, detail = of_file or (self._of_step(step, parsed) if step else None) or self._of_call
        if step and step.place:
            line = self._hide(parsed.command.unknowns.show(" ".join(step.argv)))
            detail = f"{detail} for `{_shown(line)}` in {parsed.show(step.place.path)}".lstrip()
        losses = sorted(self._losses(loss, step, parsed)) if loss and not of_file else []
        if len(losses) > _MAX_LOSSES:
            losses = [f"those {counted(len(losses), 'item')} [{_digest(ascii(losses))}]"]
        reason = "" if loss or of_file else _digest(self._hide(objection.reason))
        target = Target(finding.guard, rule, detail, (*losses, *[FOR_GOOD] * objection.is_for_good), reason)
        return finding._replace(target=target)

    def _of_file(self, call: Call) -> tuple[str, str] | None:
        if call.tool not in _FILE_RULES or not isinstance(path := call.input.get("file_path"), str):
            return None
        # A link may be made to lead elsewhere, so the rule names the file that it leads to now.
        shown = self._project.show(resolve_parent(path) if call.tool == "delete_file" else real(path))
        start = {"~/": "", "/": "/"}
        prefix = next((prefix for begins, prefix in start.items() if shown.startswith(begins)), "./")
        return f"{_FILE_RULES[call.tool]}({prefix}{self._hide(shown)})", ""

    @cached_property
    def _of_call(self) -> tuple[str, str]:
        call = self._call
        if call.tool in ("Bash", "PowerShell") and isinstance(command := call.input.get("command"), str):
            return f"{call.tool}({_shown(self._hide(command.strip()))})", self._folder(call.cwd)
        # A model words its description anew each time.
        given = {key: value for key, value in mask_json(call.input).items() if key != "description"}
        pairs = (f"{key}={json.dumps(value, ensure_ascii=False, sort_keys=True)}" for key, value in given.items())
        return self._name, f"with {_shown(self._hide(', '.join(sorted(pairs))))}" if given else ""

    def _of_step(self, step: Step, parsed: ParsedCall) -> tuple[str, str] | None:
        """None if the step does not say by itself what it does, so that only the whole call can be the target."""
        chain = (step, *step.wrappers())
        files = [
            f"{each.operator} {each.target}"
            for link in chain
            for each in link.redirects
            if each.operator[:2] != "<<" and each.operator[-1] != "&" and each.target != "/dev/null"
        ]
        # A `cd` on another machine is among the wrapper's words.
        cwd = chain[-1].cwd if step.remote else step.cwd
        texts = [cwd, *files, *step.env.values(), *(link.inputs() for link in chain)]
        if self._call.tool != "Bash" or step.place or not step.argv or not all(map(is_known, texts)):
            return None
        # A wrapper may choose the host or the account, so the target is the outermost one.
        words = " ".join((shlex.join(chain[-1].argv), *dict.fromkeys(files)))
        variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in sorted(step.env.items()))
        given = "".join(link.stdin + link.file_input for link in chain)
        details = (
            self._folder(cwd),
            variables and f"with {_shown(self._hide(variables))}",
            given and f"given the same input [{_digest(self._hide(given))}]",
        )
        return f"Bash({_shown(self._hide(words))})", " ".join(filter(None, details))

    def _folder(self, cwd: str) -> str:
        folder = spelled(cwd)
        return "" if folder == self._project.root else f"in {self._project.show(folder)}"

    def _losses(self, loss: Loss, step: Step | None, parsed: ParsedCall) -> set[str]:
        if loss.commits:
            return {f"commit {commit[:12]}" for _, commit in loss.commits}
        if parsed not in self._effects:
            self._effects[parsed] = defaultdict(list)
            for effect in parsed.all_effects:
                self._effects[parsed][effect.step].append(effect)
        effects = (each for each in self._effects[parsed][step] if each.action != "read" and is_known(each.path))
        named = {path: resolve_parent(effect.path) for effect in effects for path in parsed.paths(effect)}
        return {self._hide(parsed.show(_under(path, named))) for path in _items(loss)}


def _items(loss: Loss) -> set[str]:
    return {*loss.files, *(path for path, _ in loss.versions), *(commit for _, commit in loss.commits)}


def _under(path: str, named: dict[str, str]) -> str:
    """The operand through which a command reaches a file, or else the file."""
    return next((named[folder] for folder in _upwards(path) if folder in named), path)


def _upwards(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
