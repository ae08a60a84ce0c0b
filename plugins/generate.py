"""Writes the Claude Code plugin, its marketplace file and the Gemini extension, from the clients' adapters."""

from pathlib import Path

from mcp_augment.clients.plugin_files import shipped_files

if __name__ == "__main__":
    for name, text in shipped_files().items():
        path = Path(__file__).parent.parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
