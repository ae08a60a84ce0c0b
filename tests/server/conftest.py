import pytest

from tests.scratch import Scratch
from tests.wire import ERAS, Wire


@pytest.fixture(scope="module", params=ERAS)
def served(request, tmp_path_factory):
    """One stdio server for a module's tests, in each protocol era, and its project."""
    scratch = Scratch(tmp_path_factory.mktemp("served"))
    with Wire(scratch, request.param) as wire:
        yield wire, scratch
