import pytest

from goaltui import limits
from goaltui.protocol import (
    CommandHelp,
    CommandsListed,
    InputReturned,
    Interrupt,
    Pause,
    Recall,
    Resume,
    Submit,
)
from tests.ui.user import BACKSPACE, DOWN, ENTER, ESCAPE, NEW_LINE, TAB, UP, ctrl, pasted

LINES = [f"line {number}" for number in range(40)]


async def test_a_burst_is_applied_in_order(open_app):
    async with open_app() as user:
        await user.type("abc", BACKSPACE * 3, "XYZ-", ENTER, ctrl("p"), "a", pasted("b"), "c")
        await user.type(ENTER, ctrl("r"), ctrl("c"))
        assert user.sent == [Submit("XYZ-"), Pause(), Submit("abc"), Resume(), Interrupt()]


async def test_the_prompt_grows_and_then_scrolls(open_app):
    async with open_app() as user:
        await user.type("[/x] one", NEW_LINE, "two\x1b[13;2uthree")
        await user.see("❯ [/x] one\n  two\n  three")
        await user.type(NEW_LINE * 30, "last")
        await user.see("↑ 20 more", "  last")
        await user.type(ENTER, " ", ENTER)
        assert user.sent == [Submit("[/x] one\ntwo\nthree" + "\n" * 30 + "last")]


@pytest.mark.parametrize("ending", ["\n", "\r", "\r\n"])
async def test_a_long_paste_is_one_label_and_one_message(open_app, ending):
    async with open_app() as user:
        await user.type("see ", pasted(ending.join(LINES)), " ok")
        await user.see("see [Paste #1: 40 lines] ok")
        assert user.sent == []
        await user.type(ENTER)
        assert user.sent == [Submit("see " + "\n".join(LINES) + " ok")]


async def test_tab_unfolds_a_paste(open_app):
    async with open_app() as user:
        await user.type(pasted("\n".join(LINES)), TAB)
        assert user.typed == "\n".join(LINES)


async def test_escape_codes_in_a_paste_never_reach_the_screen(open_app):
    async with open_app() as user:
        await user.type(pasted("a\x1b]0;title\x07\x1b[2Jb"))
        assert user.typed == "ab"


async def test_too_much_is_refused_and_the_typed_text_is_kept(open_app):
    async with open_app() as user:
        await user.type("mine", pasted("x" * (limits.MESSAGE_CHARACTERS + 1)))
        await user.see("The paste has 1,000,001 characters")
        assert user.typed == "mine"
        await user.type(pasted("x" * limits.MESSAGE_CHARACTERS), ENTER)
        await user.see("The message has 1,000,004 characters", "mine[Paste #1")
        assert user.sent == []


async def test_the_menu_describes_and_tab_completes(open_app):
    async with open_app() as user:
        await user.type("/sub")
        await user.see("▸ /subgoal", "Add a criterion for the judge")
        await user.type(TAB)
        await user.see("/subgoal TEXT | list")
        assert user.typed == "/subgoal "


async def test_the_menu_follows_the_cores_latest_list(open_app):
    async with open_app() as user:
        await user.type("/release-n")
        user.emit(CommandsListed((CommandHelp("release-notes", "[TAG]", "Write\x1b[2J them"),)))
        await user.see("▸ /release-notes  Write them")
        await user.type(TAB)
        await user.see("/release-notes [TAG]")


@pytest.mark.parametrize("line", ["/goal", "/check", "/stat", "/nonsense", "/etc/hosts is wrong"])
async def test_enter_sends_what_is_typed(open_app, line):
    async with open_app() as user:
        await user.type(line, ENTER)
        assert user.sent == [Submit(line)]


async def test_enter_takes_what_the_arrows_picked(open_app):
    async with open_app() as user:
        await user.type("/", DOWN, ENTER)
        assert (user.typed, user.sent) == ("/subgoal ", [])


async def test_escape_closes_the_menu_before_it_interrupts(open_app):
    async with open_app() as user:
        user.status(busy=True)
        await user.type("/go", ESCAPE)
        assert user.sent == []
        await user.type(ESCAPE)
        assert (user.typed, user.sent) == ("/go", [Interrupt()])


async def test_files_are_completed(open_app, tmp_path):
    (tmp_path / "my docs").mkdir()
    (tmp_path / "my docs" / "[b]notes.md").touch()
    async with open_app() as user:
        await user.type("read @doc")
        await user.see("▸ my docs/", "my docs/[b]notes.md")
        await user.type(TAB, TAB, "or mail a@doc", TAB)
        assert user.typed == 'read @"my docs/[b]notes.md" or mail a@doc'


async def test_history_spans_sessions_and_keeps_the_typed_text(open_app):
    async with open_app() as user:
        await user.type("first", ENTER, "/goal", ENTER)
    async with open_app() as user:
        await user.type("unsent", UP)
        assert user.typed == "/goal"
        await user.type(UP, UP)
        assert user.typed == "first"
        await user.type(DOWN, DOWN)
        assert user.typed == "unsent"


async def test_browsing_history_never_loses_text(open_app):
    async with open_app() as user:
        await user.type("old", ENTER, "unsent", UP, "er", ENTER, UP, UP)
        assert user.sent[-1] == Submit("older")
        assert user.typed == "unsent"


async def test_a_shell_command_looks_like_one(open_app):
    async with open_app() as user:
        await user.type("!ls")
        await user.see("shell command")


async def test_a_queued_message_is_shown_and_recalled(open_app):
    async with open_app() as user:
        user.status(busy=True, queued=("use [b]tabs",))
        await user.see("queued: use [b]tabs")
        await user.type(UP)
        assert user.sent == [Recall()]
        user.emit(InputReturned("use tabs"))
        await user.type(" please")
        assert user.typed == "use tabs please"


async def test_refused_text_can_be_edited_or_typed_over(open_app):
    async with open_app() as user:
        user.emit(InputReturned("/subgoal remove 9"))
        await user.type(BACKSPACE, "1", ENTER)
        user.emit(InputReturned("/nonsense"))
        await user.type("hello", ENTER)
        assert user.sent == [Submit("/subgoal remove 1"), Submit("hello")]


async def test_a_command_that_the_core_filled_in_is_typed_on(open_app):
    async with open_app() as user:
        await user.type("/amend", ENTER)
        user.emit(InputReturned("/amend Fix it"))
        await user.type(" well")
        assert user.typed == "/amend Fix it well"


async def test_text_that_came_back_is_never_glued_to_the_next_line(open_app):
    async with open_app() as user:
        await user.type("/amend", ENTER)
        user.emit(InputReturned("/amend Fix it"))
        await user.type("/goal status", ENTER)
        user.emit(InputReturned("/first"), InputReturned("/second"))
        await user.type(ENTER, UP, UP)
        assert user.sent[1:] == [Submit("/goal status"), Submit("/second")]
        assert user.typed == "/first"


async def test_the_menu_has_room_for_wide_names(open_app, tmp_path):
    (tmp_path / "日本語の名前.txt").touch()
    async with open_app() as user:
        await user.type("@")
        await user.see("▸ 日本語の名前.txt")


async def test_refused_text_never_replaces_typed_text(open_app):
    async with open_app() as user:
        await user.type("mine")
        user.emit(InputReturned("refused"))
        await user.see("Up brings it back")
        assert user.typed == "mine"
        await user.type(UP)
        assert user.typed == "refused"
