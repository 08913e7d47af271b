"""The pane beside the transcript, which folds away on a narrow screen."""

from rich.segment import Segment

from goaltui.goal.state import Goal
from goaltui.hermes.view import HermesView
from goaltui.ui.lines import Line
from goaltui.ui.overview import Overview
from goaltui.ui.painted import Scrolled

OPEN_FROM = 100  # columns
COVERS_BELOW = 70


class Sidebar(Scrolled):
    def __init__(self) -> None:
        super().__init__()
        self._goal: Goal | None = None
        self._view = HermesView()
        self._columns = 0  # of the screen
        self._wanted = {"wide": True, "narrow": False}  # Ctrl+T is remembered for each
        self._content: list[Line] = []
        self._content_of: object = None

    def show(self, goal: Goal | None, view: HermesView) -> None:
        changed = (_shown_of(goal), view) != (_shown_of(self._goal), self._view)
        self._goal, self._view = goal, view
        if changed:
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
        """Whether it is open on a screen that has no room for the transcript too."""
        return self.display and self._columns < COVERS_BELOW

    @property
    def _screen_kind(self) -> str:
        return "wide" if self._columns >= OPEN_FROM else "narrow"

    def draw(self, width: int, room: int) -> list[Line]:
        ink = self.ink
        subject = (_shown_of(self._goal), self._view, width, ink)
        if self.display and subject != self._content_of:
            self._content_of = subject
            self._content = Overview(ink, width - 3).rows(self._goal, self._view)
        content = self._content + [[]] * (room - len(self._content))
        shown = self.in_view(len(content), room)
        thumb = _thumb(shown, len(content)) if self.overflows else range(0)
        edges = Segment("│ ", ink.border), Segment("┃ ", ink.dim)
        return [[edges[y in thumb], *content[row]] for y, row in enumerate(shown)]


def _shown_of(goal: Goal | None) -> object:
    """A goal's spend changes at every step, and is not shown here."""
    return goal and (goal.status, goal.criteria, goal.checks, goal.review, goal.plan)


def _thumb(shown: range, total: int) -> range:
    length = max(len(shown) ** 2 // total, 1)
    top = round(shown.start / (total - len(shown)) * (len(shown) - length))
    return range(top, top + length)
