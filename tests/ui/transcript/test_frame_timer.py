import pytest

from goaltui.ui.transcript import frame_timer
from goaltui.ui.transcript.frame_timer import (
    FLOOD_FRAME_SECONDS,
    FRAME_SECONDS,
    LATER_SECONDS,
    FrameTimer,
)


class FakeLoop:
    """Its clock stands at zero."""

    def __init__(self):
        self.delays = []

    def call_later(self, delay, callback):
        self.delays.append(delay)
        return self

    def cancel(self):
        pass


@pytest.fixture
def loop(monkeypatch):
    fake = FakeLoop()
    monkeypatch.setattr(frame_timer, "get_running_loop", lambda: fake)
    monkeypatch.setattr(frame_timer, "monotonic", lambda: 0)
    return fake


def test_many_deltas_share_one_frame_and_idling_takes_none(loop):
    frames = FrameTimer(print)
    for _ in range(100):
        frames.ask(urgent=False)
    frames.drew(0, flooded=False)
    assert loop.delays == [FRAME_SECONDS]


def test_a_flood_slows_frames_but_does_not_hold_up_its_end(loop):
    frames = FrameTimer(print)
    frames.drew(0, flooded=True)
    frames.ask(urgent=False)
    frames.ask(urgent=True)
    assert loop.delays == [FLOOD_FRAME_SECONDS, FRAME_SECONDS]


def test_a_quick_tool_call_takes_one_frame_and_holds_up_nothing_else(loop):
    frames = FrameTimer(print)
    frames.request_later()
    frames.request_later()
    frames.ask(urgent=True)
    assert loop.delays == [LATER_SECONDS, FRAME_SECONDS]
