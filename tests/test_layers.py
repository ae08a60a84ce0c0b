"""Every module lives in a room, and imports point down. docs/internals/architecture.md describes the rooms."""

import ast
import sys
from collections import Counter
from pathlib import Path

import mcp_augment

PACKAGE = Path(mcp_augment.__file__).parent
LAYERS = {
    "ground": "core system",
    "knowledge": "config clients shell programs other_tools secrets git audit",
    "judges": "guards hooks review undo sandbox coordination",
    "pipeline": "pipeline",
    "jobs": "tools install doctor replay",
    "doors": "native resident server cli web __main__",
}
LAYER_OF = {room: layer for layer, rooms in LAYERS.items() for room in rooms.split()}
HEIGHT = {room: list(LAYERS).index(layer) for room, layer in LAYER_OF.items()}


def nodes():
    for path in PACKAGE.rglob("*.py"):
        room = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        yield from ((room, node) for node in ast.walk(ast.parse(path.read_text())))


def imports():
    for room, node in nodes():
        if isinstance(node, ast.Import):
            yield from ((room, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((room, f"{node.module}.{alias.name}") for alias in node.names)


def imports_between_rooms():
    ours = {(room, name.split(".")[1]) for room, name in imports() if name.startswith("mcp_augment.")}
    return sorted((room, used) for room, used in ours if used not in (room, "__version__"))


def test_every_module_lives_in_a_room():
    assert {room for room, _ in nodes()} == {"__init__", *LAYER_OF}
    assert {path.name for path in PACKAGE.glob("*.py")} == {"__init__.py", "__main__.py"}


def test_imports_point_down():
    assert [(room, used) for room, used in imports_between_rooms() if HEIGHT[room] < HEIGHT[used]] == []


def test_the_judges_do_not_import_each_other():
    assert [pair for pair in imports_between_rooms() if {LAYER_OF[room] for room in pair} == {"judges"}] == []


def test_only_the_server_imports_mcp():
    assert {room for room, name in imports() if name.split(".")[0] == "mcp"} == {"server"}


def test_core_needs_only_the_standard_library():
    used = {name for room, name in imports() if room == "core" and not name.startswith("mcp_augment.core.")}
    assert {name.split(".")[0] for name in used} <= sys.stdlib_module_names


def test_a_class_name_has_one_meaning():
    names = Counter(node.name.lstrip("_") for _, node in nodes() if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
