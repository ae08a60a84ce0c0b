import itertools
import os

import pytest

from mcp_augment.core import UsageError, real
from mcp_augment.system.project_root import find_project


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


def test_the_quick_way_to_a_real_path_agrees_with_the_slow_one(scratch):
    scratch.write("folder/file")
    for name, target in {"link": "folder", "broken": "gone/on", "loop": "loop", "folder/up": "..", "top": "/"}.items():
        (scratch / name).symlink_to(target)
    names = ["folder", "file", "link", "broken", "loop", "up", "top", "missing", "..", ".", ""]
    for parts in itertools.product(names, repeat=3):
        path = "/".join((str(scratch.root), *parts))
        assert real(path) == os.path.realpath(path) or "loop" in parts
