"""Finds what became of each test: it may have been renamed, moved, or both."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from goaltui.proof.guard.steps import Body

_MOST_SHARERS = 20  # a step that more tests than this share identifies none of them


def _content(body: Body) -> Hashable:
    return frozenset(step.key for step in body.steps if step.required)


_LIKENESSES: tuple[Callable[[Body], Hashable], ...] = (
    lambda body: (body.path, body.address, _content(body)),
    lambda body: (body.address, _content(body)),
    # A new test may take the name that an old one gave up. A helper is whatever its name calls.
    lambda body: (body.path, _content(body) if body.kind == "test" else body.address),
    lambda body: (body.path, body.address),
    lambda body: (body.name, _content(body)),
    _content,
    lambda body: body.address,
)


def pair(old: Sequence[Body], new: Sequence[Body]) -> dict[Body, Body]:
    """Each old body with its successor, if it has one. Earlier candidates are preferred."""
    pairs: dict[Body, Body] = {}
    free = dict.fromkeys(new)
    for likeness in _LIKENESSES:
        waiting = defaultdict(list)
        for body in reversed(free):
            waiting[likeness(body)].append(body)
        for body in old:
            if body not in pairs and (candidates := waiting.get(likeness(body))):
                pairs[body] = candidates.pop()
                del free[pairs[body]]
    holders = defaultdict(list)
    for body in free:
        for key in {step.key for step in body.steps if step.role in ("check", "instance")}:
            holders[key].append(body)
    for body in old:
        if body in pairs:
            continue
        sharers = (holders.get(step.key, [])[:_MOST_SHARERS] for step in body.steps)
        overlap = Counter(other for group in sharers for other in group if other in free)
        if overlap:
            pairs[body] = overlap.most_common(1)[0][0]
            del free[pairs[body]]
    return pairs
