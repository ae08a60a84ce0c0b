"""The sandbox on macOS. Paths reach the profile only as parameters, so no name can change its meaning."""

from mcp_augment.sandbox.layout import Layout

PROGRAM = "/usr/bin/sandbox-exec"
# The last rule that matches counts.
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read user-preference-read ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.logd")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents"))
(allow file-read*)
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper")
  (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(allow system-socket (socket-domain AF_UNIX))"""
_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-inbound network-bind (local ip "*:*"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.networkd")
  (global-name "com.apple.trustd.agent"))"""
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

    lines = [_BASE, *[_NETWORK] * layout.profile.network]
    lines += [_BY_ACCESS[rule.access].format(parameter(path)) for path, rule in layout.rules.items()]
    # Git and `ls` give up on a folder with a file that they cannot even look at.
    lines.append("(allow file-read-metadata)")
    lines += [f"(deny file-write-unlink (literal {parameter(path)}))" for path in layout.anchors()]
    lines += [f"(allow network-outbound (remote unix-socket (subpath {parameter(path)})))" for path in layout.sockets]
    return ["-p", "\n".join(lines), *(f"-D{name}={path}" for path, name in names.items()), "--"]
