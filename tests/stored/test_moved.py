"""The record of a checkout's earlier paths, in format version 1."""

import shutil
from pathlib import Path

from mcp_augment.config.trust_record import former_roots


def test_the_earlier_paths_open_and_are_kept_through_another_move(scratch):
    scratch.configure("preset: strict")
    shutil.copy(Path(__file__).with_name("moved-v1") / "moved.json", scratch.project().own_state_folder)
    earlier = ["/home/ada/shop", "/home/ada/first name"]
    project = scratch.project()
    assert former_roots(project) == earlier
    renamed = scratch.root.rename(scratch.root.with_name("renamed"))
    assert former_roots(project._replace(root=str(renamed))) == [str(scratch.root), *earlier]
