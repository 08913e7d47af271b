import pytest

from goaltui.protocol import (
    Answer,
    Choice,
    Interrupt,
    Question,
    QuestionAsked,
    QuestionClosed,
    Submit,
    ToolStarted,
)
from goaltui.ui.panels import question
from tests.ui.seat import (
    DOWN,
    ENTER,
    ESCAPE,
    F1,
    GOAL,
    PAGE_DOWN,
    TAB,
    ctrl,
    eventually,
    pasted,
)

CHOICES = (Choice("once", "y", "Yes, once"), Choice("all", "a", "Always"), Choice("no", "n", "No"))


def asked(body="rm -rf build", **fields):
    return QuestionAsked(7, Question("Run [b]this?", body, CHOICES, **fields))


@pytest.fixture
def quiet(monkeypatch):
    def set_to(seconds):
        monkeypatch.setattr(question, "QUIET_SECONDS", seconds)
        monkeypatch.setattr(question, "QUIET_SECONDS_MID_DRAFT", seconds)

    return set_to


async def ask(seat, event):
    seat.emit(event)
    await seat.see("▸ [n] No")


async def test_keys_typed_as_it_appears_go_to_the_draft(sit, quiet):
    quiet(3600)
    async with sit() as seat:
        await seat.type("s")
        seat.emit(asked())
        await seat.type("ay")
        await seat.see("Run [b]this?", "❯ say")
        await seat.type(ENTER, ENTER)
        assert seat.sent == [Submit("say")]


@pytest.mark.parametrize(
    ("keys", "choice"),
    [
        ("y" + ENTER, "once"),
        ("Yes" + ENTER, "once"),
        ("A" + ENTER, "all"),
        (ENTER, "no"),
        (ESCAPE, "no"),
        ("a" + ESCAPE, "no"),
        ("a" + DOWN + ENTER, "once"),
        (DOWN + ENTER, "once"),
    ],
)
async def test_answering(sit, keys, choice):
    async with sit() as seat:
        await ask(seat, asked())
        await seat.type(keys, "y")
        assert (seat.sent, seat.draft) == ([Answer(7, choice)], "y")
        await seat.lose("rm -rf build")


async def test_starting_a_message_or_pasting_approves_nothing(sit, quiet):
    async with sit() as seat:
        await ask(seat, asked())
        quiet(3600)
        await seat.type(pasted("y"), " okay")
        assert (seat.sent, seat.draft) == ([], "y okay")


async def test_a_second_question_is_not_answered_by_a_repeated_key(sit, quiet):
    async with sit() as seat:
        await ask(seat, asked())
        quiet(3600)
        await seat.type("y", ENTER)
        seat.emit(QuestionClosed(7), QuestionAsked(8, asked().question))
        await seat.type("y")
        assert seat.sent == [Answer(7, "once")]


async def test_only_the_call_that_waits_is_not_shown_as_running(sit):
    async with sit() as seat:
        seat.emit(ToolStarted("a", "bash", "ls"), ToolStarted("b", "bash", "make"))
        await ask(seat, asked(call_id="b"))
        await seat.see("ls  running…", "make  needs permission")
        seat.emit(QuestionClosed(7))
        await seat.see("make  running…")


async def test_ctrl_c_interrupts_and_the_core_withdraws_it(sit):
    async with sit() as seat:
        seat.status(goal=GOAL, busy=True)
        await ask(seat, asked())
        await seat.see("Ctrl+C interrupt")
        await seat.type(ctrl("c"))
        assert seat.sent == [Interrupt()]
        seat.emit(QuestionClosed(7))
        await seat.lose("rm -rf build")


async def test_hidden_characters_are_spelled_out(sit):
    async with sit() as seat:
        await ask(seat, asked("rm x\r\x1b[2Kls \u202e\u200b é"))
        await seat.see(r"rm x\r\x1b[2Kls \u202e\u200b é")


@pytest.mark.parametrize("size", [(120, 40), (80, 24), (40, 10)])
async def test_all_of_a_long_body_can_be_read_with_footer_and_banner_in_sight(sit, size):
    async with sit(size, banner="scripted model") as seat:
        seat.status(goal=GOAL)
        await ask(seat, asked("\n".join(f"step {n}." for n in range(60))))
        await seat.see("step 0.", "PgUp/PgDn")
        await seat.type(PAGE_DOWN * 60)
        await seat.see("step 59.", "scripted model", "[n] No")
        assert "● Pursuing goal" in seat.footer


async def test_a_draft_can_be_edited_before_it_is_approved(sit):
    async with sit() as seat:
        await ask(seat, asked("- tests pass", editable=True, remark="The audit found no gap."))
        await seat.see("The audit found no gap.")
        await seat.type(TAB, ctrl("e"), ENTER, "- any ", pasted("a\r\nb"), ESCAPE, "y", ENTER)
        assert seat.sent == [Answer(7, "once", "- tests pass\n- any a\nb")]


async def test_a_question_outlasts_the_help(sit):
    async with sit() as seat:
        await ask(seat, asked())
        await seat.type(F1)
        await seat.lose("rm -rf build")
        await seat.type(ESCAPE)
        await seat.see("rm -rf build")
        await eventually(lambda: "Waiting for you" in "".join(seat.written))
        assert seat.sent == []


async def test_a_letter_on_its_own_answers(sit):
    async with sit() as seat:
        await ask(seat, asked())
        await seat.type("a")
        await seat.lose("rm -rf build")
        assert (seat.sent, seat.draft) == ([Answer(7, "all")], "")


@pytest.mark.parametrize(
    "message", ["actually, wait", "a b", "You must not", "yes but", "not that"]
)
async def test_a_message_that_starts_with_a_choices_letter_answers_nothing(sit, message):
    async with sit() as seat:
        await ask(seat, asked())
        await seat.type(message, ENTER)
        await seat.see("▸ [n] No")
        assert seat.sent == [Submit(message)]


async def test_on_a_small_screen_the_command_comes_before_the_remark(sit):
    async with sit((40, 10)) as seat:
        await ask(seat, asked(remark="A long remark. " * 9 + "The end."))
        await seat.see("rm -rf build", "A long remark.")
        await seat.type(PAGE_DOWN * 9)
        await seat.see("The end.")
