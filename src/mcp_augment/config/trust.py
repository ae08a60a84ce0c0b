"""Shows a person what has changed in a project's config and its scripts, and puts that in force."""

import difflib
import glob
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from mcp_augment.config import kept_scripts
from mcp_augment.config.layers import Layer, Pins, errors_in, pin_key, warnings_in
from mcp_augment.config.loading import Loader, imports_claude_hooks
from mcp_augment.config.models.guards import GuardSpec
from mcp_augment.config.scripts import digest as digest_of
from mcp_augment.config.scripts import files_at, is_glob, pin_scripts
from mcp_augment.config.sources import Sources
from mcp_augment.config.trust_record import read_trusted, write_trusted
from mcp_augment.core import ConfigError, Project, StateError, counted, describe, shorten
from mcp_augment.core.diffs import unified
from mcp_augment.secrets.files import is_secret

QUOTING_HINT = 'quote a path that holds a space, as in "$CLAUDE_PROJECT_DIR"/hook.sh'
_MAX_LINES = 80
_MAX_WIDTH = 300
_MAX_BYTES = 1 << 20
_MAX_MATCHES = 10


class ProposedConfig(NamedTuple):
    """The project's config and its scripts as they were at one moment. What is shown is what gets trusted."""

    sources: Sources
    pins: dict[str, Pins]
    warnings: Sequence[str] = ()

    def scripts(self) -> dict[str, str | None]:
        return {path: digest for pins in self.pins.values() for path, digest in pins.items()}


def read_layers(loader: Loader, *, user_imports: bool = False) -> tuple[Sources, list[Layer]]:
    """The project's files as they are now, trusted or not. Raises ConfigError for a config that has any error."""
    sources, layers = loader.proposal(user_imports, {})
    if errors := errors_in(layers):
        raise ConfigError(errors[0] + (f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""))
    return sources, layers


def read_proposal(project: Project, guards: Sequence[GuardSpec]) -> ProposedConfig:
    """Raises ConfigError for a config that has any error."""
    loader = Loader(project, guards)
    sources, layers = read_layers(loader, user_imports=imports_claude_hooks(loader.user_layers()))
    pins: dict[str, Pins] = {}
    for entry in (entry for layer in layers for entry in layer.commands()):
        pins[pin_key(entry)] = {**pins.get(pin_key(entry), {}), **pin_scripts(entry, project)}
    return ProposedConfig(sources, pins, warnings_in(layers))


def in_force(project: Project) -> ProposedConfig | None:
    """What is trusted now. None if the record is damaged."""
    with suppress(StateError):
        record = read_trusted(project)
        kept_scripts.keep_missing(project, record["pins"] if record else {})
        return ProposedConfig(record["sources"], record["pins"]) if record else ProposedConfig({}, {})
    return None


def describe_changes(old: ProposedConfig | None, new: ProposedConfig, project: Project) -> Iterator[str]:
    """The lines that tell a person what trusting would change."""
    old = old or ProposedConfig({}, {})
    for name in {**old.sources, **new.sources}:
        before, after = (each.sources.get(name, "").splitlines() for each in (old, new))
        yield from difflib.unified_diff(before, after, f"{name} (trusted)", name, lineterm="")
        if (name in old.sources) != (name in new.sources) and before == after:
            yield f"{name}: an empty file, {'new' if name in new.sources else 'deleted'}"
    yield from describe_scripts(old, new, project, with_text=True)


def describe_scripts(
    old: ProposedConfig, new: ProposedConfig, project: Project, *, with_text: bool = False
) -> Iterator[str]:
    trusted = old.scripts()
    for path, digest in new.scripts().items():
        if digest and digest != trusted.get(path):
            yield f"{'changed' if trusted.get(path) else 'new'} script: {project.show(path)} (sha256 {digest[:12]})"
            if with_text:
                yield from _script_lines(path, digest, trusted.get(path), project)
        elif digest is None and trusted.get(path):
            yield f"missing script: {project.show(path)}; its trusted copy will no longer run"
        elif digest is None and trusted.get(path, "") is not None and not path.endswith(".py"):
            may_be_cut = is_cut_at_space(path, project) or glob.glob(glob.escape(path) + " *")
            yield f"missing script: {project.show(path)}" + (f"; {QUOTING_HINT}" if may_be_cut else "")


def is_cut_at_space(path: str, project: Project) -> bool:
    """Whether a path is the project's root or the home folder, cut off at a space because it was not quoted."""
    return any(folder.startswith((f"{path} ", f"{path}\t")) for folder in (project.root, project.home))


def store(project: Project, proposal: ProposedConfig) -> None:
    """Raises StateError."""
    write_trusted(project, proposal.sources, proposal.pins)


def _script_lines(path: str, digest: str, trusted_digest: str | None, project: Project) -> Iterator[str]:
    """A script's diff, or else its text. Its lines start with `|`, so that they cannot imitate our own messages."""
    kept = kept_scripts.load(project, path, trusted_digest)
    before = {name: file.content for name, file in kept.files.items()} if kept else {}
    if not is_glob(path):
        yield from _file_lines(path, digest, before.get(path), has_changed=bool(trusted_digest))
        return
    now = {match: digest_of(match) for match in sorted(files_at(path))}
    yield from (f"  {project.show(name)!r} has gone." for name in before if name not in now)
    unchanged = {name for name, content in before.items() if hashlib.sha256(content).hexdigest() == now.get(name)}
    matches = [match for match in now if now[match] and match not in unchanged]
    for match in matches[:_MAX_MATCHES]:
        yield f"  {project.show(match)!r}:"
        yield from _file_lines(match, None, before.get(match), has_changed=match in before)
    if len(matches) > _MAX_MATCHES:
        yield f"  Not shown: {counted(len(matches) - _MAX_MATCHES, 'more file')}."


def _file_lines(path: str, digest: str | None, trusted: bytes | None, *, has_changed: bool) -> Iterator[str]:
    if is_secret(os.path.realpath(path)):
        yield "  Not shown: it is a secret file."
        return
    try:
        with open(path, "rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        yield f"  Not shown: {describe(error)}."
        return
    if len(content) > _MAX_BYTES or b"\0" in content[:1024]:
        yield "  Not shown: it is binary, or over 1 MiB."
        return
    if digest and hashlib.sha256(content).hexdigest() != digest:
        yield "  Not shown: it changed again just now. Run this again."
        return
    text = content.decode(errors="backslashreplace")
    old = None if trusted is None else trusted.decode(errors="backslashreplace")
    if diff := old is not None and unified(old, text, _MAX_LINES, max_width=_MAX_WIDTH):
        yield "  Its changes since it was trusted:"
        yield from (f"  | {line}" for line in diff.split("\n"))
        return
    if has_changed:
        yield "  Its text now:"
    lines = text.removesuffix("\n").split("\n")
    yield from (f"  | {shorten(line, _MAX_WIDTH)}" for line in lines[:_MAX_LINES])
    if len(lines) > _MAX_LINES:
        yield f"  Not shown: {counted(len(lines) - _MAX_LINES, 'more line')}. Read the file before you trust it."
