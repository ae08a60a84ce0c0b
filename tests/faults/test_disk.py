import shutil
import subprocess
import sys

import pytest

from tests.scratch import REPOSITORY

UNSHARE = ["unshare", "--map-root-user", "--mount"]


def test_a_disk_that_is_full_and_then_read_only_loses_nothing_and_lets_nothing_through(scratch):
    probe = [*UNSHARE, "mount", "-t", "tmpfs", "tmpfs", scratch.root]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True, check=False).returncode:
        pytest.skip("a small disk needs a mount namespace, which cannot be made here")
    argv = [*UNSHARE, sys.executable, "-m", "tests.faults.small_disk", scratch.root]
    done = subprocess.run(argv, cwd=REPOSITORY, env=scratch.env, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "survived\n"), done.stderr
