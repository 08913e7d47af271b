"""Test code with its language and its formatting taken away."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

# Names, operators and literals. A string starts with `"`; a name after `.` is not a variable.
Terms = tuple[str, ...]
Span = tuple[int, int]  # first and last line

Role = Literal[
    # Things that happen.
    "check",
    "action",  # `names` has the variable whose method it calls, then that method
    "row",  # one case of a table; `body` has a statement for each cell
    "instance",  # another spelling of a step, such as a loop's with one row filled in
    "store",  # to a field or an item of `names[0]`
    "mock",  # of `names`: a variable or a quoted module, then the path inside it
    "return",
    "break",
    "skip",
    "focus",  # makes the runner skip the file's other tests
    "mark",  # a label that a runner can select by
    "wrap",  # a decorator that the guard does not know
    "hook",  # changes how the runner collects, runs or reports
    "mask",  # sets the exit code
    # Things that give `names` a meaning.
    "assign",
    "declare",  # for the enclosing block only
    "import",  # `terms` is the module, then the symbol unless it is the whole module
    "parameter",
    # Things with a `body`.
    "branch",  # may run it or not, or may swallow its failure
    "loop",
    "callback",  # a branch that `return` leaves
    "block",  # always runs it
    "group",  # a block that `return` leaves; `names` are its locals
    "suite",
    "test",
    "helper",
]
ROW_PLACE = "<rows>"


@dataclass(frozen=True, slots=True)
class Statement:
    role: Role
    span: Span
    terms: Terms = ()
    names: tuple[str, ...] = ()
    body: tuple["Statement", ...] = ()
    rows: tuple["Statement", ...] = ()  # of the list that it binds or loops over


class Unreadable(Exception):
    """The file has a syntax error."""


class TooComplex(Exception):
    """Reading the file closely would take too long."""


def quoted(text: str) -> str:
    return f'"{text}'


def is_name(term: str) -> bool:
    return term[:1].isalpha() or term[:1] in ("_", "$")


def joined(parts: Iterable[Terms], separator: str = ",") -> Terms:
    return tuple(term for part in parts for term in (separator, *part))[1:]
