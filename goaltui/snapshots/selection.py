"""Decides which files a snapshot stores. It keeps only a fingerprint of the others."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from goaltui.snapshots.contents import LARGEST_FILE
from goaltui.workspace import generated
from goaltui.workspace.files import folders_of
from goaltui.workspace.ignore import Rules

MOST_FILES = 200_000
MOST_BYTES = 2 * 2**30
# A newly ignored folder may be a download, which must not push the workspace over the limits.
MOST_HIDDEN_FILES = 2_000
MOST_HIDDEN_BYTES = 100 * 2**20
SMALL_FILE = 2**20

_TEST = re.compile("test|spec", re.IGNORECASE)
_SOURCE = re.compile(
    r"(^|/)\.?[^./]+$|\.(c|cc|cfg|clj|cpp|cs|css|dart|erl|exs?|go|gradle|h|hpp|hs|html|ini|java"
    r"|[cm]?[jt]sx?|json|kts?|lua|m|md|mk|ml|mod|php|pl|pyi?|r|rb|rs|scala|sh|sql|svelte|swift"
    r"|toml|vue|xml|ya?ml|zig)$",
    re.IGNORECASE,
)


class Baseline:
    """The goal's first snapshot. What it holds is stored in every later snapshot too."""

    def __init__(
        self, files: Collection[str], rules: Rules, load_left_out: Callable[[], Collection[str]]
    ) -> None:
        self.files = frozenset(files)
        self.folders = folders_holding(files)
        self.rules = rules
        self._load_left_out = load_left_out

    @cached_property
    def left_out(self) -> Collection[str]:
        return self._load_left_out()


class Status(NamedTuple):
    """What the rules say about a file or a folder. A folder passes it on to its content."""

    ignored: bool = False
    ignored_at_first: bool = False  # by the baseline's rules
    generated: bool = False

    @property
    def is_excluded(self) -> bool:
        return self.generated or (self.ignored and self.ignored_at_first)


_GENERATED = Status(generated=True)


class Total(Struct):
    files: int = 0
    size: int = 0

    def add(self, size: int, files: int = 1) -> None:
        self.files += files
        self.size += size

    @property
    def is_within_limits(self) -> bool:
        return self.files <= MOST_FILES and self.size <= MOST_BYTES


class Selection:
    """Classifies the entries of one scan. `rules` grows as the scan finds ignore files.

    A file that only a new ignore rule covers is called hidden. It is stored, so that the rule
    cannot keep work out of the diff. With `essentials_only`, which is for a workspace over the
    limits, only tests and small source files are stored.
    """

    def __init__(
        self,
        rules: Rules,
        baseline: Baseline | None,
        tracked: frozenset[str],
        *,
        essentials_only: bool,
    ) -> None:
        self._rules = rules
        self._baseline = baseline
        self._first_files = baseline.files if baseline else frozenset()
        self._first_folders = baseline.folders if baseline else frozenset()
        self._tracked = tracked
        self._tracked_folders = folders_holding(tracked)
        self._essentials_only = essentials_only
        self._essentials = Total()
        self.hidden = Total()

    def holds_stored_files(self, folder: str, status: Status) -> bool:
        return (
            not status.is_excluded
            or folder in self._first_folders
            or folder in self._tracked_folders
        )

    def subfolder(self, folder: str, status: Status, name: str, names: Collection[str]) -> Status:
        """Returns the status of the subfolder `name`, which is one of the folder's `names`."""
        if status.is_excluded:
            return status
        ignored = status.ignored or self._rules.ignores_name(folder, f"{name}/")
        is_output = ignored and f"{folder}{name}/" not in self._first_folders
        is_generated = generated.is_generated_folder(name, names, ignored=is_output)
        if is_generated and (ignored or not generated.is_fixture(f"{folder}{name}/")):
            return _GENERATED
        return Status(ignored, self._was_ignored(folder, status, f"{name}/", ignored))

    def after_listing(self, folder: str, status: Status, names: Collection[str]) -> Status:
        """Returns the folder's status, now that it is known what the folder holds."""
        if not folder or status.is_excluded:
            return status
        marker = generated.marker_among(names)
        # Adding a file such as pyvenv.cfg to a source folder later must not exclude that folder.
        if marker and (folder not in self._first_folders or self._was_there(folder + marker)):
            return _GENERATED
        parent = folder[: folder.rfind("/", 0, -1) + 1]
        is_known = folder in self._first_folders or folder in self._tracked_folders
        if status.ignored and not is_known and not self._is_under_hidden_limit(parent):
            return _GENERATED
        return status

    def stores(self, folder: str, status: Status, name: str, size: int) -> bool:
        path = folder + name
        if size > LARGEST_FILE:
            return False
        if path in self._first_files:
            return True
        if path not in self._tracked:
            if status.is_excluded or generated.is_generated_file(name):
                return False
            if status.ignored or self._rules.ignores_name(folder, name):
                was_ignored = self._was_ignored(folder, status, name, ignored=True)
                if was_ignored or not self._is_under_hidden_limit(folder):
                    return False
                self.hidden.add(size)
        if self._was_ignored(folder, status, name, ignored=False) and self._was_there(path):
            return False  # it may hold the user's secrets, whatever the rules have become
        return not self._essentials_only or self._is_essential(path, size)

    def _was_ignored(self, folder: str, status: Status, entry: str, ignored: bool) -> bool:
        if self._baseline is None:
            return ignored
        return status.ignored_at_first or self._baseline.rules.ignores_name(folder, entry)

    def _was_there(self, path: str) -> bool:
        return path in self._first_files or bool(self._baseline and path in self._baseline.left_out)

    def _is_under_hidden_limit(self, folder: str) -> bool:
        if not folder or folder in self._first_folders:
            return True  # source folders are exempt, so that reaching the limit hides no source
        return self.hidden.files < MOST_HIDDEN_FILES and self.hidden.size < MOST_HIDDEN_BYTES

    def _is_essential(self, path: str, size: int) -> bool:
        is_test = _TEST.search(path) is not None
        is_small, is_source = size <= SMALL_FILE, _SOURCE.search(path) is not None
        if is_test + is_small + is_source < 2 or self._was_there(path):
            return False
        share = 1 if is_test else 0.5  # half of the limit is kept for tests that are found later
        used = self._essentials
        if used.files >= share * MOST_FILES or used.size + size > share * MOST_BYTES:
            return False
        used.add(size)
        return True


def folders_holding(files: Iterable[str]) -> frozenset[str]:
    nearest = {path[: path.rfind("/") + 1] for path in files}
    return frozenset(folder for path in nearest for folder in folders_of(path))
