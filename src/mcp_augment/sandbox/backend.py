"""The back ends that a policy names."""

from typing import NamedTuple

from mcp_augment.config.layers import Layer, Pins
from mcp_augment.config.models.sandbox import ProfileConfig, RouteEntry
from mcp_augment.config.policy import Policy
from mcp_augment.core import AugmentError, suggest


class CannotRun(AugmentError):
    """A command cannot run where the policy wants it, and so runs nowhere."""

    def __init__(self, key: str, reason: str, instead: str) -> None:
        super().__init__(f"{reason} {instead}")
        self.key, self.reason, self.instead = key, reason, instead


class Profile(NamedTuple):
    """What a sandbox lets through. Paths are as the config gives them."""

    key: str = "sandbox"
    """The profile's key in the config, for messages."""
    network: bool = False
    writable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    visible: tuple[str, ...] = ()
    sockets: tuple[str, ...] = ()

    def extended(self, table: ProfileConfig) -> "Profile":
        network = table.network if "network" in table.model_fields_set else self.network
        paths = {key: getattr(self, key) + getattr(table, key) for key in ("writable", "hidden", "visible", "sockets")}
        return Profile(self.key, network, **paths)

    def grants_more_than(self, other: "Profile") -> bool:
        mine, theirs = ((each.writable, each.visible, each.sockets) for each in (self, other))
        return self.network > other.network or mine != theirs


class Backend(NamedTuple):
    """Where a command runs: in a sandbox `profile`, behind the argv prefix `via`, or with neither in plain bash."""

    name: str = ""
    profile: Profile | None = None
    via: tuple[str, ...] = ()
    joins: bool = False
    """The prefix joins its arguments with spaces, and a shell on the other side splits them again."""
    workdir: str = "."
    shell: str = "bash"
    pins: Pins = {}  # noqa: RUF012


class Route(NamedTuple):
    entry: RouteEntry
    pins: Pins


def default_backend(policy: Policy) -> Backend:
    """Where a command runs when no route matches."""
    # A config that is not trusted may still make the policy stricter, so its `sandbox:` switches the sandbox on, hides
    # paths and takes the network away. It grants nothing.
    untrusted = [table for layer in policy.layers if not layer.may_loosen and (table := layer.config.sandbox)]
    tightening = [table for table in untrusted if table.enabled]
    if not policy.features.sandbox and not tightening:
        return Backend()
    profile = Profile().extended(policy.features.sandbox) if policy.features.sandbox else Profile()
    for table in tightening:
        network = profile.network and table.given().get("network", True)
        profile = profile._replace(hidden=profile.hidden + table.hidden, network=network)
    return Backend("sandbox", profile)


def _trusted_layers(policy: Policy) -> list[Layer]:
    return [layer for layer in policy.layers if layer.may_loosen or layer.is_users]


def profiles(policy: Policy) -> dict[str, Profile]:
    """Each profile by its name. A route can pick one even while the sandbox is off for other commands."""
    tables = [layer.config.sandbox for layer in _trusted_layers(policy) if layer.config.sandbox]
    base = default_backend(policy).profile
    if base is None:
        base = Profile()
        for table in tables:
            base = base.extended(table)
    found = {"default": base}
    for name, profile in (entry for each in tables for entry in each.profiles.items()):
        found[name] = found.get(name, base._replace(key=f"sandbox.profiles.{name}")).extended(profile)
    return found


def routes(policy: Policy) -> list[Route]:
    """In the order in which they are tried: the project's, then the user's."""
    layers = reversed(_trusted_layers(policy))
    return [Route(entry, layer.pins_of(entry)) for layer in layers for entry in layer.config.routes]


def backend_of(route: Route, policy: Policy) -> Backend:
    """Raises CannotRun for a profile that does not exist."""
    entry = route.entry
    if via := entry.command:
        is_ssh = any(word.rpartition("/")[2] in ("ssh", "autossh") for word in via)
        joins = is_ssh if entry.joins is None else entry.joins
        return Backend(" ".join(via), None, via, joins, entry.workdir, entry.shell, route.pins)
    name, known = entry.sandbox, profiles(policy)
    if name not in known:
        patterns = ", ".join(pattern.text for pattern in entry.match)
        reason = f"The route for {patterns} names the sandbox profile '{name}', which does not exist."
        raise CannotRun("routes", reason, f"The user can correct `routes`; {suggest(name, known)}")
    return Backend("sandbox" if name == "default" else f"sandbox:{name}", known[name])
