"""Imports point down."""

import ast
import sys
from pathlib import Path

import mcp_augment

PACKAGE = Path(mcp_augment.__file__).parent
LAYERS = [
    "__init__ model errors process storage paths text spelling masking diffs globs secret_values database",
    "config shell project git audit state caller calls secret_files secret_search redaction repository desktop",
    "guards hooks operations review clients undo backends sessions logs",
    "engine situation",
    "toolbox tools toolsets install loopback doctor",
    "cli server web native __main__",
]
LAYER_OF = {name: number for number, names in enumerate(LAYERS) for name in names.split()}


def imports():
    for path in PACKAGE.rglob("*.py"):
        owner = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((owner, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((owner, f"{node.module}.{alias.name}") for alias in node.names)


def test_imports_point_down_and_the_second_layer_keeps_apart():
    ours = {(owner, name.split(".")[1]) for owner, name in imports() if name.startswith("mcp_augment.")}
    pairs = [(owner, used) for owner, used in ours if used not in (owner, "__version__")]
    assert [(a, b) for a, b in pairs if LAYER_OF[a] < LAYER_OF[b] or LAYER_OF[a] == LAYER_OF[b] == 2] == []


def test_only_the_server_imports_mcp():
    assert {owner for owner, name in imports() if name.split(".")[0] == "mcp"} == {"server"}


def test_the_bottom_layer_needs_only_the_standard_library():
    used = {name.split(".")[0] for owner, name in imports() if LAYER_OF[owner] == 0}
    assert used - sys.stdlib_module_names == {"mcp_augment"}
