import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scratch import Scratch


@pytest.fixture(autouse=True, scope="session")
def programs():
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    if missing := [name for name in ("rg", "jq", "ast-grep", "tmux", "less") if not shutil.which(name, path=path)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"not installed: {', '.join(missing)}")


@pytest.fixture
def scratch(tmp_path):
    """Afterwards, the tmux servers that the test started are ended through their own sockets."""
    scratch = Scratch(tmp_path)
    yield scratch
    for socket in scratch.base.glob("**/projects/*/tmux/socket"):
        argv = ["tmux", "-S", "socket", "kill-server"]
        subprocess.run(argv, cwd=socket.parent, env=scratch.env, capture_output=True, check=False)
