import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager

from textual import events
from textual.app import App

from goaltui import protocol as m
from goaltui.cards import Card, Row
from goaltui.ui.drawing.palette import DARK, LIGHT
from goaltui.ui.transcript.widget import Transcript

HISTORY = [m.UserSaid(f"message {n}") for n in range(100)]
CALL = [m.ToolStarted("1", "bash", "make"), m.ToolFinished("1", True, "built\n" * 30)]


class Host(App):
    def compose(self):
        yield Transcript()


class Pane:
    def __init__(self, pilot):
        self.pilot = pilot
        self.widget = pilot.app.query_one(Transcript)

    def strips(self):
        return self.widget.render_lines(self.widget.size.region)

    def lines(self):
        return [strip.text.rstrip() for strip in self.strips()]

    def style_of(self, word):
        return next(part.style for strip in self.strips() for part in strip if word in part.text)

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await self.pilot.pause()

    async def see(self, text):
        await self.until(lambda: text in "\n".join(self.lines()))

    async def drag(self, start, end):
        await self.pilot.mouse_down(self.widget, start)
        await self.pilot.hover(self.widget, end)
        await self.pilot.mouse_up(self.widget, end)

    async def wheel(self, kind):
        self.widget.post_message(kind(self.widget, 1, 1, 0, 0, 0, False, False, False))
        await self.pilot.pause()

    def selected(self):
        return self.widget.screen.get_selected_text()


@asynccontextmanager
async def opened(transcript=(), welcome=None, size=(40, 12)):
    async with Host().run_test(size=size) as pilot:
        pane = Pane(pilot)
        pane.widget.reset(transcript, welcome)
        await pilot.pause()
        yield pane


async def test_a_stream_is_followed():
    async with opened(HISTORY) as pane:
        assert pane.lines()[-1] == " ❯ message 99"
        for delta in ("Vec<Str", "ing> [/", "x]"):
            pane.widget.show(m.ReplyStreamed(delta))
        await pane.see("Vec<String> [/x]")
        assert pane.widget.document.last_reply() == "Vec<String> [/x]"
        pane.widget.show(m.ReplyDiscarded())
        await pane.until(lambda: pane.lines()[-1] == " ❯ message 99")
        assert pane.widget.document.last_reply() is None


async def test_reset_starts_afresh_and_marks_unfinished_calls():
    async with opened(HISTORY) as pane:
        pane.widget.page(-1)
        pane.widget.reset(CALL[:1], Card("info", "", (Row("Welcome"),)))
        assert pane.lines()[:5] == ["", " ▎ Welcome", "", " ⊘ bash make  interrupted", ""]


async def test_a_reader_who_scrolled_up_is_left_in_place():
    async with opened([*CALL[:1], *HISTORY]) as pane:
        await pane.wheel(events.MouseScrollUp)
        before, hidden = pane.lines(), pane.widget.max_scroll_y
        assert before[-1].endswith("↓ more")
        pane.widget.show(m.AgentReplied("news\n\n" * 50 + "end"))
        await pane.until(lambda: pane.widget.max_scroll_y > hidden)
        assert pane.lines() == before
        await pane.pilot.click(pane.widget, (35, 11))
        assert pane.lines()[-1] == "   end"


async def test_scrolling_back_to_the_end_follows_again():
    async with opened(HISTORY) as pane:
        pane.widget.page(-1)
        assert pane.lines()[1] == " ❯ message 89"
        await pane.wheel(events.MouseScrollDown)
        pane.widget.page(1)
        pane.widget.show(m.UserSaid("new"))
        await pane.see("❯ new")


async def test_the_scroll_bar_pages_and_seeks():
    async with opened(HISTORY) as pane:
        await pane.pilot.click(pane.widget.vertical_scrollbar, (0, 0))
        await pane.see("message 89")
        pane.widget.scroll_to(y=0)
        assert pane.lines()[1] == " ❯ message 0"
        assert pane.widget.vertical_scrollbar.position == 0


async def test_resizing_keeps_the_place():
    async with opened([m.AgentReplied(" ".join(f"w{n}" for n in range(700)))]) as pane:
        for _ in range(4):
            pane.widget.page(-1)
        before = pane.lines()
        for width in (20, 73, 40):
            await pane.pilot.resize_terminal(width, 12)
            await pane.until(lambda width=width: pane.widget.size.width == width)
            assert before[0].split()[0] in pane.lines()[0].split()
        assert pane.lines() == before


async def test_a_click_expands_a_call_where_it_stands():
    async with opened([*HISTORY, *CALL, m.UserSaid("after")]) as pane:
        before = pane.lines()
        await pane.pilot.click(pane.widget, (4, 9))
        assert pane.lines()[9:11] == [" ✓ bash make  0ms", "   │ built"]
        await pane.pilot.click(pane.widget, (6, 10))
        assert pane.lines() == before


async def test_details_toggle_even_from_inside_the_output():
    async with opened([*CALL, *HISTORY[:8]]) as pane:
        pane.widget.toggle_details()
        pane.widget.page(-1)
        assert pane.lines()[0] == "   │ built"
        pane.widget.toggle_details()
        assert pane.lines()[0] == " ✓ bash make  0ms"


async def test_a_selection_is_copied_without_decoration_or_wrapping():
    code = "print('漢字', 'a line that is too long for the pane')\n    pass"
    async with opened([m.AgentReplied(f"```\n{code}\n```")]) as pane:
        await pane.drag((0, 1), (30, 8))
        assert pane.selected() == code
        await pane.drag((13, 1), (15, 1))
        assert pane.selected() == "字'"
        assert pane.style_of("字").bgcolor.name == DARK.selection


async def test_a_selection_stays_on_its_text_as_more_arrives():
    async with opened(HISTORY) as pane:
        await pane.drag((11, 5), (9, 7))
        pane.widget.show(m.UserSaid("new"))
        await pane.see("new")
        assert pane.selected() == "96\n\nmessage"


async def test_dragging_to_the_edge_scrolls_and_selects_on():
    async with opened(HISTORY) as pane:
        await pane.pilot.mouse_down(pane.widget, (20, 7))
        pane.pilot.app.post_message(events.MouseMove(None, 0, 0, 0, -7, 1, False, False, False))
        await pane.until(lambda: pane.widget.scroll_y < pane.widget.max_scroll_y - 20)
        await pane.pilot.hover(pane.widget, (0, 4))
        assert "message 90" in pane.selected()
        assert pane.selected().endswith("message 96\n\nmessage 97")


async def test_a_double_click_selects_a_path():
    async with opened([m.AgentReplied("漢字 see src/a.py.")]) as pane:
        await pane.pilot.click(pane.widget, (14, 1), times=2)
        assert pane.selected() == "src/a.py"


async def test_it_follows_the_theme():
    async with opened(CALL) as pane:
        assert pane.style_of("✓").color.name == DARK.good
        pane.pilot.app.theme = "textual-light"
        await pane.until(lambda: pane.style_of("✓").color.name == LIGHT.good)


async def test_without_colour_a_selection_is_reversed(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened([m.AgentReplied("chosen rest")]) as pane:
        await pane.drag((3, 1), (8, 1))
        assert pane.style_of("chosen").reverse
        assert not pane.style_of("rest").reverse


async def test_it_survives_a_tiny_pane():
    async with opened(
        [*CALL, m.GoalSet("漢字", ("a",), ("b",)), *HISTORY[:1]], size=(3, 1)
    ) as pane:
        pane.widget.page(-1)
        await pane.pilot.resize_terminal(20, 30)
        await pane.see("message 0")


def test_the_parsers_are_not_imported_with_it():
    code = (
        "import sys, goaltui.ui.transcript; print({'markdown_it', 'pygments'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
