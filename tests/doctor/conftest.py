import pytest

from tests.doctor.wired_project import WiredProject


@pytest.fixture
def wire(tmp_path):
    """A project in a folder with an awkward name, straight after `init` for these clients."""
    return lambda *names, options=(): WiredProject(tmp_path / "it's $a 100%").init(names, options)
