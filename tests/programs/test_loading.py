"""Mistakes in an entry are reported when it is loaded."""

import ast
import inspect
import re
import subprocess
import sys
from itertools import pairwise

import pytest

from mcp_augment.core import ConfigError
from mcp_augment.programs import entries
from mcp_augment.programs.loading import catalogue, load_catalogue
from tests.scratch import REPOSITORY

PAGE = (REPOSITORY / "docs/reference/programs.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[a]\nalias = 'b'", "a: unknown key 'alias'; did you mean 'aliases'?"),
        ("[a]\naliases = ['b']", "a.aliases: expected a string"),
        ("[a]\nruns.skip = true", "a.runs.skip: expected a whole number"),
        ("[a]\nruns = true", "a.runs: expected a table"),
        ("[a]\ndownloads = 'get'", "a.downloads: expected true, or a list of strings"),
        ("[a]\nstops = [1]", "a.stops: expected a list of strings"),
        ("[a]\nfiles.operands = 'delte'", "a.files.operands: unknown value 'delte'; did you mean 'delete'?"),
        ("[a]\nsubcommands.b.run = {}", "a.subcommands.\"b\": unknown key 'run'; did you mean 'runs'?"),
        ("[a]\nsubcommands.b.takes_sql = true", "a.subcommands.\"b\": unknown key 'takes_sql'"),
        ("[a.subcommands]\nb = {}\n'c, b' = {}", "a.subcommands: 'b' is defined twice"),
        ("[[a.guard]]\nname = 'infra.cloud'", "a.guard: the key 'reason' is missing"),
        (
            "[[a.guard]]\nname = 'cloud'\nreason = ''",
            "a.guard.name: unknown value 'cloud'; did you mean 'infra.cloud'?",
        ),
        ("[a.guard]\nname = 'infra.cloud'", "a.guard: expected a list of tables"),
        ("[a]\naliases = 'first'", "a: 'first' is already defined, in earlier.toml: first"),
        ("[a]\nshort_for = 'frist run'", "a.short_for: unknown program 'frist'; did you mean 'first'?"),
        ("[a]\nglobal_options = '-p/--profile'", "a.global_options: '-p/--profile' is not an option"),
        ("[a]\nvalue_options = '-p, --profile'", "a.value_options: '-p,' is not an option"),
        ("[a]\nfiles.writes = 'o'", "a.files.writes: 'o' is not an option"),
        ("a = 1", "a: expected a table"),
        ("[a", "Expected ']'"),
    ],
)
def test_a_mistake_is_named_with_its_file_program_and_key(tmp_path, text, message):
    (tmp_path / "earlier.toml").write_text("[first]")
    (tmp_path / "new.toml").write_text(text)
    with pytest.raises(ConfigError, match=re.escape(f"new.toml: {message}")):
        load_catalogue(str(tmp_path))


def test_judging_a_file_tool_reads_no_entries(scratch):
    program = """
import sys
from mcp_augment.__main__ import main
from mcp_augment.programs.loading import catalogue
sys.argv[1:] = ["check", "--write", "notes.txt"]
try:
    main()
finally:
    print("loaded", catalogue.cache_info().currsize)
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=scratch.root, env=scratch.env, capture_output=True, text=True, check=False
    )
    assert (done.stdout.split()[0], done.stdout.splitlines()[-1]) == ("ALLOW", "loaded 0")


def test_every_key_has_a_docstring():
    records = [node for node in ast.parse(inspect.getsource(entries)).body if isinstance(node, ast.ClassDef)]
    pairs = [pair for record in records for pair in pairwise((*record.body, None))]
    keys = {key: following for key, following in pairs if isinstance(key, ast.AnnAssign)}
    assert keys and [key.target.id for key, following in keys.items() if not isinstance(following, ast.Expr)] == []


def test_the_worked_example_on_the_page_does_what_it_says(tmp_path, shared_repo, monkeypatch):
    (tmp_path / "example.toml").write_text(re.search(r"(?s)```toml\n(.*?)```", PAGE)[1])
    ((name, entry),) = load_catalogue(str(tmp_path)).entries.items()
    assert {shared_repo.verdict(command) for command in entry.stops} == {"allow"}
    monkeypatch.setitem(catalogue().entries, name, entry)
    assert "allow" not in {shared_repo.verdict(command) for command in entry.stops}
    assert {shared_repo.verdict(command) for command in entry.passes} == {"allow"}
