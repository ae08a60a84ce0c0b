"""The names of what an install or a build makes again. Undo does not keep it, and deleting it loses nothing."""

import os

# Unless git tracks it.
_REBUILT_NAMES = frozenset(
    """node_modules bower_components __pycache__ CMakeFiles .venv .tox .nox .eggs .hypothesis .nyc_output .next .nuxt
    .svelte-kit .turbo .vite .angular .gradle .dart_tool .parcel-cache .eslintcache .DS_Store .pnpm-store""".split()
)
_REBUILT_ENDINGS = (".pyc", ".pyo", ".egg-info", ".tsbuildinfo")
# Only if git ignores it, since people give these names to their own work too.
_OUTPUT_NAMES = frozenset(
    """build _build .build dist target out obj coverage .coverage htmlcov venv .cache vendor deps Pods
    DerivedData""".split()
)
_OUTPUT_ENDINGS = (".o", ".a", ".so", ".class")
# A folder that holds one of these is a cache or a virtual environment, whatever it is called.
_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta")
_MAKE_A_TARGET_FOLDER = ("Cargo.toml", "pom.xml", "build.sbt")


def is_rebuilt_name(last: str) -> bool:
    return last in _REBUILT_NAMES or last.endswith(_REBUILT_ENDINGS) or (last[:1] == "." and last.endswith("_cache"))


def is_output_name(last: str) -> bool:
    return last in _OUTPUT_NAMES or last.endswith(_OUTPUT_ENDINGS)


def is_marked_as_rebuilt(folder: str) -> bool:
    parent, last = os.path.split(folder)
    marks = [f"{folder}/{mark}" for mark in _MARKS]
    marks += [f"{parent}/{name}" for name in _MAKE_A_TARGET_FOLDER if last == "target"]
    return any(os.access(mark, os.F_OK) for mark in marks)
