"""Finds the files that come with the package."""

import os


def shipped_folder(in_wheel: str, in_checkout: str) -> str:
    """Inside the package when it was installed from a wheel, and otherwise at the top of the checkout."""
    package = os.path.dirname(os.path.dirname(__file__))
    folder = os.path.join(package, in_wheel)
    return folder if os.path.isdir(folder) else os.path.join(os.path.dirname(os.path.dirname(package)), in_checkout)
