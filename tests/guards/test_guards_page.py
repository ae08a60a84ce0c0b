import re
import runpy

import pytest

from tests.scratch import REPOSITORY

PAGE = (REPOSITORY / "docs/guards.md").read_text("utf-8")


def test_the_page_is_current():
    generator = runpy.run_path(str(REPOSITORY / "docs/generate_guards.py"))
    assert generator["render"]() == PAGE, "run python docs/generate_guards.py"


@pytest.mark.parametrize("config", re.findall(r"(?s)```yaml\n(.*?)```", PAGE))
def test_its_config_examples_take_effect(scratch, config):
    command = "git add -A; npm version"
    assert scratch.verdict(command) == "allow"
    scratch.configure(config)
    assert scratch.verdict(command) != "allow"
