"""The review screen: one scrolling document with the receipt, and then each file's diff."""

from msgspec import Struct
from textual.app import ComposeResult
from textual.widget import Widget

from goaltui.cards.backlog import last_words, links
from goaltui.goal.state import FileChange, Goal
from goaltui.protocol import AgentReplied
from goaltui.protocol.board import BoardRow, ReviewFile, ReviewOpened
from goaltui.ui.backlog.file_list import FileList, file_title
from goaltui.ui.backlog.states import Hint, as_set, summary_card
from goaltui.ui.drawing.layout import single_row, spread
from goaltui.ui.drawing.raw_text import as_typed
from goaltui.ui.drawing.rows import Row, Spans, cells, restyled
from goaltui.ui.drawing.widget import RowsWidget
from goaltui.ui.transcript.card import CardEntry
from goaltui.ui.transcript.diff import FILE, NOTE, diff_parts, parse_diff
from goaltui.ui.transcript.entries import Entry, Reply
from goaltui.ui.transcript.highlight import language_of
from goaltui.ui.transcript.parts import GAP, Part, text_blocks
from goaltui.ui.transcript.widget import Transcript
from goaltui.util.text import count

LIST_BESIDE_FROM = 110  # columns; on a narrower screen the list is hidden until it is asked for
FEW_FILES = 5
LINE_KEYS = {"up": -1, "k": -1, "down": 1, "j": 1}
PAGE_KEYS = {"pageup": -1, "backspace": -1, "pagedown": 1, "space": 1}
FILE_KEYS = {"left": -1, "right": 1}


class ReviewView(Widget):
    def __init__(self) -> None:
        super().__init__()
        self.header = _Header()
        self._list = FileList(self._go_to)
        self._document = Transcript(on_scroll=self._select)
        self._files: tuple[ReviewFile, ...] = ()
        self._current = 0  # 0 is the receipt, and n is the nth file
        self._listing = False  # the list covers the document

    def compose(self) -> ComposeResult:
        yield self.header
        yield Widget(self._list, self._document, classes="body")

    def show(self, review: ReviewOpened, row: BoardRow | None) -> None:
        self._files, self._listing = review.files, False
        name = f"goal {review.goal_id}" if review.goal_id else ""
        self.header.show(f"Review {name}".strip(), review.goal.text)
        self._list.show(review.files)
        self._document.show_entries([_Summary(review.goal, row), *map(_FileEntry, self._files)])
        self._go_to(0)
        self._arrange()

    def hints(self) -> list[Hint]:
        if self._listing:
            return [Hint("↑↓", "file", 9), Hint("Enter", "show it", 9)]
        is_long = len(self._files) > FEW_FILES and not self._list.display
        files = [Hint("←→", "file", 3), Hint("l", "list", 7 if is_long else 1)]
        return [Hint("Space", "page", 2), *files] if self._files else []

    def press(self, key: str) -> bool:
        """Returns False if the key is not one for moving around."""
        if self._listing and key in ("l", "enter", "escape"):
            self._listing = False
        elif key == "l":
            self._listing = True
        elif key in FILE_KEYS:
            self._go_to(self._current + FILE_KEYS[key])
        elif key in ("home", "end"):
            self._go_to(0 if key == "home" else len(self._files))
        elif key in LINE_KEYS and self._listing:
            self._go_to(self._current + LINE_KEYS[key])
        elif key in PAGE_KEYS and self._listing:
            self._go_to(self._current + PAGE_KEYS[key] * (self.size.height - 4))
        elif key in LINE_KEYS:
            self._document.scroll_rows(LINE_KEYS[key])
        elif key in PAGE_KEYS:
            self._document.page(PAGE_KEYS[key])
        else:
            return False
        self._arrange()
        return True

    def on_resize(self) -> None:
        self._arrange()

    def _arrange(self) -> None:
        is_wide = self.app.size.width >= LIST_BESIDE_FROM
        self._list.display = self._listing or (is_wide and bool(self._files))
        self._list.set_class(self._listing, "covering")

    def _go_to(self, item: int) -> None:
        item = max(0, min(item, len(self._files)))
        self._document.go_to(item)
        self._select(item)

    def _select(self, item: int) -> None:
        self._current = item
        self._list.select(item)
        files = self._files
        self.header.show_place(files[item - 1].change if item else None, item, files)


class _Header(RowsWidget):
    """Names the goal, and the file whose diff is at the top of the view."""

    _title = _goal = ""
    _state: Spans = ()
    _file: FileChange | None = None
    _totals: Spans = ()

    def show(self, title: str, goal: str) -> None:
        self._title, self._goal = title, goal
        self.redraw()

    def show_state(self, state: str, colour: str) -> None:
        self._state = ((state, f"bold {colour}"),)
        self.redraw()

    def show_place(self, file: FileChange | None, item: int, files: tuple[ReviewFile, ...]) -> None:
        self._file = file
        added = sum(each.change.added for each in files)
        removed = sum(each.change.removed for each in files)
        place = f"file {item:,} of {len(files):,}" if item else count(len(files), "file")
        self._totals = (f" {place} ", "dim"), (f"+{added:,}", "good"), (f" -{removed:,} ", "bad")
        self.redraw()

    def draw(self, width: int, room: int) -> list[Spans]:
        title, state = f" {self._title}  ", (*self._state, (" ", ""))
        goal = single_row(self._goal, width - len(title) - cells(state) - 2)
        name = single_row(self._file.path if self._file else "Receipt", width - 36)
        line = ("─", "border")
        return [
            spread(((title, "bold accent"), (goal, "bold")), state, width),
            spread((line, (f" {name} ", "dim")), (*self._totals, line), width, line),
        ]


class _Summary(Entry):
    """What the agent said last, and then the receipt, which is what was proved."""

    def __init__(self, goal: Goal, row: BoardRow | None) -> None:
        self._goal, self._row = goal, row

    def guess_height(self) -> int:
        return 12

    def _build(self) -> list[Part]:
        parts: list[Part] = []
        if self._row and (said := last_words(self._row)):
            (reply := Reply()).close(AgentReplied(said))
            title = "The agent asks" if self._row.reason == "blocked" else "The agent's own words"
            parts = [*text_blocks(title, "bold accent"), *reply.parts()[1:], GAP]
        for link in links(self._row) if self._row else ():
            parts += text_blocks(as_typed(link), "accent")
        parts += CardEntry(summary_card(self._goal)).parts()[1:]
        return parts + CardEntry(as_set(self._goal)).parts() if self._goal.reason else parts


class _FileHeading(Struct, frozen=True):
    change: FileChange

    def rows(self, width: int) -> list[Row]:
        spans = ((" ", ""), *file_title(self.change, width - 2), (" ", ""))
        return [Row(restyled(spans, under="bold on_surface"))]


class _FileEntry(Entry):
    def __init__(self, file: ReviewFile) -> None:
        self._file = file

    def guess_height(self) -> int:
        return self._file.diff.count("\n")

    def _build(self) -> list[Part]:
        change = self._file.change
        lines = [
            line
            for line in parse_diff(self._file.diff)
            if line.kind != FILE and not (line.kind == NOTE and line.text.endswith("mode 100644"))
        ]
        return [_FileHeading(change), *diff_parts(lines, language_of(change.path))]
