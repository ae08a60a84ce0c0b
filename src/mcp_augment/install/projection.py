"""Offers `layers_of` under the path from which cli/hook_trial.py imports it."""

from mcp_augment.install.scope import layers_of

__all__ = ["layers_of"]
