import base64
import signal
import time
from dataclasses import replace

import pytest
from rich.color import Color, ColorSystem

from goaltui import protocol
from goaltui.protocol import Close, Interrupt, Submit
from goaltui.session import slash
from goaltui.ui import link
from goaltui.ui.footer import STATES
from goaltui.ui.keys import KEYS
from goaltui.ui.palette import DARK
from goaltui.util import paths
from tests.ui.seat import (
    DOWN,
    ENTER,
    ESCAPE,
    F1,
    GOAL,
    PAGE_UP,
    UP,
    FakeCore,
    ctrl,
    eventually,
    pasted,
)

SESSIONS = tuple(
    protocol.SessionSummary(f"id{number}", time.time() - 7300, title, "paused")
    for number, title in enumerate(("Fix the [/x] parser", "Write docs", "Fix the lexer"))
)
QUESTION = protocol.Question("Sure?", "body " * 30, (protocol.Choice("no", "n", "No"),))


def copied(seat):
    sequences = [text for text in seat.written if text.startswith("\x1b]52;c;")]
    return [base64.b64decode(text[7:-1]).decode() for text in sequences]


async def test_a_new_session_is_welcomed_and_an_old_one_is_not(sit):
    async with sit((80, 24)) as seat:
        await seat.see("/goal TEXT", "/check COMMAND", "F1")
        assert not any(state[2:] in seat.text for state in STATES.values())
        seat.emit(protocol.SessionOpened("s2", (protocol.UserSaid("from before"),)))
        await seat.see("from before")
        assert "/goal TEXT" not in seat.text


@pytest.mark.parametrize("key", [ctrl("c"), ESCAPE])
@pytest.mark.parametrize("status", [{"busy": True}, {"goal": GOAL}])
async def test_work_is_interrupted_and_the_draft_is_kept(sit, key, status):
    async with sit() as seat:
        seat.status(**status)
        await seat.type("mine", key)
        assert (seat.sent, seat.draft) == ([Interrupt()], "mine")


@pytest.mark.parametrize("back", [UP, ctrl("z")])
async def test_idle_ctrl_c_clears_the_draft_recoverably(sit, back):
    async with sit() as seat:
        await seat.type("mine", ESCAPE, ctrl("c"))
        assert seat.draft == ""
        await seat.type(back)
        assert (seat.sent, seat.draft) == ([], "mine")


async def test_one_ctrl_c_does_not_quit(sit):
    async with sit() as seat:
        await seat.type("mine", ctrl("c"), ctrl("c"), "x", ctrl("c"), ctrl("c"))
        assert seat.sent == []


@pytest.mark.parametrize("keys", [ctrl("c") * 2, ctrl("q"), "/quit\r", "/exit\r"])
async def test_quitting_closes_the_core(sit, keys):
    async with sit() as seat:
        await seat.type(keys)
        await eventually(lambda: seat.app.return_code == 0)
    assert seat.sent == [Close()]


async def test_a_signal_interrupts_and_a_stuck_core_is_not_waited_for(sit, monkeypatch):
    monkeypatch.setattr(link, "CLOSING_SECONDS", 0.01)
    core = FakeCore()
    core.send = core.sent.append
    async with sit(core=core) as seat:
        seat.status(goal=GOAL)
        seat.app.leave(signal.SIGTERM)
        seat.app.leave(signal.SIGHUP)
        await eventually(lambda: seat.app.return_code == 143)
    assert core.sent == [Interrupt(), Close()]


async def test_a_fault_in_the_screen_still_closes_the_core(sit, monkeypatch):
    with pytest.raises(ZeroDivisionError):
        async with sit() as seat:
            monkeypatch.setattr(seat.app.transcript, "show", lambda _: 1 / 0)
            seat.emit(protocol.UserSaid("hello"))
            await eventually(lambda: not seat.app.is_running)
    assert seat.sent == [Close()]


async def test_the_transcript_streams_scrolls_and_expands(sit):
    output = "\n".join(f"output {n}." for n in range(100))
    async with sit() as seat:
        seat.emit(protocol.ReplyStreamed("Stream"), protocol.ReplyStreamed("ing"))
        await seat.see("Streaming")
        seat.emit(protocol.AgentReplied("Streaming"), protocol.ToolStarted("t", "read", "a.py"))
        seat.emit(protocol.ToolFinished("t", True, output))
        await seat.type(ctrl("o"))
        await seat.see("output 99.")
        await seat.type(PAGE_UP)
        await seat.lose("output 99.")
        await seat.type("hello", ENTER)
        await seat.see("output 99.")


async def test_copying_the_last_reply(sit):
    async with sit() as seat:
        await seat.type("/copy", ENTER)
        await seat.see("no reply to copy")
        seat.emit(protocol.AgentReplied("**Done** ✓"))
        await seat.type("/copy", ENTER)
        assert (copied(seat), seat.sent) == (["**Done** ✓"], [])
        await seat.see("Asked the terminal to copy 10 characters.")


@pytest.mark.parametrize("busy", [False, True])
async def test_copying_a_selection(sit, busy):
    async with sit() as seat:
        seat.emit(protocol.SessionOpened("s", (protocol.AgentReplied("pick these words"),)))
        seat.status(busy=busy)
        await seat.see("pick these words")
        y = next(y for y, row in enumerate(seat.rows) if "pick" in row)
        start, end = (seat.rows[y].index("pick"), y), (seat.rows[y].index("words") + 6, y)
        await seat.pilot.mouse_down(offset=start)
        await seat.pilot.hover(offset=end)
        await seat.pilot.mouse_up(offset=end)
        await seat.type("" if busy else ctrl("c"))
        await eventually(lambda: copied(seat))
        assert (copied(seat), seat.sent) == (["pick these words"], [])


async def test_the_theme_is_remembered_unless_the_settings_name_one(sit):
    async with sit() as seat:
        await seat.type("/theme pink", ENTER, "/theme", ENTER)
        await seat.see("no theme 'pink'")
        assert not seat.app.current_theme.dark
        await eventually((paths.state_folder() / "theme").exists)
    async with sit() as seat:
        assert not seat.app.current_theme.dark
    async with sit(theme="dark") as seat:
        assert seat.app.current_theme.dark


async def test_a_new_theme_repaints_every_cell(sit):
    def all_light():
        cells = [cell for row in seat.app.screen._compositor.render_strips() for cell in row]
        return all(min(cell.style.bgcolor.triplet) > 180 for cell in cells)

    async with sit(banner="scripted") as seat:
        await seat.type("/theme light", ENTER)
        await eventually(all_light)


@pytest.mark.parametrize("keys", [F1, "/help\r"])
async def test_help_lists_every_command_and_key(sit, keys):
    async with sit((120, 40)) as seat:
        seat.status(goal=GOAL)
        await seat.type(keys)
        await seat.see(*(f"/{name}" for name in slash.NAMES), *(key for key, _ in KEYS))
        await seat.type(ESCAPE)
        await seat.lose("Commands")
        assert seat.sent == []


async def test_typing_closes_the_help_and_loses_nothing(sit):
    async with sit() as seat:
        await seat.type(F1, "hello", ENTER)
        assert seat.sent == [Submit("hello")]


async def test_the_picker_searches(sit):
    async with sit() as seat:
        seat.emit(protocol.SessionsListed(SESSIONS))
        await seat.see("Fix the [/x] parser", "Write docs", "2 h ago")
        await seat.type("zzz", ENTER)
        await seat.see("No session matches")
        await seat.type(ctrl("u"), "the FIX", DOWN, DOWN, ENTER)
        assert seat.sent == [Submit("/resume id2")]
        await seat.lose("Sessions")


async def test_the_title_shows_the_state_and_no_foreign_escape(sit):
    async with sit() as seat:
        seat.status(goal=replace(GOAL, text="Fix\x07\x1b]0;x\x07\nit", status="achieved"))
        assert seat.written[-1] == "\x1b]2;✓ Goal achieved · Fix it\x1b\\"


@pytest.mark.parametrize(("bell", "rings"), [(True, 3), (False, 0)])
async def test_the_bell_rings_for_news_but_not_for_a_replay(sit, bell, rings):
    news = protocol.GoalPaused("stalled", ""), protocol.GoalAchieved(GOAL)
    async with sit(bell=bell) as seat:
        seat.emit(protocol.SessionOpened("s", news), *news, protocol.QuestionAsked(1, QUESTION))
        assert "".join(seat.written).count("\a") == rings


@pytest.mark.parametrize(
    "event",
    [protocol.QuestionAsked(1, QUESTION), protocol.SessionsListed(SESSIONS), protocol.UserSaid("")],
)
async def test_it_survives_any_size(sit, event):
    async with sit(banner="scripted model") as seat:
        seat.status(goal=GOAL, activity="Working", queued=("a", "b"))
        await seat.type("日本語 " * 30, ctrl("a"), "/")
        seat.emit(event)
        for size in ((40, 10), (12, 5), (3, 3), (1, 1), (300, 2)):
            await seat.pilot.resize_terminal(*size)
            await seat.type(ctrl("t"), F1 if size == (12, 5) else "")
            await seat.pilot.pause()
        await seat.pilot.resize_terminal(120, 40)
        await seat.see("● Pursuing goal", "日本語")


async def test_two_ctrl_c_quit_even_after_a_refusal(sit):
    async with sit() as seat:
        seat.emit(protocol.InputReturned("/nonsense"))
        await seat.type(ctrl("c") * 2)
        await eventually(lambda: seat.app.return_code == 0)


async def test_a_sentence_that_starts_like_quit_does_not_quit(sit):
    async with sit() as seat:
        await seat.type("/exit codes are wrong", ENTER)
        await seat.see("/quit takes no argument")
        assert seat.sent == []


@pytest.mark.parametrize("lines", ["/help\n/goal Tidy up", "/theme dark\n/check true"])
async def test_several_lines_are_never_one_of_the_screens_commands(sit, lines):
    async with sit() as seat:
        await seat.type(pasted(lines), ENTER)
        assert seat.sent == [Submit(lines)]


async def test_a_command_typed_at_the_picker_is_a_command(sit):
    async with sit() as seat:
        seat.emit(protocol.SessionsListed(SESSIONS))
        await seat.type("/goal status", ENTER)
        assert seat.sent == [Submit("/goal status")]


@pytest.mark.parametrize("band", [DARK.added, DARK.removed])
def test_diff_bands_stay_dark_in_256_colours(band):
    reduced = Color.parse(band).downgrade(ColorSystem.EIGHT_BIT)
    assert max(reduced.get_truecolor()) < 60
