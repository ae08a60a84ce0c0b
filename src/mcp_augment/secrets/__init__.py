"""Which files and values are secret, and how they are masked."""
