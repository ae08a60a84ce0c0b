"""The name under which a program is known, however a command spells it."""

# Programs that take the same arguments as a better-known one.
_ALIASES = {
    "docker": "podman nerdctl finch",
    "docker-compose": "podman-compose",
    "kubectl": "oc kubecolor",
    "terraform": "tofu terragrunt",
    "awk": "gawk mawk nawk",
    "grep": "egrep fgrep zgrep ggrep",
    "python": "pypy ipython",
    "node": "nodejs tsx ts-node",
    "mysql": "mariadb mycli",
    "mysqladmin": "mariadb-admin",
    "psql": "pgcli",
    "redis-cli": "valkey-cli keydb-cli",
    "mongosh": "mongo",
    "fly": "flyctl",
    "fd": "fdfind",
    "rm": "grm",
    "sed": "gsed",
    "find": "gfind",
    "tar": "gtar bsdtar",
    "timeout": "gtimeout",
    "xargs": "gxargs",
    "mcp-augment": "mcp_augment",
}
_CANONICAL = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}
_VERSIONED = ("python", "pypy", "ruby", "perl", "php", "pip")


def program_name(word: str) -> str:
    """`/usr/bin/python3.12` is `python`, and `prisma@5` is `prisma`. Case is folded, as macOS's disks fold it."""
    name = word.rpartition("/")[2].lower()
    name = name.partition("@")[0] or name
    if (stem := name.rstrip("0123456789.")) in _VERSIONED:
        name = stem
    return _CANONICAL.get(name, name)
