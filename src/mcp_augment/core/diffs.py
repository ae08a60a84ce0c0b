"""Differences between two versions of a file."""

import difflib

from mcp_augment.core.call import Json
from mcp_augment.core.text import shorten

_CONTEXT_LINES = 3
_MAX_LINES_MATCHED = 3000


def hunks(before: str, after: str) -> list[Json]:
    """The changes, in the shape of Claude Code's `structuredPatch`."""
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    # Matching is quadratic at worst, so the lines that both share at their ends are set aside first.
    same_start = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    most = min(len(old), len(new)) - same_start
    same_end = next((i for i in range(most) if old[-1 - i] != new[-1 - i]), most)
    skipped, trailing = max(same_start - _CONTEXT_LINES, 0), max(same_end - _CONTEXT_LINES, 0)
    old, new = old[skipped : len(old) - trailing], new[skipped : len(new) - trailing]
    if len(old) + len(new) > _MAX_LINES_MATCHED:
        lines = [f"-{line}" for line in old] + [f"+{line}" for line in new]
        return [_hunk(skipped, len(old), skipped, len(new), lines)]
    found = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES):
        lines = []
        for tag, old_start, old_end, new_start, new_end in group:
            lines += [(" " if tag == "equal" else "-") + line for line in old[old_start:old_end]]
            lines += ["+" + line for line in new[new_start:new_end] if tag != "equal"]
        (_, old_first, _, new_first, _), (_, _, old_last, _, new_last) = group[0], group[-1]
        found.append(_hunk(skipped + old_first, old_last - old_first, skipped + new_first, new_last - new_first, lines))
    return found


def _hunk(old_start: int, old_lines: int, new_start: int, new_lines: int, lines: list[str]) -> Json:
    place = {"oldStart": old_start + 1, "oldLines": old_lines, "newStart": new_start + 1, "newLines": new_lines}
    return place | {"lines": lines}


def unified(before: str, after: str, max_lines: int, *, max_width: int = 300) -> str:
    """The changes as text, cut short."""
    lines = []
    for hunk in hunks(before, after):
        lines += ["@@ -{oldStart},{oldLines} +{newStart},{newLines} @@".format(**hunk), *hunk["lines"]]
    rest = [f"[... {len(lines) - max_lines:,} more lines of diff]"] if len(lines) > max_lines else []
    return "\n".join([*(shorten(line.removesuffix("\r"), max_width) for line in lines[:max_lines]), *rest])
