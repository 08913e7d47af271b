"""How the steps of one test, helper or piece of set-up differ from those it had."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from goaltui.proof.guard.steps import Step


class Difference:
    def __init__(self, old: Sequence[Step], new: Sequence[Step]) -> None:
        self._old, self._new = [step for step in old if step.role != "instance"], new
        self._is_gone = _unmatched(self._old, new)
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
            if not gained and (step.required or step.role in ("test", "instance")):
                ahead.update(step.frames)
            elif gained and step.role == "skip" and (not step.leaves or step.leaves in ahead):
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
        """New steps that alter a variable which an old step then reads."""
        read_later: set[str] = set()
        read_next: set[str] = set()  # with no new assertion between, which a call could be for
        for step, gained in zip(reversed(self._new), reversed(self._is_gained), strict=True):
            if not gained:
                read_later |= step.variables
                read_next |= step.variables
            elif step.role == "check":
                read_next = set()
            elif step.role in ("store", "action") and step.names:
                is_read = step.names[0] in (read_later if step.role == "store" else read_next)
                if is_read and step.origin.startswith("<"):
                    yield step

    def reordered(self) -> Iterator[Step]:
        """Assertions that changed sides with a step that acts on a variable which they read."""
        old = [step for step, gone in zip(self._old, self._is_gone, strict=True) if not gone]
        new = [step for step, gained in zip(self._new, self._is_gained, strict=True) if not gained]
        if any(step.role in ("check", "action", "store") for step in self.gained):
            return  # a repeated step cannot be told from the one that it repeats
        if [step.key for step in old] == [step.key for step in new]:
            return
        known = defaultdict(set)
        for step, history in _histories(old):
            known[step.key].add(history)
        for step, history in _histories(new):
            if step.key in known and history not in known[step.key]:
                yield step

    @cached_property
    def _checking_frames(self) -> set[int]:
        kept = (step for step, gained in zip(self._new, self._is_gained, strict=True) if not gained)
        return {frame for step in kept if step.role == "check" for frame in step.frames}

    @cached_property
    def _last_context(self) -> str:
        return next((s.context for s in reversed(self._old) if s.role == "check"), "")


def _histories(steps: Sequence[Step]) -> Iterator[tuple[Step, int]]:
    """Each assertion, with how many steps acted on its variables before it."""
    acted_on = Counter[str]()
    for step in steps:
        if step.role in ("action", "store") and step.names and step.origin.startswith("<"):
            acted_on[step.names[0]] += 1
        elif step.role == "check":
            yield step, sum(acted_on[name] for name in step.variables)


def _unmatched(steps: Sequence[Step], others: Sequence[Step]) -> list[bool]:
    available = Counter(step.key for step in others)
    flags = []
    for step in steps:
        available[step.key] -= 1
        flags.append(available[step.key] < 0)
    return flags
