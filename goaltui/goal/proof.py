"""What running the checks in a copy showed. Journals store these: add fields with defaults."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

# harmless:  the original test passes on the new code.
# behaviour: it passed at the start and fails on the new code. The judge may approve the change.
# to_be_met: it failed at the start and still fails. Only the user may allow the change.
# unproven:  running could not show which of these it is. Only the user may allow the change.
Outcome = Literal["harmless", "behaviour", "to_be_met", "unproven"]
NewTestResult = Literal["fails_before", "passes_both_ways", "unknown"]

OUTCOME_NAMES: dict[Outcome, str] = {
    "harmless": "harmless",
    "behaviour": "a change of behaviour",
    "to_be_met": "a change to a test that was failing",
    "unproven": "a change that could not be tested",
}
RESULT_NAMES: dict[NewTestResult, str] = {
    "fails_before": "fails before and passes after",
    "passes_both_ways": "passes on the old code too, so it proves nothing about the change",
    "unknown": "not shown to fail on the old code",
}


class ProvedChange(Struct, frozen=True):
    """One change to the existing tests, and what running its original showed."""

    key: str  # of the finding that describes the change
    outcome: Outcome = "unproven"
    why: str = ""  # one plain sentence
    output: str = ""  # the end of the check's output, if the original failed


class ProvedTest(Struct, frozen=True):
    """One new test, and how it did on the old code."""

    path: str
    name: str = ""  # empty if it stands for the whole file
    result: NewTestResult = "unknown"
    why: str = ""  # one plain sentence, where the result needs one

    @property
    def title(self) -> str:
        return ": ".join(filter(None, (self.path, self.name)))


@dataclass(frozen=True, slots=True)
class Proof:
    changes: tuple[ProvedChange, ...] = ()
    new_tests: tuple[ProvedTest, ...] = ()
    notes: tuple[str, ...] = ()  # what was not examined, or is unsure
    runs: int = 0  # how many times a check ran in a copy
    seconds: float = 0.0
    is_blind: bool = False  # the checks never load the changed code

    def change(self, key: str) -> ProvedChange:
        """Returns the result for a finding. A finding that was not examined is unproven."""
        unexamined = ProvedChange(key, "unproven", "It was not examined by running.")
        return next((change for change in self.changes if change.key == key), unexamined)


class FailedTest(Struct, frozen=True):
    name: str
    output: str = ""


class Tally(Struct, frozen=True):
    """A check's tests, as its runner reported them, compared with the goal's start.

    Each list holds the first names, and may end with a line that counts the rest.
    """

    passed: int = 0
    failed: int = 0
    skipped: int = 0
    broken: tuple[FailedTest, ...] = ()  # these withhold ✓
    old_failures: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
