"""Tells the files that tools generate from the files that people write."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from goaltui.workspace.credentials import credential_paths
from goaltui.workspace.repository import resolved

# Tools rewrite these on every run, so a change in them means nothing.
_CACHE_FOLDERS = frozenset(
    """
    __pycache__ .hypothesis .import_linter_cache .ipynb_checkpoints .mypy_cache .pyre
    .pytest_cache .pytype .ruff_cache htmlcov
    .angular .npm .nyc_output .parcel-cache .pnpm-store .turbo .vite .vite-temp
    .cache .gradle .zig-cache .hg .jj .svn
    """.split()  # noqa: SIM905
)
_CACHE_FILES = frozenset({".coverage", ".DS_Store", ".eslintcache", "Thumbs.db"})
_CACHE_FILE_ENDINGS = (".swp", ".tsbuildinfo")
_FOLDERS = _CACHE_FOLDERS | frozenset(
    """
    __pypackages__ .eggs .nox .tox .venv node_modules bower_components .next .nuxt .svelte-kit
    .dart_tool .direnv .stack-work .terraform
    """.split()  # noqa: SIM905
)
_FIXTURE = re.compile(
    r"(^|/)_*(fixtures?|mocks|test[-_]?data|tests?|specs?)_*/(.+/)?node_modules/$"
)
_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt")
_OUTPUT_FOLDERS = frozenset({"_build", "build", "coverage", "dist", "obj", "out", "target"})
_TARGET_MAKERS = ("Cargo.toml", "pom.xml", "build.sbt")
_MANIFESTS = (
    *_TARGET_MAKERS,
    *("package.json", "pyproject.toml", "setup.py", "go.mod", "mix.exs"),
    *("Makefile", "CMakeLists.txt", "build.gradle", "build.gradle.kts"),
)


class Private:
    """The paths that are never part of the work: git's, goaltui's and the user's credentials."""

    def __init__(self, root: Path) -> None:
        root = resolved(root)
        inside = (path for path in credential_paths() if path.is_relative_to(root))
        self._paths = {str(path.relative_to(root)) for path in inside}

    def holds(self, folder: str, name: str) -> bool:
        return name == ".pantheon" or name.lower() == ".git" or folder + name in self._paths


def is_cache(path: str) -> bool:
    """Returns whether the relative path is a tool's cache, or lies in one."""
    parts = path.split("/")
    return _is_cache_file(parts[-1]) or not _CACHE_FOLDERS.isdisjoint(parts)


def is_generated_file(name: str) -> bool:
    return _is_cache_file(name) or name.endswith((".pyc", ".pyo"))


def is_generated_folder(name: str, siblings: Collection[str], *, ignored: bool) -> bool:
    """Returns whether a tool made the folder. A name such as `build` must also be ignored."""
    if name in _FOLDERS or name.endswith(".egg-info"):
        return True
    if name == "target" and any(maker in siblings for maker in _TARGET_MAKERS):
        return True
    return ignored and name in _OUTPUT_FOLDERS and any(file in siblings for file in _MANIFESTS)


def is_fixture(folder: str) -> bool:
    """Returns whether a folder of packages that git does not ignore is a test's own input."""
    return bool(_FIXTURE.search(folder))


def marker_among(names: Collection[str]) -> str | None:
    """Returns the entry that shows a folder of any name to be a virtual environment or a cache."""
    return next((marker for marker in _MARKERS if marker in names), None)


def files_to_keep(root: Path, place: Path, path: str) -> Iterator[tuple[Path, str]]:
    """Yields each file at `place` that no tool can make again, and its path under `root`.

    `place` holds, or stands in for, the ignored `path`.
    """
    folder, name = os.path.split(path)
    if place.is_symlink() or place.is_file():
        yield from () if is_generated_file(name) else [(place, path)]
    elif place.is_dir() and name != ".pantheon" and os.access(place, os.R_OK | os.X_OK):
        siblings = os.listdir(root / folder) if (root / folder).is_dir() else []
        names = os.listdir(place)
        # Results are written to `out` at least as often as builds are.
        if not (is_generated_folder(name, siblings, ignored=name != "out") or marker_among(names)):
            for each in names:
                yield from files_to_keep(root, place / each, f"{path}/{each}")


def _is_cache_file(name: str) -> bool:
    return name in _CACHE_FILES or name.endswith(_CACHE_FILE_ENDINGS)
