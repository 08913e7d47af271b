"""Decides when the next frame is drawn. No timer runs while nothing changes."""

from asyncio import TimerHandle, get_running_loop
from collections.abc import Callable
from time import monotonic

FRAME_SECONDS = 1 / 30
FLOOD_FRAME_SECONDS = 1 / 6  # text that goes by faster than anyone reads needs few frames
LATER_SECONDS = 0.1


class FrameTimer:
    def __init__(self, draw: Callable[[], object]) -> None:
        self._draw = draw
        self._drawn_at = 0.0
        self._pause = FRAME_SECONDS
        self._timer: TimerHandle | None = None
        self._due_at: float | None = None

    def ask(self, *, urgent: bool) -> None:
        self._draw_by(self._drawn_at + (FRAME_SECONDS if urgent else self._pause))

    def request_later(self) -> None:
        """Asks for a frame a little later, so that a quick tool call is drawn only once."""
        self._draw_by(max(self._drawn_at + self._pause, monotonic() + LATER_SECONDS))

    def drew(self, started: float, *, flooded: bool) -> None:
        """Records a frame. After a slow one, the keyboard and the core get more time."""
        pause = min(max(4 * (monotonic() - started), FRAME_SECONDS), FLOOD_FRAME_SECONDS)
        self._pause = FLOOD_FRAME_SECONDS if flooded else pause
        self._drawn_at, self._due_at = started, None

    def _draw_by(self, due_at: float) -> None:
        if self._due_at is not None and self._due_at <= due_at:
            return
        if self._timer:
            self._timer.cancel()
        self._due_at = due_at
        self._timer = get_running_loop().call_later(due_at - monotonic(), self._draw)
