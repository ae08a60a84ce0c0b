"""The page on programs' entries, with a summary of those that ship."""

import tomllib
from pathlib import Path

from docs.make.markdown import fill, listed, paragraph
from mcp_augment import programs
from mcp_augment.programs.loading import catalogue

FOLDER = Path(programs.__file__).parent


def _family(path: Path) -> str:
    entries = tomllib.loads(path.read_text("utf-8"))
    count = sum(1 + len(entry.get("same_for", "").split()) for entry in entries.values())
    return f"{path.stem} ({count})"


def render() -> str:
    families = listed([_family(path) for path in sorted(FOLDER.glob("*.toml"))])
    summary = f"We know {len(catalogue().entries)} programs, in these files: {families}."
    return fill("programs", summary=paragraph(summary))
