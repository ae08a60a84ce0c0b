import pytest

from tests.stored.restore import restore


@pytest.fixture
def stored(tmp_path):
    """A machine with state of every kind, and no pause."""
    machine = restore(tmp_path)
    machine.ok("sessions resume")
    return machine
