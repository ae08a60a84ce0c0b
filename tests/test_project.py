import pytest

from mcp_augment.errors import UsageError
from mcp_augment.project import find_project


@pytest.mark.parametrize("marker", [".git/HEAD", ".mcp-augment/config.yaml", ".kilo/hooks/config.yaml"])
def test_the_root_is_the_nearest_parent_with_a_config_or_git(scratch, marker):
    scratch.write(marker)
    deep = scratch.write("a/b/file").parent
    assert find_project(None, scratch.env, str(deep)).root == str(scratch.root)


def test_the_flag_beats_the_variable_which_beats_the_folder(scratch):
    env = scratch.env | {"PROJECT_DIR": str(scratch.temp)}
    assert find_project(None, env, str(scratch.root)).root == str(scratch.temp)
    assert find_project("..", env, str(scratch.root)).root == str(scratch.root.parent)
    with pytest.raises(UsageError, match="--project names"):
        find_project("missing", env, str(scratch.root))


def test_home_and_the_root_are_never_inferred(scratch):
    (scratch.home / ".git").mkdir()
    (scratch.home / "notes").mkdir()
    assert find_project(None, scratch.env, str(scratch.home / "notes")).root == str(scratch.home / "notes")
    for folder in (str(scratch.home), "/"):
        with pytest.raises(UsageError, match="--project"):
            find_project(None, scratch.env, folder)
    assert find_project("~", scratch.env, "/").root == str(scratch.home)
