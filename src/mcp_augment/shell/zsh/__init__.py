"""Where zsh reads a command differently from bash."""
