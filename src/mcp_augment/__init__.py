"""Safety hooks for every AI coding tool."""

__version__ = "0.2.0"
