import dataclasses

import pytest

from goaltui.util.startup import defer_dataclass_methods


def test_a_dataclass_behaves_the_same_with_deferred_methods(monkeypatch):
    monkeypatch.setattr(dataclasses, "_create_fn", vars(dataclasses).get("_create_fn"), False)
    defer_dataclass_methods()

    @dataclasses.dataclass(frozen=True, slots=True, order=True)
    class Point:
        x: int
        y: int = 0

    assert Point(1) == Point(1, 0) < Point(2) and len({Point(1), Point(1), Point(2)}) == 2
    assert repr(dataclasses.replace(Point(1), y=3)).endswith("Point(x=1, y=3)")
    with pytest.raises(dataclasses.FrozenInstanceError):
        Point(1).x = 2
