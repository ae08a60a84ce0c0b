"""The docs' examples load, and their links lead somewhere."""

import json
import re
import runpy
import tomllib

import jsonschema
import pytest
from ruamel.yaml import YAML

from tests.agent import Agent
from tests.scratch import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
SCHEMA = json.loads((REPOSITORY / "docs/config.schema.json").read_text())
EXAMPLES = [
    pytest.param(language, text, id=f"{page.name}-{number}")
    for page in PAGES
    for number, (language, text) in enumerate(re.findall(r"(?ms)^```(yaml|json|toml)\n(.*?)^```", page.read_text()))
]


@pytest.mark.parametrize(("language", "text"), EXAMPLES)
def test_each_example_loads(scratch, language, text):
    if language == "yaml":
        scratch.configure(text)
        assert scratch.policy().notices == ()
        jsonschema.validate(YAML(typ="safe").load(text), SCHEMA)
    else:
        assert (json if language == "json" else tomllib).loads(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        headings = re.findall(r"(?m)^#+ (.*)", linked.read_text()) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_shows_the_real_refusal(scratch):
    assert Agent(scratch).call("safe_write", file_path=".env", content="").text in PAGES[0].read_text()


def test_every_tool_and_argument_is_documented(agent):
    rows = (REPOSITORY / "docs/reference/tools.md").read_text().splitlines()
    for tool in agent.toolbox.tools.values():
        (row,) = [row for row in rows if row.startswith(f"| `{tool.name}` |")]
        assert re.findall(r"`(\w+)`", row.split("|")[2]) == list(tool.parameters)


def test_the_schema_is_current_and_rejects_what_the_loader_does(scratch):
    assert runpy.run_path(str(REPOSITORY / "docs/generate_schema.py"))["build"]() == SCHEMA, (
        "run docs/generate_schema.py"
    )
    for config in ({"guards": {"git.histroy": "off"}}, {"undo": {"native": "most"}}, {"limits": [{"matcher": "Bash"}]}):
        scratch.configure(config, trust=False)
        assert scratch.policy().errors and not jsonschema.Draft7Validator(SCHEMA).is_valid(config)
