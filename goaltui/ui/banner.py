"""A label across the top of the screen, which nothing ever covers."""

from goaltui.ui.drawing.layout import single_row
from goaltui.ui.drawing.rows import Spans
from goaltui.ui.drawing.widget import RowsWidget


class Banner(RowsWidget):
    def __init__(self, text: str, colour: str = "warning") -> None:
        super().__init__()
        self._text, self._style = text, f"bold reverse {colour}"

    def draw(self, width: int, room: int) -> list[Spans]:
        return [((single_row(self._text, width).center(width), self._style),)]
