"""Expected failures. Each prints as one line: what, where, and what to do next."""


class AugmentError(Exception):
    """The base of every failure that a user or an agent can cause and mend."""


class UsageError(AugmentError):
    """A command line that cannot be carried out."""


class ConfigError(AugmentError):
    """A config file that cannot be put in force."""


class StateError(AugmentError):
    """Something in the state directory cannot be read or written."""


class CallError(AugmentError):
    """A tool call with bad arguments, or one whose operation failed."""


class ShellError(AugmentError):
    """A shell command that cannot be read, or is past a limit."""


class GitError(AugmentError):
    """A git query that failed or was too slow. It proves nothing about the repository."""


def describe(error: BaseException) -> str:
    """The cause of an error in a few words, without Python's `[Errno N]` prefix."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, AugmentError) else f"{type(error).__name__}: {error}"
