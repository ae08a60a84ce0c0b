"""What a sandboxed command may do with each path. Bubblewrap and Seatbelt both enforce this one description."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from mcp_augment.config.policy import Policy
from mcp_augment.core import CONFIG_NAMES, Project, absolute, describe, is_within, real
from mcp_augment.sandbox import protected, writable_paths
from mcp_augment.sandbox.backend import CannotRun, Profile, profiles
from mcp_augment.sandbox.tracked import readable_versions
from mcp_augment.sandbox.writable_paths import git_folders, is_in_any, path_and_parents
from mcp_augment.secrets.files import may_be_secret
from mcp_augment.secrets.search import find_all_secrets
from mcp_augment.system.storage import make_private_folder

Access = Literal["write", "read", "hide"]
Kind = Literal["open", "secret", "listed", "socket", "protected", "own"]
# /run is hidden because services listen there. These stay readable: programs, drives and the resolver's settings.
_KEPT_IN_RUN = ("/run/wrappers", "/run/media", "/etc/resolv.conf")


class PathRule(NamedTuple):
    access: Access
    kind: Kind = "open"
    is_anchored: bool = False
    """The folders above it must not be renamed, which would move it to a path that no rule covers."""
    git_copy: str = ""
    """The version in git's index, which bubblewrap shows in place of the hidden file. Seatbelt cannot."""


class Layout(NamedTuple):
    profile: Profile
    rules: dict[str, PathRule]
    """By real path, which need not exist, from the top down. The deepest rule counts; with none, a path is readable."""
    sockets: list[str]
    """The Unix sockets that a command may connect to."""
    watched: list[str]
    """The protected files that `protected.set_aside` checks after the command."""

    def rule_at(self, path: str) -> PathRule:
        for each in reversed(["/", *path_and_parents(path)]):
            if each in self.rules:
                return self.rules[each]
        return PathRule("read")

    def anchors(self) -> list[str]:
        """The writable folders above anchored paths, which must not be renamed."""
        anchored = [path for path, rule in self.rules.items() if rule.is_anchored and os.path.exists(path)]
        above = {each for path in anchored for each in path_and_parents(path)[:-1]}
        return sorted(each for each in above if self.rule_at(each).access == "write")


def lay_out(profile: Profile, project: Project, policy: Policy, revealed: Sequence[str] = ()) -> Layout:
    """`revealed` are real paths whose secrets a person has let this command read. Raises CannotRun."""
    ever_writable, own = writable_paths.writable_by_any(project, profiles(policy).values()), _own_folders(project)
    listed, visible, sockets = (
        [path for path in writable_paths.safe_real_paths(given, project, ever_writable) if not is_in_any(path, own)]
        for given in (profile.writable, profile.visible, profile.sockets)
    )
    writable = [*writable_paths.always_writable(project), *listed]
    outside = [path for path in listed if not is_in_any(path, [project.root, *git_folders(project)])]
    _make_folders(outside, list(own), writable)
    layout = Layout(profile, dict.fromkeys(writable, PathRule("write")), sockets, [])
    rules = layout.rules
    for path, rule in _socket_rules(layout):
        rules.setdefault(path, rule)
    for path in profile.hidden:
        rules[real(absolute(path, project.root, project.home))] = PathRule("hide", "listed", True)
    # Temp folders are writable, but a home folder that happens to lie in one stays read-only.
    if layout.rule_at(project.home).access == "write" and not is_in_any(project.home, [project.root, *listed]):
        rules[project.home] = PathRule("read")
    _hide_secrets(layout, project, policy, listed, [*visible, *revealed])
    _protect(layout, project, policy, listed)
    for path in (*visible, *sockets):
        if layout.rule_at(path).access == "hide" and (path not in rules or rules[path].kind != "listed"):
            rules[path] = PathRule("read")
    for path, access in own.items():
        if layout.rule_at(path).access != "hide":
            rules[path] = PathRule(access, "own", True)
    return layout._replace(rules=dict(sorted(rules.items(), key=lambda item: item[0].split("/"))))


def _hide_secrets(layout: Layout, project: Project, policy: Policy, listed: list[str], shown: list[str]) -> None:
    patterns = policy.secret_patterns
    for path in find_all_secrets(project, patterns):
        target = real(path)
        if target not in listed and layout.rule_at(target).access != "hide":
            is_anchored = not may_be_secret("/" + os.path.basename(path), patterns) or not is_within(path, project.root)
            layout.rules[target] = PathRule("read" if is_in_any(target, shown) else "hide", "secret", is_anchored)
    _show_tracked(layout, project, policy)
    for path in shown:
        if layout.rule_at(path)[:2] == ("hide", "secret"):
            layout.rules[path] = PathRule("read", "secret")


def _show_tracked(layout: Layout, project: Project, policy: Policy) -> None:
    """Let a command read the version of each tracked secret file that git's index holds, and no other version."""
    rules = layout.rules
    secrets = [path for path, rule in rules.items() if rule.kind == "secret"]
    versions = readable_versions(secrets, project, policy, lambda path: layout.rule_at(path).access == "hide")
    for path, version in versions.items():
        rule = layout.rule_at(path)
        if rule.kind != "secret":
            continue
        if version != path and rule.access == "hide":
            rules[path] = rule._replace(git_copy=version)
        elif version == path and layout.rule_at(os.path.dirname(path)).kind == "secret":
            rules[path] = rule._replace(access="read")
        elif version == path:
            del rules[path]


def _protect(layout: Layout, project: Project, policy: Policy, listed: list[str]) -> None:
    """Make read-only the settings and scripts that run outside the sandbox, unless `writable` names that very path."""
    configs = [os.path.join(project.root, name) for name in CONFIG_NAMES]
    files = [*protected.git_controls(project), *configs, *protected.client_settings(project)]
    folders = protected.client_folders(project)
    opened = [path for path in listed if path in files or path in folders]
    files = [path for path in files if layout.rule_at(path).access == "write" and not is_in_any(path, opened)]
    layout.watched.extend(files)
    anchored = [*files, *filter(os.path.exists, (*folders, *protected.unpinned_scripts(project, policy)))]
    pinned_scripts = [path for layer in policy.layers for pins in layer.pins.values() for path in pins]
    for path in (*anchored, *filter(os.path.isfile, pinned_scripts)):
        target = real(path)
        if layout.rule_at(target).access == "write" and target not in listed and not is_in_any(target, opened):
            layout.rules[target] = PathRule("read", "protected", path in anchored)


def _own_folders(project: Project) -> dict[str, Access]:
    own: dict[str, Access] = {
        os.path.dirname(os.path.dirname(project.launcher)): "read",
        os.path.dirname(project.user_config): "read",
        project.user_config: "read",
        os.path.join(project.root, ".mcp-augment"): "read",
        project.state_folder: "hide",
    }
    return {real(path): access for path, access in own.items()}


def _make_folders(listed: Sequence[str], own: Sequence[str], writable: Sequence[str]) -> None:
    """Create missing folders, since only what exists can be mounted. They are left behind, as empty ones do no harm."""
    for path in (*listed, *(each for each in own if is_in_any(each, writable) and not each.endswith(".yaml"))):
        try:
            if os.path.lexists(path):
                continue
            if path in listed or os.path.basename(path) == ".mcp-augment":
                os.makedirs(path, exist_ok=True)
            else:
                make_private_folder(path)
        except OSError as error:
            parent = next(filter(os.path.exists, reversed(path_and_parents(path))), "/")
            # Where we may not make one of our own folders, no sandboxed command can make it either.
            if path in listed or os.access(parent, os.W_OK):
                reason = f"The sandbox cannot be set up, since {path} cannot be made: {describe(error)}."
                raise CannotRun("sandbox", reason, "The user can make it, or correct `sandbox.writable`.") from error


def _socket_rules(layout: Layout) -> Iterator[tuple[str, PathRule]]:
    """A read-only mount does not stop a connection, and a socket such as Docker's runs anything outside the sandbox."""
    if not os.path.exists("/proc/net/unix"):
        return
    yield "/run", PathRule("read" if is_in_any("/run", layout.sockets) else "hide", "socket")
    for path in map(real, _KEPT_IN_RUN):
        if is_within(path, "/run"):
            yield path, PathRule("read", "socket")
    with open("/proc/net/unix", "rb") as table:
        names = {os.fsdecode(line.rstrip(b"\n").split(None, 7)[-1]) for line in table}
    for path in {real(name) for name in names if name.startswith("/")}:
        with suppress(OSError):
            is_allowed = is_in_any(path, layout.sockets) or is_in_any(path, ("/dev", "/proc"))
            if stat.S_ISSOCK(os.stat(path).st_mode) and not is_allowed:
                yield path, PathRule("hide", "socket")
