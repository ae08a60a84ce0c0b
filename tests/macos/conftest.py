import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.conftest import outside_temp
from tests.scratch import Scratch


@contextmanager
def mounted(kind):
    """A folder on a disk of this kind: the machine's own on a Mac, and on Linux one that is mounted for the tests."""
    with outside_temp() as base:
        store, folder = Path(base, "store"), Path(base, "disk")
        store.mkdir(), folder.mkdir()
        if kind == "apfs" and Path(base, "DISK").exists():
            yield folder
            return
        if sys.platform != "linux" or os.geteuid():
            pytest.skip(f"a disk like {kind} needs Linux and root")
        argv = [sys.executable, Path(__file__).with_name("folding_disk.py"), kind, store, folder]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"LANG": "C.UTF-8"}) as server:
            if not server.stdout.readline():
                pytest.skip("FUSE cannot be mounted here")
            yield folder


@pytest.fixture(scope="module")
def apfs():
    with mounted("apfs") as folder:
        yield folder


@pytest.fixture
def mac(apfs):
    """An empty project, with its home folder, on a disk that ignores case and the form of accents."""
    return Scratch(tempfile.mkdtemp(dir=apfs))


@pytest.fixture(params=["apfs", "case-sensitive apfs", "hfs+"])
def any_mac(request):
    """The same on each kind of disk. All ignore the form of accents, and HFS+ stores them decomposed."""
    with mounted(request.param) as folder:
        yield Scratch(folder)
