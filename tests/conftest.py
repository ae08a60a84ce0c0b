import tempfile
from pathlib import Path

import pytest

from mcp_augment.system import resident_control
from tests.agent import Agent
from tests.scratch import REPOSITORY, Scratch

# These start hundreds of processes between them, and would take most of a plain run's time.
SLOW_FILES = {
    "audit": "log_and_report",
    "cli": "service_install",
    "coordination": "controls",
    "doctor": "command proofs",
    "macos": "undo",
    "native": "adapters contracts failing_closed sessions unsound_launcher",
    "other_tools": "in_each_client",
    "real_clients": "after_init",
    "resident": "faults isolation lifetime plugin",
    "review": "elicitation",
    "secrets": "through_doors",
    "server": "stdio",
    "stored": "upgrade",
    "undo": "native store",
    "web": "page timeline",
}


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="run the slow files too, as CI does")


def pytest_runtest_setup(item):
    is_slow = item.path.stem.removeprefix("test_") in SLOW_FILES.get(item.path.parent.name, "").split()
    is_named = item.config.args_source == pytest.Config.ArgsSource.ARGS
    if is_slow and not is_named and not item.config.getoption("--slow"):
        pytest.skip("it is slow; pass --slow, or name its file or folder")


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)


@pytest.fixture
def with_resident(scratch):
    """The scratch project's hooks use a resident process, as they do by default. It is stopped afterwards."""
    del scratch.env["MCP_AUGMENT_RESIDENT"]
    yield
    resident_control.stop_all(scratch.env)


@pytest.fixture
def agent(scratch):
    return Agent(scratch)


def outside_temp():
    """A scratch folder that is in no temp folder, where the guards would allow any delete."""
    parent = REPOSITORY / ".pytest_cache"
    if any(
        parent.resolve().is_relative_to(Path(folder).resolve())
        for folder in ("/tmp", "/var/tmp", tempfile.gettempdir())
    ):
        parent = Path.home() / ".cache"
    parent.mkdir(exist_ok=True)
    return tempfile.TemporaryDirectory(dir=parent, prefix="mcp-augment-test-")


@pytest.fixture
def repo():
    """A git project with unsaved work, for a test that changes it."""
    with outside_temp() as base:
        yield Scratch(base).with_unsaved_work()


@pytest.fixture(scope="session")
def shared_repo():
    """The same, for tests that only judge."""
    with outside_temp() as base:
        yield Scratch(base).with_unsaved_work()
