"""The docs' examples load, their links lead somewhere, and what is generated is current."""

import json
import re
import tomllib

import jsonschema
import pytest
from ruamel.yaml import YAML

from docs.make.__main__ import generated
from tests.scratch import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.rglob("*.md"))]
SCHEMA = json.loads((DOCS / "config.schema.json").read_text("utf-8"))


def name_of(page):
    return str(page.relative_to(REPOSITORY))


def examples_in(page):
    return re.findall(r"(?ms)^```(yaml|json|toml)\n(.*?)^```", page.read_text("utf-8"))


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def links_in(page):
    """The file and the anchor of each link within the repository."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page))
    return [((page.parent / target if target else page).resolve(), anchor) for target, anchor in links]


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


EXAMPLES = [
    pytest.param(language, text, id=f"{name_of(page)}-{number}")
    for page in PAGES
    for number, (language, text) in enumerate(examples_in(page))
]


@pytest.mark.parametrize(("language", "text"), EXAMPLES)
def test_each_example_loads(scratch, language, text):
    if language == "yaml":
        scratch.configure(text)
        assert scratch.policy().notices == ()
        jsonschema.validate(YAML(typ="safe").load(text), SCHEMA)
    else:
        assert (json if language == "json" else tomllib).loads(text)


@pytest.mark.parametrize(
    ("page", "command"),
    [("guards", "git add -A"), ("config", "git add -A"), ("config", "npm version"), ("rules", "npm version")],
)
def test_a_pages_first_config_takes_effect(scratch, page, command):
    assert scratch.verdict(command) == "allow"
    scratch.configure(examples_in(DOCS / f"reference/{page}.md")[0][1])
    assert scratch.verdict(command) != "allow"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links_in(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert broken == []


def test_every_page_can_be_reached_from_the_index():
    reached = [(DOCS / "README.md").resolve()]
    for page in reached:
        reached += {path for path, _ in links_in(page) if path.suffix == ".md" and path.exists()} - set(reached)
    assert [name_of(page) for page in PAGES if page.is_relative_to(DOCS) and page.resolve() not in reached] == []


def test_what_is_generated_is_current():
    stale = [path.name for path, text in generated().items() if path.read_text("utf-8") != text]
    assert stale == [], "run python -m docs.make"


def test_every_tool_and_argument_is_documented(agent):
    rows = (DOCS / "reference/tools.md").read_text("utf-8").splitlines()
    for tool in agent.toolbox.tools.values():
        (row,) = [row for row in rows if row.startswith(f"| `{tool.name}` |")]
        assert re.findall(r"`(\w+)`", row.split("|")[2]) == list(tool.parameters)


def test_the_schema_rejects_what_the_loader_does(scratch):
    for config in ({"guards": {"git.histroy": "off"}}, {"undo": {"native": "most"}}, {"limits": [{"matcher": "Bash"}]}):
        scratch.configure(config, trust=False)
        assert scratch.policy().errors and not jsonschema.Draft7Validator(SCHEMA).is_valid(config)
