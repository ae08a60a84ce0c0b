"""Runs `mcp-augment demo`, and draws what it printed as docs/images/rewind.svg, a line at a time."""

import subprocess
import sys
from pathlib import Path
from xml.sax.saxutils import escape

LINE_HEIGHT, CHARACTER_WIDTH, MARGIN = 18, 7.9, 16
TYPED = ("you:", "agent:", "$")
COLOURS = {
    "#ffffff": TYPED,
    "#ff8585": ("removed", "BLOCKED"),
    "#5fcb87": ("restore", "+", "Rewound"),
    "#e8b44f": ("Git never",),
}
STYLE = (
    "text { font: 13px ui-monospace, Menlo, 'DejaVu Sans Mono', monospace; white-space: pre;"
    " animation: appear 0.01s backwards } @keyframes appear { from { opacity: 0 } }"
    " @media (prefers-reduced-motion) { text { animation: none } }"
)


def draw(lines: list[str]) -> str:
    width = round(max(map(len, lines)) * CHARACTER_WIDTH) + 2 * MARGIN
    height, seconds, texts = len(lines) * LINE_HEIGHT + 2 * MARGIN, -1.0, []
    for number, line in enumerate(lines, 1):
        seconds += 1.0 if line.startswith((*TYPED, "Git never")) else 0.06
        colour = next((colour for colour, starts in COLOURS.items() if line.lstrip().startswith(starts)), "#aab3c0")
        style = f"animation-delay: {seconds:.2f}s" + "; font-weight: bold" * line.startswith(TYPED)
        place = f'x="{MARGIN}" y="{MARGIN + number * LINE_HEIGHT - 5}"'
        texts.append(f'<text {place} fill="{colour}" style="{style}">{escape(line)}</text>')
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">'
    background = '<rect width="100%" height="100%" rx="8" fill="#12151a"/>'
    return "\n".join([start, f"<style>{STYLE}</style>", background, *texts, "</svg>", ""])


if __name__ == "__main__":
    printed = subprocess.check_output([sys.executable, "-m", "mcp_augment", "demo"], text=True)
    (Path(__file__).parent.parent / "images/rewind.svg").write_text(
        draw(printed.rstrip().split("\n")), encoding="utf-8"
    )
