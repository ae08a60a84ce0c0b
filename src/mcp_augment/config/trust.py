"""Puts a project's config in force."""

import difflib
import glob
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mcp_augment.config.layers import Pins, errors_in, pin_key, warnings_in
from mcp_augment.config.loading import TRUST_FORMAT, Loader, imports_claude_hooks, read_trusted, trust_path
from mcp_augment.config.models.guards import GuardSpec
from mcp_augment.config.script_text import script_lines
from mcp_augment.config.scripts import pin_scripts
from mcp_augment.config.sources import Sources
from mcp_augment.core import ConfigError, Project, StateError
from mcp_augment.system.storage import write_record

QUOTING_HINT = 'quote a path that holds a space, as in "$CLAUDE_PROJECT_DIR"/hook.sh'


class ProposedConfig(NamedTuple):
    """The project's config and its scripts as they were at one moment. What is shown is what gets trusted."""

    sources: Sources
    pins: dict[str, Pins]
    warnings: Sequence[str] = ()

    def scripts(self) -> dict[str, str | None]:
        return {path: digest for pins in self.pins.values() for path, digest in pins.items()}


def read_proposal(project: Project, guards: Sequence[GuardSpec]) -> ProposedConfig:
    """Raises ConfigError for a config that has any error."""
    loader = Loader(project, guards)
    sources, layers = loader.proposal(imports_claude_hooks(loader.user_layers()), {})
    if errors := errors_in(layers):
        raise ConfigError(errors[0] + (f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""))
    pins: dict[str, Pins] = {}
    for entry in (entry for layer in layers for entry in layer.commands()):
        pins[pin_key(entry)] = {**pins.get(pin_key(entry), {}), **pin_scripts(entry, project)}
    return ProposedConfig(sources, pins, warnings_in(layers))


def in_force(project: Project) -> ProposedConfig | None:
    """What is trusted now. None if the record is damaged."""
    try:
        record = read_trusted(project)
    except StateError:
        return None
    return ProposedConfig(record["sources"], record["pins"]) if record else ProposedConfig({}, {})


def describe_changes(old: ProposedConfig, new: ProposedConfig, project: Project) -> Iterator[str]:
    """The lines that tell a person what trusting would change."""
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
                yield from script_lines(path, digest, trusted.get(path), project)
        elif digest is None and trusted.get(path, "") is not None and not path.endswith(".py"):
            may_be_cut = is_cut_at_space(path, project) or glob.glob(glob.escape(path) + " *")
            yield f"missing script: {project.show(path)}" + (f"; {QUOTING_HINT}" if may_be_cut else "")


def is_cut_at_space(path: str, project: Project) -> bool:
    """Whether a path is the project's root or the home folder, cut off at a space because it was not quoted."""
    return any(folder.startswith((f"{path} ", f"{path}\t")) for folder in (project.root, project.home))


def store(project: Project, proposal: ProposedConfig) -> None:
    """Raises StateError."""
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    record = {"project": project.root, "time": when, "sources": proposal.sources, "pins": proposal.pins}
    write_record(trust_path(project), TRUST_FORMAT, record)
