"""What a config file may hold. A key is one field: its type, its default and its description."""
