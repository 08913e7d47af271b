"""A label across the top of the screen, which nothing ever covers."""

from rich.segment import Segment

from goaltui.ui.lines import Line, brief
from goaltui.ui.painted import Painted
from goaltui.ui.theme import BOLD, REVERSE


class Banner(Painted):
    def __init__(self, text: str) -> None:
        super().__init__()
        self._text = text

    def draw(self, width: int, room: int) -> list[Line]:
        return [
            [Segment(brief(self._text, width).center(width), self.ink.warning + BOLD + REVERSE)]
        ]
