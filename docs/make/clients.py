"""The page on clients, with what each adapter says that its client can do and cannot see."""

from docs.make.markdown import fill, item, listed, table
from mcp_augment.clients import load_all
from mcp_augment.clients.client import Client

HEAD = ("`--client`", "Checked against", "Asks", "Rewrites", "Masks")


def _row(client: Client) -> list[str]:
    checked = {
        "client": f"{client.title} {client.tested_version}",
        "runner": f"hook runner {client.tested_version}",
        "docs": "docs",
    }
    abilities = (client.can_ask, client.rewrite, client.replaces_output)
    return [f"`{client.name}`", checked[client.checked_with], *("yes" if each else "no" for each in abilities)]


def _blind_spots() -> str:
    titles: dict[tuple[str, ...], list[str]] = {}
    for client in load_all():
        titles.setdefault(client.blind_spots, []).append(client.title)
    return "\n".join(item(f"**{listed(names)}.** {' '.join(spots)}") for spots, names in titles.items() if spots)


def render() -> str:
    by_evidence = sorted(load_all(), key=lambda client: ("client", "runner", "docs").index(client.checked_with))
    return fill(
        "clients",
        support=table(HEAD, map(_row, by_evidence)),
        blind_spots=_blind_spots(),
        borrowers=listed([client.title for client in by_evidence if "claude" in client.also_runs_hooks_of]),
    )
