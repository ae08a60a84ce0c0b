"""Small things kept in the state directory."""

import os
from contextlib import suppress

from mcp_augment.core import TOKEN_VARIABLE, Project, StateError, describe
from mcp_augment.system.storage import locked, make_private_folder, read_record, replace_file, write_record


def http_token(project: Project) -> str:
    """The bearer token: from the environment, else one that is made on first use. Raises StateError.

    Each project has its own, so a client's stale address cannot lead to another project's server on the same port.
    """
    if token := project.env.get(TOKEN_VARIABLE, "").strip():
        return token
    path = token_path(project)
    try:
        make_private_folder(os.path.dirname(path))
        with locked(project.state_folder):
            if not (token := stored_token(project)):
                token = os.urandom(32).hex()
                replace_file(path, token.encode() + b"\n")
    except OSError as error:
        raise StateError(f"cannot keep a token in {path}: {describe(error)}; set {TOKEN_VARIABLE}") from error
    if not (token.isascii() and token.isprintable()):
        raise StateError(f"{path} is damaged; delete it, and give the clients the new token that is then made")
    return token


def stored_token(project: Project) -> str:
    """Empty until one has been made. Raises OSError."""
    with suppress(FileNotFoundError), open(token_path(project), encoding="utf-8", errors="replace") as file:
        return file.read().strip()
    return ""


def token_path(project: Project) -> str:
    return os.path.join(project.own_state_folder, "token")


def empty_transcript(project: Project) -> str:
    """A file for hooks' `transcript_path`. A server never sees the conversation, but hooks expect the file to exist."""
    path = os.path.join(project.state_folder, "empty-transcript.jsonl")
    with suppress(OSError):
        if not os.path.exists(path):
            make_private_folder(project.state_folder)
            replace_file(path, b"", 0o400)
        return path
    return os.devnull


def _exports_path(project: Project, client: str) -> str:
    return os.path.join(project.own_state_folder, f"exports-{client}.json")


def save_exports(project: Project, client: str, exports: dict[str, str]) -> None:
    """Pass the variables that `SessionStart` hooks exported from the native hook to the server. Raises StateError."""
    if exports != load_exports(project, client):
        write_record(_exports_path(project, client), 1, {"exports": exports})


def load_exports(project: Project, client: str) -> dict[str, str]:
    with suppress(StateError, TypeError, ValueError):
        return dict((read_record(_exports_path(project, client), 1) or {}).get("exports", {}))
    return {}
