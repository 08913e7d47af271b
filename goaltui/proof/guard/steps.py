"""Tests as lists of steps, which are equal in two versions if they mean the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from goaltui.proof.guard.syntax import Role, Span, Terms

# Where a name comes from, if not from an imported module.
UNBOUND, DEFINED_HERE, PARAMETER = "<unbound>", "<here>", "<parameter>"


@dataclass(frozen=True, slots=True)
class Step:
    role: Role
    key: str
    span: Span
    frames: tuple[int, ...]  # the functions and loops around it
    context: str  # the conditions under which it runs
    leaves: int  # the frame that it ends, if it is a return, a break or a skip
    names: tuple[str, ...] = ()
    variables: frozenset[str] = frozenset()
    origin: str = UNBOUND  # of `names[0]`
    required: bool = False
    cells: tuple[Terms, ...] = ()  # of a row


@dataclass(eq=False, slots=True)
class Body:
    """A test or a helper, or the statements around some tests in a file or a suite."""

    kind: Literal["file", "suite", "test", "helper"]
    path: str
    name: str
    span: Span
    parent: "Body | None"
    steps: list[Step] = field(default_factory=list)
    uses: dict[str, str] = field(default_factory=dict)  # each outside name, and its origin

    @property
    def ancestors(self) -> list["Body"]:
        return [*self.parent.ancestors, self.parent] if self.parent else []

    @property
    def address(self) -> tuple[str, ...]:
        return (*(body.name for body in self.ancestors[1:]), self.name)


@dataclass(eq=False, slots=True)
class Value:
    terms: Terms
    uses: Mapping[str, str] = field(default_factory=dict)
    rows: tuple[Step, ...] = ()
    origin: str | None = None  # None for a variable
    is_module: bool = False
    was_read: bool = False
