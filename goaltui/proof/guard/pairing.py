"""Finds what became of each test: it may have been renamed, moved, or both."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from goaltui.proof.guard.outline import Unit

_MOST_SHARERS = 20  # a step that more tests than this share identifies none of them

# From the surest sign that two units are the same one to the weakest.
_LIKENESSES: tuple[Callable[[Unit], Hashable], ...] = (
    lambda unit: (unit.path, unit.address, *unit.steps),
    lambda unit: (unit.address, *unit.steps),
    lambda unit: (unit.path, *unit.steps),  # a new test may take the name that an old one gave up
    lambda unit: (unit.path, unit.address),
    lambda unit: tuple(unit.steps),
    lambda unit: unit.address,
    lambda unit: (unit.path, unit.name),
)


def pair(old: Sequence[Unit], new: Sequence[Unit]) -> dict[Unit, Unit]:
    """Returns each old test with its successor, if it has one."""
    pairs: dict[Unit, Unit] = {}
    free = dict.fromkeys(new)
    for likeness in _LIKENESSES:
        waiting = defaultdict(list)
        for unit in reversed(free):
            waiting[likeness(unit)].append(unit)
        for unit in old:
            if unit not in pairs and (candidates := waiting.get(likeness(unit))):
                pairs[unit] = candidates.pop()
                del free[pairs[unit]]
    holders = defaultdict(list)
    for unit in free:
        for step in set(unit.steps):
            holders[step].append(unit)
    for unit in old:
        if unit in pairs:
            continue
        sharers = (holders.get(step, [])[:_MOST_SHARERS] for step in unit.steps)
        overlap = Counter(other for group in sharers for other in group if other in free)
        for other, shared in overlap.most_common(1):
            if shared * 2 >= len(unit.steps):
                pairs[unit] = other
                del free[other]
    return pairs
