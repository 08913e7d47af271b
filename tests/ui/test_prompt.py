import pytest

from goaltui import limits
from goaltui.protocol import InputReturned, Interrupt, Pause, Recall, Resume, Submit
from tests.ui.seat import BACKSPACE, DOWN, ENTER, ESCAPE, NEW_LINE, TAB, UP, ctrl, pasted

LINES = [f"line {number}" for number in range(40)]


async def test_a_burst_is_applied_in_order(sit):
    async with sit() as seat:
        await seat.type("abc", BACKSPACE * 3, "XYZ-", ENTER, ctrl("p"), "a", pasted("b"), "c")
        await seat.type(ENTER, ctrl("r"), ctrl("c"))
        assert seat.sent == [Submit("XYZ-"), Pause(), Submit("abc"), Resume(), Interrupt()]


async def test_the_prompt_grows_and_then_scrolls(sit):
    async with sit() as seat:
        await seat.type("[/x] one", NEW_LINE, "two\x1b[13;2uthree")
        await seat.see("❯ [/x] one\n  two\n  three")
        await seat.type(NEW_LINE * 30, "last")
        await seat.see("↑ 20 more", "  last")
        await seat.type(ENTER, " ", ENTER)
        assert seat.sent == [Submit("[/x] one\ntwo\nthree" + "\n" * 30 + "last")]


@pytest.mark.parametrize("ending", ["\n", "\r", "\r\n"])
async def test_a_long_paste_is_one_chip_and_one_message(sit, ending):
    async with sit() as seat:
        await seat.type("see ", pasted(ending.join(LINES)), " ok")
        await seat.see("see [Paste #1: 40 lines] ok")
        assert seat.sent == []
        await seat.type(ENTER)
        assert seat.sent == [Submit("see " + "\n".join(LINES) + " ok")]


async def test_tab_unfolds_a_paste(sit):
    async with sit() as seat:
        await seat.type(pasted("\n".join(LINES)), TAB)
        assert seat.draft == "\n".join(LINES)


async def test_escape_codes_in_a_paste_never_reach_the_screen(sit):
    async with sit() as seat:
        await seat.type(pasted("a\x1b]0;title\x07\x1b[2Jb"))
        assert seat.draft == "ab"


async def test_too_much_is_refused_and_the_draft_is_kept(sit):
    async with sit() as seat:
        await seat.type("mine", pasted("x" * (limits.MESSAGE_CHARACTERS + 1)))
        await seat.see("The paste has 1,000,001 characters")
        assert seat.draft == "mine"
        await seat.type(pasted("x" * limits.MESSAGE_CHARACTERS), ENTER)
        await seat.see("The message has 1,000,004 characters", "mine[Paste #1")
        assert seat.sent == []


async def test_the_menu_describes_and_tab_completes(sit):
    async with sit() as seat:
        await seat.type("/sub")
        await seat.see("▸ /subgoal", "Add a criterion for the judge")
        await seat.type(TAB)
        await seat.see("/subgoal TEXT | list")
        assert seat.draft == "/subgoal "


@pytest.mark.parametrize("line", ["/goal", "/check", "/stat", "/nonsense", "/etc/hosts is wrong"])
async def test_enter_sends_what_is_typed(sit, line):
    async with sit() as seat:
        await seat.type(line, ENTER)
        assert seat.sent == [Submit(line)]


async def test_enter_takes_what_the_arrows_picked(sit):
    async with sit() as seat:
        await seat.type("/", DOWN, ENTER)
        assert (seat.draft, seat.sent) == ("/subgoal ", [])


async def test_escape_closes_the_menu_before_it_interrupts(sit):
    async with sit() as seat:
        seat.status(busy=True)
        await seat.type("/go", ESCAPE)
        assert seat.sent == []
        await seat.type(ESCAPE)
        assert (seat.draft, seat.sent) == ("/go", [Interrupt()])


async def test_files_are_completed(sit, tmp_path):
    (tmp_path / "my docs").mkdir()
    (tmp_path / "my docs" / "[b]notes.md").touch()
    async with sit() as seat:
        await seat.type("read @doc")
        await seat.see("▸ my docs/", "my docs/[b]notes.md")
        await seat.type(TAB, TAB, "or mail a@doc", TAB)
        assert seat.draft == 'read @"my docs/[b]notes.md" or mail a@doc'


async def test_history_spans_sessions_and_keeps_the_draft(sit):
    async with sit() as seat:
        await seat.type("first", ENTER, "/goal", ENTER)
    async with sit() as seat:
        await seat.type("unsent", UP)
        assert seat.draft == "/goal"
        await seat.type(UP, UP)
        assert seat.draft == "first"
        await seat.type(DOWN, DOWN)
        assert seat.draft == "unsent"


async def test_browsing_history_never_loses_a_draft(sit):
    async with sit() as seat:
        await seat.type("old", ENTER, "unsent", UP, "er", ENTER, UP, UP)
        assert seat.sent[-1] == Submit("older")
        assert seat.draft == "unsent"


async def test_a_shell_command_looks_like_one(sit):
    async with sit() as seat:
        await seat.type("!ls")
        await seat.see("shell command")


async def test_a_queued_message_is_shown_and_recalled(sit):
    async with sit() as seat:
        seat.status(busy=True, queued=("use [b]tabs",))
        await seat.see("queued: use [b]tabs")
        await seat.type(UP)
        assert seat.sent == [Recall()]
        seat.emit(InputReturned("use tabs"))
        await seat.type(" please")
        assert seat.draft == "use tabs please"


async def test_refused_text_can_be_mended_or_typed_over(sit):
    async with sit() as seat:
        seat.emit(InputReturned("/subgoal remove 9"))
        await seat.type(BACKSPACE, "1", ENTER)
        seat.emit(InputReturned("/nonsense"))
        await seat.type("hello", ENTER)
        assert seat.sent == [Submit("/subgoal remove 1"), Submit("hello")]


async def test_a_command_that_the_core_filled_in_is_typed_on(sit):
    async with sit() as seat:
        await seat.type("/amend", ENTER)
        seat.emit(InputReturned("/amend Fix it"))
        await seat.type(" well")
        assert seat.draft == "/amend Fix it well"


async def test_text_that_came_back_is_never_glued_to_the_next_line(sit):
    async with sit() as seat:
        await seat.type("/amend", ENTER)
        seat.emit(InputReturned("/amend Fix it"))
        await seat.type("/goal status", ENTER)
        seat.emit(InputReturned("/first"), InputReturned("/second"))
        await seat.type(ENTER, UP, UP)
        assert seat.sent[1:] == [Submit("/goal status"), Submit("/second")]
        assert seat.draft == "/first"


async def test_the_menu_has_room_for_wide_names(sit, tmp_path):
    (tmp_path / "日本語の名前.txt").touch()
    async with sit() as seat:
        await seat.type("@")
        await seat.see("▸ 日本語の名前.txt")


async def test_refused_text_never_replaces_a_draft(sit):
    async with sit() as seat:
        await seat.type("mine")
        seat.emit(InputReturned("refused"))
        await seat.see("Up brings it back")
        assert seat.draft == "mine"
        await seat.type(UP)
        assert seat.draft == "refused"
