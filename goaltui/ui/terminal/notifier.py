"""Alerts a user who is looking elsewhere, with the window's title, the bell and a notification."""

from collections.abc import Callable

from goaltui import cards, protocol
from goaltui.ui.footer import STATES
from goaltui.util.text import one_line, printable

News = protocol.GoalAchieved | protocol.GoalPaused | protocol.QuestionAsked


class Notifier:
    def __init__(self, write: Callable[[str], None], folder: str, *, bell: bool) -> None:
        self._write = write
        self._folder = folder
        self._bell = bell
        self._title = ""

    def set_title(self, status: protocol.StatusChanged, *, asking: bool) -> None:
        goal = status.goal
        state = "? Waiting for you" if asking else STATES[goal.status] if goal else "goaltui"
        title = f"{state} · {_safe(goal.text if goal else self._folder)}"
        if title != self._title:
            self._title = title
            self._write(f"\x1b]2;{title}\x1b\\")

    def ring(self, event: News) -> None:
        if self._bell:
            self._write(f"\a\x1b]9;goaltui: {_safe(_news(event))}\x1b\\")


def _news(event: News) -> str:
    match event:
        case protocol.GoalAchieved(goal):
            return f"achieved: {goal.text}"
        case protocol.GoalPaused(reason):
            return f"paused: {cards.PAUSES[reason][0]}"
        case protocol.QuestionAsked(_, question):
            return question.title


def _safe(text: str) -> str:
    return one_line(printable(text[:400]), 60)
