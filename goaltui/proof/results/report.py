"""Each test's result in one run of a check. A goal stores these: add fields with defaults."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from msgspec import Struct

Status = Literal["passed", "failed", "skipped"]
Row = tuple[str, str, Status, str]  # the file, the name, the status and the output


class TestId(NamedTuple):
    """Names one test, or one row of a table, in the same way in every run and every checkout."""

    # Relative to the workspace. Where the runner does not say: the package's folder, or "".
    file: str
    # The runner's own name, with no line number. It is "" for a file or a package that did not
    # load or compile, was skipped whole, or failed outside its tests. Such a failure must have no
    # name, or it would look like a lost test once it is fixed.
    name: str

    def __str__(self) -> str:
        return ": ".join(filter(None, self))


class Report(Struct, frozen=True):
    """A runner that finished gives one, even if it found no test. Anything less is no report."""

    tests: Mapping[TestId, Status]
    outputs: Mapping[TestId, str]  # the end of what each failed test said
