import base64
import signal
import time

import pytest
from rich.color import Color, ColorSystem

from goaltui import protocol
from goaltui.protocol import Close, Interrupt, Submit
from goaltui.ui import connection
from goaltui.ui.drawing.palette import DARK
from goaltui.ui.footer import STATES
from goaltui.ui.keys import KEYS
from goaltui.ui.transcript.widget import Transcript
from goaltui.util import paths
from goaltui.util.records import replace
from tests.ui.user import (
    COMMANDS,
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


def copied(user):
    sequences = [text for text in user.written if text.startswith("\x1b]52;c;")]
    return [base64.b64decode(text[7:-1]).decode() for text in sequences]


async def test_a_new_session_is_welcomed_and_an_old_one_is_not(open_app):
    async with open_app((80, 24)) as user:
        await user.see("/goal TEXT", "/check COMMAND", "F1")
        assert not any(state[2:] in user.text for state in STATES.values())
        user.emit(protocol.SessionOpened("s2", (protocol.UserSaid("from before"),)))
        await user.see("from before")
        assert "/goal TEXT" not in user.text


@pytest.mark.parametrize("key", [ctrl("c"), ESCAPE])
@pytest.mark.parametrize("status", [{"busy": True}, {"goal": GOAL}])
async def test_work_is_interrupted_and_the_typed_text_is_kept(open_app, key, status):
    async with open_app() as user:
        user.status(**status)
        await user.type("mine", key)
        assert (user.sent, user.typed) == ([Interrupt()], "mine")


@pytest.mark.parametrize("back", [UP, ctrl("z")])
async def test_idle_ctrl_c_clears_the_typed_text_recoverably(open_app, back):
    async with open_app() as user:
        await user.type("mine", ESCAPE, ctrl("c"))
        assert user.typed == ""
        await user.type(back)
        assert (user.sent, user.typed) == ([], "mine")


async def test_one_ctrl_c_does_not_quit(open_app):
    async with open_app() as user:
        await user.type("mine", ctrl("c"), ctrl("c"), "x", ctrl("c"), ctrl("c"))
        assert user.sent == []


@pytest.mark.parametrize("keys", [ctrl("c") * 2, ctrl("q"), "/quit\r", "/exit\r"])
async def test_quitting_closes_the_core(open_app, keys):
    async with open_app() as user:
        await user.type(keys)
        await eventually(lambda: user.app.return_code == 0)
    assert user.sent == [Close()]


async def test_a_signal_interrupts_and_a_stuck_core_is_not_waited_for(open_app, monkeypatch):
    monkeypatch.setattr(connection, "CLOSING_SECONDS", 0.01)
    core = FakeCore()
    core.send = core.sent.append
    async with open_app(core=core) as user:
        user.status(goal=GOAL)
        user.app.leave(signal.SIGTERM)
        user.app.leave(signal.SIGHUP)
        await eventually(lambda: user.app.return_code == 143)
    assert core.sent == [Interrupt(), Close()]


async def test_a_fault_in_the_screen_still_closes_the_core(open_app, monkeypatch):
    with pytest.raises(ZeroDivisionError):
        async with open_app() as user:
            monkeypatch.setattr(Transcript, "show", lambda *_: 1 / 0)
            user.emit(protocol.UserSaid("hello"))
            await eventually(lambda: not user.app.is_running)
    assert user.sent == [Close()]


async def test_the_transcript_streams_scrolls_and_expands(open_app):
    output = "\n".join(f"output {n}." for n in range(100))
    async with open_app() as user:
        user.emit(protocol.ReplyStreamed("Stream"), protocol.ReplyStreamed("ing"))
        await user.see("Streaming")
        user.emit(protocol.AgentReplied("Streaming"), protocol.ToolStarted("t", "read", "a.py"))
        user.emit(protocol.ToolFinished("t", True, output))
        await user.type(ctrl("o"))
        await user.see("output 99.")
        await user.type(PAGE_UP)
        await user.lose("output 99.")
        await user.type("hello", ENTER)
        await user.see("output 99.")


async def test_copying_the_last_reply(open_app):
    async with open_app() as user:
        await user.type("/copy", ENTER)
        await user.see("no reply to copy")
        user.emit(protocol.AgentReplied("**Done** ✓"))
        await user.type("/copy", ENTER)
        assert (copied(user), user.sent) == (["**Done** ✓"], [])
        await user.see("Asked the terminal to copy 10 characters.")


@pytest.mark.parametrize("busy", [False, True])
async def test_copying_a_selection(open_app, busy):
    async with open_app() as user:
        user.emit(protocol.SessionOpened("s", (protocol.AgentReplied("pick these words"),)))
        user.status(busy=busy)
        await user.see("pick these words")
        y = next(y for y, row in enumerate(user.rows) if "pick" in row)
        start, end = (user.rows[y].index("pick"), y), (user.rows[y].index("words") + 6, y)
        await user.pilot.mouse_down(offset=start)
        await user.pilot.hover(offset=end)
        await user.pilot.mouse_up(offset=end)
        await user.type("" if busy else ctrl("c"))
        await eventually(lambda: copied(user))
        assert (copied(user), user.sent) == (["pick these words"], [])


async def test_the_theme_is_remembered_unless_the_settings_name_one(open_app):
    async with open_app() as user:
        await user.type("/theme pink", ENTER, "/theme", ENTER)
        await user.see("no theme 'pink'")
        assert not user.app.current_theme.dark
        await eventually((paths.state_folder() / "theme").exists)
    async with open_app() as user:
        assert not user.app.current_theme.dark
    async with open_app(theme="dark") as user:
        assert user.app.current_theme.dark


async def test_a_new_theme_repaints_every_cell(open_app):
    def all_light():
        cells = [cell for row in user.app.screen._compositor.render_strips() for cell in row]
        return all(min(cell.style.bgcolor.triplet) > 180 for cell in cells)

    async with open_app(banner="scripted") as user:
        await user.type("/theme light", ENTER)
        await eventually(all_light)


@pytest.mark.parametrize("keys", [F1, "/help\r"])
async def test_help_lists_every_command_and_key(open_app, keys):
    async with open_app((120, 48)) as user:
        user.status(goal=GOAL)
        await user.type(keys)
        await user.see(
            *(f"/{name}" for c in COMMANDS for name in (c.name, *c.aliases)),
            *(key for key, _ in KEYS),
        )
        await user.type(ESCAPE)
        await user.lose("Commands")
        assert user.sent == []


async def test_typing_closes_the_help_and_loses_nothing(open_app):
    async with open_app() as user:
        await user.type(F1, "hello", ENTER)
        assert user.sent == [Submit("hello")]


async def test_the_picker_searches(open_app):
    async with open_app() as user:
        user.emit(protocol.SessionsListed(SESSIONS))
        await user.see("Fix the [/x] parser", "Write docs", "2 h ago")
        await user.type("zzz", ENTER)
        await user.see("No session matches")
        await user.type(ctrl("u"), "the FIX", DOWN, DOWN, ENTER)
        assert user.sent == [Submit("/resume id2")]
        await user.lose("Sessions")


async def test_the_title_shows_the_state_and_no_foreign_escape(open_app):
    async with open_app() as user:
        user.status(goal=replace(GOAL, text="Fix\x07\x1b]0;x\x07\nit", status="achieved"))
        assert user.written[-1] == "\x1b]2;✓ Goal achieved · Fix it\x1b\\"


@pytest.mark.parametrize(("bell", "rings"), [(True, 3), (False, 0)])
async def test_the_bell_rings_for_news_but_not_for_a_replay(open_app, bell, rings):
    news = protocol.GoalPaused("stalled", ""), protocol.GoalAchieved(GOAL)
    async with open_app(bell=bell) as user:
        user.emit(protocol.SessionOpened("s", news), *news, protocol.QuestionAsked(1, QUESTION))
        assert "".join(user.written).count("\a") == rings


@pytest.mark.parametrize(
    "event",
    [protocol.QuestionAsked(1, QUESTION), protocol.SessionsListed(SESSIONS), protocol.UserSaid("")],
)
async def test_it_survives_any_size(open_app, event):
    async with open_app(banner="scripted model") as user:
        user.status(goal=GOAL, activity="Working", queued=("a", "b"))
        await user.type("日本語 " * 30, ctrl("a"), "/")
        user.emit(event)
        for size in ((40, 10), (12, 5), (3, 3), (1, 1), (300, 2)):
            await user.pilot.resize_terminal(*size)
            await user.type(ctrl("t"), F1 if size == (12, 5) else "")
            await user.pilot.pause()
        await user.pilot.resize_terminal(120, 40)
        await user.see("● Pursuing goal", "日本語")


async def test_two_ctrl_c_quit_even_after_a_refusal(open_app):
    async with open_app() as user:
        user.emit(protocol.InputReturned("/nonsense"))
        await user.type(ctrl("c") * 2)
        await eventually(lambda: user.app.return_code == 0)


async def test_a_sentence_that_starts_like_quit_does_not_quit(open_app):
    async with open_app() as user:
        await user.type("/exit codes are wrong", ENTER)
        await user.see("/exit takes no argument")
        assert user.sent == []


@pytest.mark.parametrize("lines", ["/help\n/goal Tidy up", "/theme dark\n/check true"])
async def test_several_lines_are_never_one_of_the_screens_commands(open_app, lines):
    async with open_app() as user:
        await user.type(pasted(lines), ENTER)
        assert user.sent == [Submit(lines)]


async def test_a_command_typed_at_the_picker_is_a_command(open_app):
    async with open_app() as user:
        user.emit(protocol.SessionsListed(SESSIONS))
        await user.type("/goal status", ENTER)
        assert user.sent == [Submit("/goal status")]


@pytest.mark.parametrize("band", [DARK.added, DARK.removed])
def test_diff_bands_stay_dark_in_256_colours(band):
    reduced = Color.parse(band).downgrade(ColorSystem.EIGHT_BIT)
    assert max(reduced.get_truecolor()) < 60
