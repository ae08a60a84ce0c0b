"""Stops an agent that was shown a mask in place of a secret from writing that mask over the real value."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile

from mcp_augment.core import Call, Finding, Project, decode_text
from mcp_augment.core.nested import texts_in
from mcp_augment.secrets.redaction import MASK_START, Redactor
from mcp_augment.shell.effects import Effect, effects_of
from mcp_augment.shell.step import Step, Steps

_NAME = "secrets.mask"
_MAX_BYTES = 10_000_000
_MAX_COPIED_FILES = 2000
_INSTEAD = "Leave the masked lines out of the change: edit only the text around them."


def mask_findings(call: Call, command: Steps, project: Project, redactor: Redactor) -> Iterator[Finding]:
    """Objects to a mask in the call's own text, or in a file that it copies or moves. Quick when there is none."""
    effects = {step: effects_of(step, command.unknowns) for step in command.all}
    writes = [effect for each in effects.values() for effect in each if effect.action in ("write", "truncate")]
    yield from _typed_masks(call, writes, project, redactor)
    for path, sources in _copies(writes, effects):
        texts = {source: _text_of(source) for source in sources}
        holder = next((source for source, text in texts.items() if MASK_START in text), "")
        if holder and (mask := _mask_over_value("\n".join(texts.values()), _text_of(path), redactor)):
            reason = f"{project.show(holder)} holds {mask}, which would replace the real value in {project.show(path)}."
            yield Finding(_NAME, "deny", reason, instead=_INSTEAD)


def _typed_masks(call: Call, writes: list[Effect], project: Project, redactor: Redactor) -> Iterator[Finding]:
    given = [value for key, value in call.input.items() if key not in ("old_string", "description")]
    typed = "\n".join(texts_in(given))
    if masks := _masks_in(typed):
        targets = {each.path: _keeps_contents(each) for each in sorted(writes, key=_keeps_contents, reverse=True)}
        if call.tool != "Read" and isinstance(path := call.input.get("file_path"), str):
            targets[path] = False
        for path, keeps_contents in targets.items():
            before = _text_of(path)
            if not keeps_contents and (mask := _mask_over_value(typed, before, redactor)):
                reason = f"This would write {mask} over the real value in {project.show(path)}."
                yield Finding(_NAME, "deny", reason, instead=_INSTEAD)
            elif new := sorted(mask for mask in masks if mask not in before):
                reason = f"{project.show(path)} gets the text {new[0]}, and not the secret that it stands for."
                yield Finding(_NAME, "warn", reason)


def _masks_in(text: str) -> set[str]:
    return set(re.findall(re.escape(MASK_START) + r"[\w. -]{1,60}\]", text)) if MASK_START in text else set()


def _mask_over_value(new_text: str, before: str, redactor: Redactor) -> str:
    """A mask in the new text that stands for a value which only the old text has. Empty if there is none."""
    redactor.refresh(at_once=True)
    shown = redactor.hide(before)
    hiding = sorted(mask for mask in _masks_in(new_text) if shown.count(mask) > before.count(mask))
    return hiding[0] if hiding and not all(value in new_text for value in redactor.values_in(before)) else ""


def _text_of(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return decode_text(file.read(min(os.path.getsize(path), _MAX_BYTES)))
    return ""


def _keeps_contents(write: Effect) -> bool:
    """Whether a write only appends, or leaves a file that exists alone."""
    if write.by_redirect:
        return write.action == "write"
    step = write.step
    return write.keeps_existing or bool(step and step.program == "tee" and {"-a", "--append"} & set(step.arguments))


def _copies(writes: list[Effect], effects: dict[Step, list[Effect]]) -> Iterator[tuple[str, list[str]]]:
    """Each file that exists and is replaced, with the files whose contents, as they are now, end up in it."""
    origins: dict[str, list[str]] = {}
    for write in writes:
        named = [write.source] if write.source and not write.by_redirect else _read_for(write, effects)
        sources = list(dict.fromkeys(each for source in named for each in origins.get(source, [source])))
        if _keeps_contents(write):
            origins[write.path] = origins.get(write.path, [write.path]) + sources
            continue
        origins[write.path] = sources
        if os.path.isfile(write.path):
            yield write.path, [source for source in sources if source != write.path]
        elif write.source and os.path.isdir(write.source):
            yield from islice(_copies_of_folder(write), _MAX_COPIED_FILES)


def _read_for(write: Effect, effects: dict[Step, list[Effect]]) -> list[str]:
    """The files that the writing step reads, and the steps that are piped into it."""
    if not any(each.action == "read" for found in effects.values() for each in found):
        return []
    steps = list(effects)
    earlier = reversed(steps[: steps.index(write.step)] if write.step in effects else [])
    piped = takewhile(lambda step: step.captured and not any(">" in each.operator for each in step.redirects), earlier)
    feeding = [*piped, *([write.step] if write.step in effects else [])]
    return [each.path for step in feeding for each in effects[step] if each.action == "read"]


def _copies_of_folder(write: Effect) -> Iterator[tuple[str, list[str]]]:
    # With a slash after its name, rsync copies what is in a folder, and so does `cp -T`.
    step = write.step
    name = os.path.basename(write.source.rstrip("/")) + "/"
    words = step.arguments if step else ()
    is_merged = "-T" in words or "-rT" in words or any(each.endswith(name) for each in words[:-1])
    targets = [write.path, *([os.path.dirname(write.path)] if is_merged else [])]
    for target in filter(os.path.isdir, targets):
        for folder, inner, names in os.walk(write.source):
            beside = os.path.join(target, os.path.relpath(folder, write.source))
            inner[:] = [each for each in inner if each != ".git" and os.path.isdir(f"{beside}/{each}")]
            pairs = ((os.path.normpath(f"{beside}/{each}"), [f"{folder}/{each}"]) for each in names)
            yield from (pair for pair in pairs if os.path.isfile(pair[0]))
