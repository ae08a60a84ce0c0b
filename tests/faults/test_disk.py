import shutil
import subprocess
import sys

import pytest

from tests.scratch import REPOSITORY

UNSHARE = ["unshare", "--map-root-user", "--mount"]


@pytest.mark.parametrize("module", ["small_disk", "filling_disk"])
def test_a_full_or_read_only_disk_loses_nothing_and_lets_nothing_through(scratch, module):
    probe = [*UNSHARE, "mount", "-t", "tmpfs", "tmpfs", scratch.root]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True, check=False).returncode:
        pytest.skip("a small disk needs a mount namespace, which cannot be made here")
    argv = [*UNSHARE, sys.executable, "-m", f"tests.faults.{module}", scratch.root]
    done = subprocess.run(argv, cwd=REPOSITORY, env=scratch.env, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "survived\n"), done.stderr
