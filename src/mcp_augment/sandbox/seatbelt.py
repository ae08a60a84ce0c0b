"""The sandbox on macOS. Paths reach the profile only as parameters, so no name can change its meaning.

No Mac has run it. Its names were compared with the profiles of Codex and of Anthropic's sandbox-runtime.

Seatbelt only filters what a command asks for, and gives it no network of its own. A command's own ports cannot be told
from the machine's, so loopback needs `network`. Likewise it can connect to its own Unix socket only if `sockets` lists
that. Listing a whole temp folder there would open those of tmux and ssh-agent too.
"""

from importlib.resources import files

from mcp_augment.sandbox.layout import Layout

PROGRAM = "/usr/bin/sandbox-exec"
_BY_ACCESS = {
    "write": "(allow file-read* file-write* (subpath {0}))",
    "read": "(allow file-read* (subpath {0}))\n(deny file-write* (subpath {0}))",
    "hide": "(deny file-read* file-write* (subpath {0}))",
}


def arguments(layout: Layout) -> list[str]:
    """What goes between the program and the command."""
    names: dict[str, str] = {}

    def parameter(path: str) -> str:
        return '(param "{}")'.format(names.setdefault(path, f"P{len(names)}"))

    # In a profile, the last rule that matches counts.
    parts = ["seatbelt_base.sb", "seatbelt_network.sb"] if layout.profile.network else ["seatbelt_base.sb"]
    lines = [files(__package__).joinpath(name).read_text("ascii").rstrip() for name in parts]
    lines += [_BY_ACCESS[rule.access].format(parameter(path)) for path, rule in layout.rules.items()]
    # Git and `ls` give up on a folder with a file that they cannot even look at.
    lines.append("(allow file-read-metadata)")
    lines += [f"(deny file-write-unlink (literal {parameter(path)}))" for path in layout.anchors()]
    # A command may listen where it may write. It may not connect there: tmux and ssh-agent listen in temp folders too.
    writable = [path for path, rule in layout.rules.items() if rule.access == "write"]
    lines += [f"(allow network-bind (local unix-socket (subpath {parameter(path)})))" for path in writable]
    lines += [f"(allow network-outbound (remote unix-socket (subpath {parameter(path)})))" for path in layout.sockets]
    return ["-p", "\n".join(lines), *(f"-D{name}={path}" for path, name in names.items()), "--"]
