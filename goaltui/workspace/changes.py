"""What a snapshot comparison hands to the test guard."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


class Tree(Protocol):
    """The workspace's files at one moment. Paths are relative, with forward slashes."""

    def paths(self) -> Sequence[str]: ...

    def read(self, path: str) -> str | None:
        """The text with line feeds; None if the file is absent, binary or very large."""


@dataclass(frozen=True, slots=True)
class Comparison:
    before: Tree
    after: Tree
    changed: tuple[str, ...]  # added, modified or deleted; a rename is a deletion and an addition
    hidden: tuple[str, ...] = ()  # on disk, and ignored only by rules added since `before`
