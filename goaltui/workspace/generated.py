"""Telling what tools leave behind from what people write."""

from collections.abc import Collection
from pathlib import Path

from goaltui.util.secrets import credential_paths
from goaltui.workspace.repository import resolved

_FOLDERS = frozenset(
    """
    __pycache__ __pypackages__ .eggs .hypothesis .import_linter_cache .ipynb_checkpoints
    .mypy_cache .nox .pyre .pytest_cache .pytype .ruff_cache .tox .venv htmlcov
    node_modules bower_components .angular .next .npm .nuxt .nyc_output .parcel-cache
    .pnpm-store .svelte-kit .turbo .vite
    .cache .dart_tool .direnv .gradle .stack-work .terraform .zig-cache .hg .jj .svn
    """.split()  # noqa: SIM905
)
_FILES = frozenset({".coverage", ".DS_Store", ".eslintcache", "Thumbs.db"})
_FILE_ENDINGS = (".pyc", ".pyo", ".swp", ".tsbuildinfo")
_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt")
_OUTPUT_FOLDERS = frozenset({"_build", "build", "coverage", "dist", "obj", "out", "target"})
_TARGET_MAKERS = ("Cargo.toml", "pom.xml", "build.sbt")
_MANIFESTS = (
    *_TARGET_MAKERS,
    *("package.json", "pyproject.toml", "setup.py", "go.mod", "mix.exs"),
    *("Makefile", "CMakeLists.txt", "build.gradle", "build.gradle.kts"),
)


class Private:
    """What is never part of the work: git's own, goaltui's own, and the user's credentials."""

    def __init__(self, root: Path) -> None:
        root = resolved(root)
        inside = (path for path in credential_paths() if path.is_relative_to(root))
        self._paths = {str(path.relative_to(root)) for path in inside}

    def holds(self, folder: str, name: str) -> bool:
        return name == ".pantheon" or name.lower() == ".git" or folder + name in self._paths


def is_generated_file(name: str) -> bool:
    return name in _FILES or name.endswith(_FILE_ENDINGS)


def is_generated_folder(name: str, siblings: Collection[str], *, ignored: bool) -> bool:
    """A name such as `build` can hold source too, so it counts only if it is also ignored."""
    if name in _FOLDERS or name.endswith(".egg-info"):
        return True
    if name == "target" and any(maker in siblings for maker in _TARGET_MAKERS):
        return True
    return ignored and name in _OUTPUT_FOLDERS and any(file in siblings for file in _MANIFESTS)


def marker_among(names: Collection[str]) -> str | None:
    """The entry that shows a folder of any name to be a virtual environment or a cache."""
    return next((marker for marker in _MARKERS if marker in names), None)
