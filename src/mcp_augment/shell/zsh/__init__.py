"""Where zsh reads a command differently from bash.

A modifier, flag, subscript or qualifier that is not followed gives an unknown. A change to zsh itself that cannot be
followed, such as `hash NAME=PATH` or an assignment to the table `functions`, makes the command unreadable.
"""
