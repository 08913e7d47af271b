"""The board's table: one row for each goal, and the details of the selected goal below it."""

from collections.abc import Callable, Iterator
from itertools import chain, islice, repeat

from textual.events import Click

from goaltui.cards.backlog import MARKS, last_words, links, mark, state_name, totals, urgency
from goaltui.goal.state import Goal
from goaltui.protocol.board import BoardRow, GoalPreviewed
from goaltui.ui.backlog.states import summary_card
from goaltui.ui.drawing.layout import paragraph, single_row, spread
from goaltui.ui.drawing.rows import Spans, fitted, restyled
from goaltui.ui.drawing.widget import ScrollingWidget
from goaltui.ui.footer import Item, arrange
from goaltui.ui.transcript.card import CardEntry
from goaltui.ui.transcript.chunks import MarkdownStream
from goaltui.ui.transcript.parts import laid_out
from goaltui.util.records import replace
from goaltui.util.text import money

HEADER_ROWS = 2
WIDEST_STATE = 48
COST_FROM, FIGURES_FROM = 70, 100  # columns; a narrower screen has no cost, or no turns and files
EMPTY = (
    "No goals yet.",
    "",
    "Press n to add one. Each goal is worked on in its own git worktree and branch, "
    "and goes on after you quit.",
)


class BoardTable(ScrollingWidget):
    """Draws only the rows in view, so that a long backlog costs no more than a short one."""

    def __init__(self, on_select: Callable[[], None], on_open: Callable[[], None]) -> None:
        super().__init__()
        self._on_select, self._on_open = on_select, on_open
        self.all: tuple[BoardRow, ...] = ()
        self.search = ""
        self._goals: tuple[BoardRow, ...] | None = None  # those shown; None until the first arrive
        self._totals: list[Item] = []
        self._index = 0
        self._state_width = WIDEST_STATE
        self._previews: dict[str, Goal] = {}
        self._places: dict[str, int] = {}  # a row keeps its place for as long as the board is open

    @property
    def goals(self) -> tuple[BoardRow, ...]:
        return self._goals or ()

    @property
    def selected(self) -> BoardRow | None:
        return self.goals[self._index] if self.goals else None

    def show(self, goals: tuple[BoardRow, ...]) -> None:
        """Replaces the rows. The same goal stays selected."""
        self.all, self._totals = goals, _totals(goals)
        selected, matching = self.selected, (row for row in goals if _matches(row, self.search))
        place = self._places.setdefault
        goals = tuple(sorted(matching, key=lambda row: place(row.id, urgency(row))))
        self._goals, self._index = goals, max(min(self._index, len(goals) - 1), 0)
        # The column keeps its full width while goals run, so that it does not jump about.
        live = any(row.status in ("queued", "running") for row in goals)
        names = (len(state_name(row)) for row in goals)
        self._state_width = WIDEST_STATE if live else max(names, default=0)
        if selected:
            self.select(selected.id)
        self.redraw()

    def start_afresh(self) -> None:
        """Sorts the next rows anew, and selects the first."""
        self._places, self._goals, self._index = {}, None, 0

    def narrow(self, search: str) -> None:
        """Shows only the goals that have each of these words in their id, text or state."""
        self.search = " ".join(search.split())
        self.show(self.all)
        self._on_select()

    def preview(self, event: GoalPreviewed) -> None:
        self._previews[event.goal_id] = event.goal
        self.redraw()

    def select(self, goal_id: str) -> None:
        places = (n for n, row in enumerate(self.goals) if row.id == goal_id)
        self._index = next(places, self._index)
        self.redraw()

    def scroll_rows(self, rows: int) -> None:
        self._index = max(0, min(self._index + rows, len(self.goals) - 1))
        self.redraw()
        self._on_select()

    def on_click(self, event: Click) -> None:
        if 0 <= event.y - HEADER_ROWS < self._shown:
            self.scroll_rows(self._top + event.y - HEADER_ROWS - self._index)
            if event.chain > 1:
                self._on_open()

    def draw(self, width: int, room: int) -> list[Spans]:
        found = f"{len(self.goals)} of {len(self.all)} match “{single_row(self.search, 30)}”"
        items = [Item(found, "warning", 9)] if self.search else list(self._totals)
        rows = [arrange(((" Backlog", "bold accent"),), items, width - 1)]
        if not (selected := self.selected):
            text = "\n".join(EMPTY) if self._goals is not None and not self.search else ""
            return [*rows, (), *paragraph(text, "", min(width - 1, 72), (" ", ""))]
        for_details = max(room * 2 // 5, 6) if room >= 12 else 0
        shown = self.in_view(len(self.goals), room - HEADER_ROWS - for_details, self._index)
        heading = "#", ("Goal", ""), ("State", ""), ("Turns", "Cost", "Files")
        rows.append(restyled(self._columns(("  ", ""), *heading, width), over="dim"))
        rows += [self._row(self.goals[n], n == self._index, width) for n in shown]
        place = f" {shown.start + 1}-{shown.stop} of {len(self.goals)} " * self.overflows
        title = single_row(f"Goal {selected.id}: {selected.text}", width - len(place) - 4)
        line, right = ("─", "border"), (place or f" {single_row(selected.branch, width)} ", "dim")
        rows += [()] * (not self.overflows)
        rows.append(spread((line, (f" {title} ", "")), (right, line), width, line))
        details = _details(selected, self._previews.get(selected.id), width, room - len(rows))
        return [*islice(chain(rows, details, repeat(())), room)]

    def _row(self, row: BoardRow, selected: bool, width: int) -> Spans:
        symbol, colour = mark(row)
        state = state_name(row)
        if row.detail and row.status in ("running", "queued", "merging"):
            state = row.detail[0].upper() + row.detail[1:]
        cost = money(row.spent, row.unpriced)
        figures = (str(row.turns), cost, str(row.files)) if row.turns else ("", "", "")
        text = row.text, "bold" if selected else ""
        spans = self._columns((f"{symbol} ", colour), row.id, text, (state, colour), figures, width)
        if row.status in ("merged", "dropped"):
            spans = restyled(spans, over="dim")
        if selected:
            return restyled((("▸", "bold accent"), *spans[1:]), under="on_surface")
        return spans

    def _columns(
        self,
        symbol: tuple[str, str],
        number: str,
        goal: tuple[str, str],
        state: tuple[str, str],
        figures: tuple[str, str, str],
        width: int,
    ) -> Spans:
        turns, cost, files = figures
        right = f"{turns:>6}{cost:>8}{files:>6} " if width >= FIGURES_FROM else f"{cost:>7} "
        right = right if width >= COST_FROM else " "
        number = f"{number:>{len(self.goals[-1].id)}}  "
        room = width - 4 - len(number) - len(right)
        state_width = min(max(room // 3, min(20, room // 2)), self._state_width)
        goal_width = room - state_width
        return (
            (" ", ""),  # the selected row's pointer goes here
            (" ", ""),
            symbol,
            (number, "dim"),
            *fitted(((single_row(goal[0], goal_width - 2), goal[1]),), goal_width),
            *fitted(((single_row(state[0], state_width), state[1]),), state_width),
            (right, ""),
        )


def _matches(row: BoardRow, search: str) -> bool:
    if not search:
        return row.status != "dropped"
    words = f"{row.id} {row.status} {state_name(row)} {row.text}".casefold()
    return all(word in words for word in search.casefold().split())


def _totals(goals: tuple[BoardRow, ...]) -> list[Item]:
    items = [
        Item(f"{MARKS[status][0]} {text}", MARKS[status][1], -place)
        for place, (status, text) in enumerate(totals(goals).items())
    ]
    cost = money(sum(row.spent for row in goals), any(row.unpriced for row in goals))
    return [*items, Item(cost, "", 1, right=True)]


def _details(row: BoardRow, goal: Goal | None, width: int, room: int) -> Iterator[Spans]:
    """Yields the goal's card, after anything that only the queue knows about it."""
    in_card = goal and row.status in ("achieved", "paused") and not row.merge_failed
    if row.detail and not in_card:
        symbol, colour = mark(row)
        text = row.detail[:4000]
        if row.status not in ("merging", "merged"):  # their details name the state
            text = f"{state_name(row)}: {text}"
        yield from paragraph(text, "", width - 1, (f" {symbol} ", colour))
    chunks, inner = MarkdownStream(last_words(row)).chunks(), max(width - 11, 4)
    said = [each.spans for chunk in chunks for each in laid_out(chunk, inner) if each.text]
    most, more = max(room - 2 if row.reason == "blocked" else room // 3, 2), ((" …", "dim"),)
    if len(said) > most and row.reason == "blocked":  # a reply ends with its question
        said = [more, *said[1 - most :]]
    elif len(said) > most:
        said = [*said[: most - 1], said[most - 1] + more]
    yield from (((" " * 8 if n else " Agent: ", "bold accent"), *x) for n, x in enumerate(said))
    for link in links(row):
        yield from paragraph(link, "accent", width - 1, (" ", ""))
    if goal:  # its row has the state, and a box would be cut off
        for part in CardEntry(replace(summary_card(goal), tone="info", title="")).parts()[1:]:
            yield from (((" ", ""), *each.spans) for each in laid_out(part, max(width - 2, 4)))
