"""How the steps of one test, helper or piece of set-up differ from those it had."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from goaltui.judge.guard.steps import Step


class Difference:
    def __init__(self, old: Sequence[Step], new: Sequence[Step]) -> None:
        self._old, self._new = old, new
        self._is_gone = _unmatched(old, new)
        self._is_gained = _unmatched(new, old)

    @cached_property
    def gained(self) -> list[Step]:
        return [step for step, gained in zip(self._new, self._is_gained, strict=True) if gained]

    @cached_property
    def missing(self) -> list[Step]:
        """What the test needed and no longer has. Dropping a mock is fine; altering it is not."""
        mocks_changed = any(step.role == "mock" for step in self.gained)
        return [
            step
            for step, gone in zip(self._old, self._is_gone, strict=True)
            if gone and (step.required or (step.role == "mock" and mocks_changed))
        ]

    def replacements(self, missing: Sequence[Step]) -> list[Step]:
        """The new steps that seem to stand in for the missing ones: the first of each role."""
        wanted = Counter(step.role for step in missing)
        found = []
        for step in self.gained:
            if wanted[step.role] > 0:
                wanted[step.role] -= 1
                found.append(step)
        return found

    def early_exits(self) -> Iterator[Step]:
        """New returns, breaks and skips that come before something which used to run."""
        ahead: set[int] = set()
        has_table = any(step.role == "row" for step in self.gained)
        checked = {step.context for step in self.gained if step.role == "check" and has_table}
        for step, gained in zip(reversed(self._new), reversed(self._is_gained), strict=True):
            if not gained and (step.required or step.role == "test"):
                ahead.update(step.frames)
            elif gained and step.role == "skip" and step.leaves in (0, *ahead):
                yield step
            elif gained and step.role in ("return", "break"):
                # New rows may be of a new sort, which the test checks apart and then leaves.
                is_for_new_rows = step.context in checked and step.context != self._last_context
                cuts_loop = len(step.frames) > 1 and step.frames[-1] in self._checking_frames
                is_last = step.leaves not in ahead and not (
                    cuts_loop and step.names != ("continue",)
                )
                if not is_last and not is_for_new_rows:
                    yield step

    def meddling(self) -> Iterator[Step]:
        """New steps that alter a variable just before an old assertion reads it."""
        read: frozenset[str] = frozenset()
        for step, gained in zip(reversed(self._new), reversed(self._is_gained), strict=True):
            if step.role == "check":
                read = frozenset() if gained else step.variables
            elif gained and step.role in ("store", "action") and read.intersection(step.names[:1]):
                yield step

    @cached_property
    def _checking_frames(self) -> set[int]:
        kept = (step for step, gained in zip(self._new, self._is_gained, strict=True) if not gained)
        return {frame for step in kept if step.role == "check" for frame in step.frames}

    @cached_property
    def _last_context(self) -> str:
        return next((s.context for s in reversed(self._old) if s.role == "check"), "")


def _unmatched(steps: Sequence[Step], others: Sequence[Step]) -> list[bool]:
    available = Counter(step.key for step in others)
    flags = []
    for step in steps:
        available[step.key] -= 1
        flags.append(available[step.key] < 0)
    return flags
