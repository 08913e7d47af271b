"""The pane beside the transcript, which is hidden on a narrow screen."""

from goaltui.goal.state import Goal, Spend
from goaltui.hermes.view import HermesView
from goaltui.ui.drawing.rows import Spans
from goaltui.ui.drawing.widget import ScrollingWidget
from goaltui.ui.overview import Overview
from goaltui.util.records import replace

OPEN_FROM = 100  # columns
COVERS_BELOW = 70


class Sidebar(ScrollingWidget):
    def __init__(self) -> None:
        super().__init__()
        self._goal: Goal | None = None
        self._view = HermesView()
        self._columns = 0  # of the screen
        self._wanted = {"wide": True, "narrow": False}  # Ctrl+T is remembered for each
        self._content: list[Spans] = []
        self._content_key: object = None

    def show(self, goal: Goal | None, view: HermesView) -> None:
        goal = goal and replace(goal, spent=Spend(), total=Spend())  # these change at every step
        if (goal, view) != (self._goal, self._view):
            self._goal, self._view = goal, view
            self.redraw()

    def toggle(self) -> None:
        self._wanted[self._screen_kind] = not self._wanted[self._screen_kind]
        self.fit(self._columns)

    def fit(self, columns: int) -> None:
        self._columns = columns
        self.display = self._wanted[self._screen_kind]
        self.set_class(self.covering, "covering")
        self.redraw()

    @property
    def covering(self) -> bool:
        """Returns whether it is open on a screen that has no room for the transcript too."""
        return self.display and self._columns < COVERS_BELOW

    @property
    def _screen_kind(self) -> str:
        return "wide" if self._columns >= OPEN_FROM else "narrow"

    def draw(self, width: int, room: int) -> list[Spans]:
        key = (self._goal, self._view, width)
        if self.display and key != self._content_key:
            self._content_key = key
            self._content = Overview(width - 3).rows(self._goal, self._view)
        content = self._content + [()] * (room - len(self._content))
        shown = self.in_view(len(content), room)
        thumb = _thumb(shown, len(content)) if self.overflows else range(0)
        edges = ("│ ", "border"), ("┃ ", "dim")
        return [(edges[y in thumb], *content[row]) for y, row in enumerate(shown)]


def _thumb(shown: range, total: int) -> range:
    length = max(len(shown) ** 2 // total, 1)
    top = round(shown.start / (total - len(shown)) * (len(shown) - length))
    return range(top, top + length)
