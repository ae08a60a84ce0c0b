"""Runs a verb in this process, for tests that are not about the process. That is much quicker."""

import io
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

from mcp_augment.cli import main


def run_verb(scratch, *arguments, env=None, answer=None):
    """Like `Scratch.cli`. With an `answer`, stdin is a terminal on which that is typed."""
    out, err, stdin = io.StringIO(), io.StringIO(), io.StringIO(answer or "")
    words = list(map(str, arguments))
    end = words.index("--") if "--" in words and words[0] in ("rewind", "diff") else len(words)
    stdin.isatty = lambda: answer is not None
    with (
        mock.patch.dict(os.environ, scratch.env | (env or {}), clear=True),
        mock.patch.object(sys, "stdin", stdin),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        code = main([*words[:end], "--project", str(scratch.root), *words[end:]])
    return subprocess.CompletedProcess(arguments, code, out.getvalue(), err.getvalue())
