"""The review's list of what there is to read: the receipt, the tests, and the other files."""

from collections.abc import Callable, Sequence
from itertools import chain

from rich.cells import cell_len
from textual.events import Click

from goaltui.goal.state import FileChange
from goaltui.protocol.board import ReviewFile
from goaltui.ui.drawing.layout import spread
from goaltui.ui.drawing.raw_text import as_typed
from goaltui.ui.drawing.rows import Span, Spans, restyled, shortened
from goaltui.ui.drawing.widget import ScrollingWidget

_STATUS_COLOURS = {"added": "good", "modified": "warning", "deleted": "bad"}


class FileList(ScrollingWidget):
    """Item 0 is the receipt, and item n is the nth file."""

    def __init__(self, on_pick: Callable[[int], None]) -> None:
        super().__init__()
        self._on_pick = on_pick
        self._files: Sequence[ReviewFile] = ()
        self._lines: list[int | str] = [0]  # items, and the headings between them
        self._current = 0
        self._follow = True  # False while the mouse wheel has moved the list

    def show(self, files: Sequence[ReviewFile]) -> None:
        self._files, self._lines = files, [0]
        for title, is_test in (("Tests", True), ("Files", False)):
            if items := [n for n, file in enumerate(files, 1) if file.is_test == is_test]:
                self._lines += ["", f"{title} ({len(items):,})", *items]
        self.select(0)

    def select(self, item: int) -> None:
        self._current, self._follow = item, True
        self.redraw()

    def scroll_rows(self, rows: int) -> None:
        self._follow = False
        super().scroll_rows(rows)

    def on_click(self, event: Click) -> None:
        if event.y < self._shown and isinstance(item := self._lines[self._top + event.y], int):
            self._on_pick(item)

    def draw(self, width: int, room: int) -> list[Spans]:
        keeping = self._lines.index(self._current) if self._follow else None
        shown = self.in_view(len(self._lines), room, keeping)
        lines = [*self._lines[shown.start : shown.stop], *[""] * (room - len(shown))]
        return [(*self._row(line, width - 1), ("│", "border")) for line in lines]

    def _row(self, line: int | str, width: int) -> Spans:
        if isinstance(line, str):
            return spread([(f" {line}", "dim")], (), width)
        selected = line == self._current
        pointer: Span = ("▸" if selected else " ", "bold accent")
        body = file_title(self._files[line - 1].change, width - 2) if line else (("Receipt", ""),)
        row = spread((pointer, *body), (), width)
        return restyled(row, under="bold on_surface") if selected else row


def file_title(change: FileChange, width: int) -> Spans:
    """Returns a file's status letter, path and line counts. A long path loses its first folders."""
    counts: Spans = (
        (f" +{change.added}" if change.added else "", "good"),
        (f" -{change.removed}" if change.removed else "", "bad"),
    )
    room = width - 2 - sum(len(text) for text, _ in counts)
    path = " ".join(as_typed(change.path).split())
    *folders, name = path.split("/")
    endings = ("/".join(["…", *folders[n:], ""]) for n in range(1, len(folders) + 1))
    choices = chain([path.removesuffix(name)], endings)
    folder = next((each for each in choices if cell_len(each + name) <= room), "")
    status = f"{change.status[0].upper()} ", _STATUS_COLOURS[change.status]
    return spread((status, (folder, "dim"), (shortened(name, room), "")), counts, width)
