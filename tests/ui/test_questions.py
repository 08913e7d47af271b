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
from tests.ui.user import (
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
        monkeypatch.setattr(question, "QUIET_SECONDS_WHILE_WRITING", seconds)

    return set_to


async def ask(user, event):
    user.emit(event)
    await user.see("▸ [n] No")


async def test_keys_typed_as_it_appears_go_to_the_typed_text(open_app, quiet):
    quiet(3600)
    async with open_app() as user:
        await user.type("s")
        user.emit(asked())
        await user.type("ay")
        await user.see("Run [b]this?", "❯ say")
        await user.type(ENTER, ENTER)
        assert user.sent == [Submit("say")]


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
async def test_answering(open_app, keys, choice):
    async with open_app() as user:
        await ask(user, asked())
        await user.type(keys, "y")
        assert (user.sent, user.typed) == ([Answer(7, choice)], "y")
        await user.lose("rm -rf build")


async def test_starting_a_message_or_pasting_approves_nothing(open_app, quiet):
    async with open_app() as user:
        await ask(user, asked())
        quiet(3600)
        await user.type(pasted("y"), " okay")
        assert (user.sent, user.typed) == ([], "y okay")


async def test_a_second_question_is_not_answered_by_a_repeated_key(open_app, quiet):
    async with open_app() as user:
        await ask(user, asked())
        quiet(3600)
        await user.type("y", ENTER)
        user.emit(QuestionClosed(7), QuestionAsked(8, asked().question))
        await user.type("y")
        assert user.sent == [Answer(7, "once")]


async def test_only_the_call_that_waits_is_not_shown_as_running(open_app):
    async with open_app() as user:
        user.emit(ToolStarted("a", "bash", "ls"), ToolStarted("b", "bash", "make"))
        await ask(user, asked(call_id="b"))
        await user.see("ls  running…", "make  needs permission")
        user.emit(QuestionClosed(7))
        await user.see("make  running…")


async def test_ctrl_c_interrupts_and_the_core_withdraws_it(open_app):
    async with open_app() as user:
        user.status(goal=GOAL, busy=True)
        await ask(user, asked())
        await user.see("Ctrl+C interrupt")
        await user.type(ctrl("c"))
        assert user.sent == [Interrupt()]
        user.emit(QuestionClosed(7))
        await user.lose("rm -rf build")


async def test_hidden_characters_are_spelled_out(open_app):
    async with open_app() as user:
        await ask(user, asked("rm x\r\x1b[2Kls \u202e\u200b é"))
        await user.see(r"rm x\r\x1b[2Kls \u202e\u200b é")


@pytest.mark.parametrize("size", [(120, 40), (80, 24), (40, 10)])
async def test_all_of_a_long_body_can_be_read_with_footer_and_banner_in_sight(open_app, size):
    async with open_app(size, banner="scripted model") as user:
        user.status(goal=GOAL)
        await ask(user, asked("\n".join(f"step {n}." for n in range(60))))
        await user.see("step 0.", "PgUp/PgDn")
        await user.type(PAGE_DOWN * 60)
        await user.see("step 59.", "scripted model", "[n] No")
        assert "● Pursuing goal" in user.footer


async def test_a_draft_can_be_edited_before_it_is_approved(open_app):
    async with open_app() as user:
        await ask(user, asked("- tests pass", editable=True, remark="The audit found no gap."))
        await user.see("The audit found no gap.")
        await user.type(TAB, ctrl("e"), ENTER, "- any ", pasted("a\r\nb"), ESCAPE, "y", ENTER)
        assert user.sent == [Answer(7, "once", "- tests pass\n- any a\nb")]


async def test_a_question_outlasts_the_help(open_app):
    async with open_app() as user:
        await ask(user, asked())
        await user.type(F1)
        await user.lose("rm -rf build")
        await user.type(ESCAPE)
        await user.see("rm -rf build")
        await eventually(lambda: "Waiting for you" in "".join(user.written))
        assert user.sent == []


async def test_a_letter_on_its_own_answers(open_app):
    async with open_app() as user:
        await ask(user, asked())
        await user.type("a")
        await user.lose("rm -rf build")
        assert (user.sent, user.typed) == ([Answer(7, "all")], "")


@pytest.mark.parametrize(
    "message", ["actually, wait", "a b", "You must not", "yes but", "not that"]
)
async def test_a_message_that_starts_with_a_choices_letter_answers_nothing(open_app, message):
    async with open_app() as user:
        await ask(user, asked())
        await user.type(message, ENTER)
        await user.see("▸ [n] No")
        assert user.sent == [Submit(message)]


async def test_on_a_small_screen_the_command_comes_before_the_remark(open_app):
    async with open_app((40, 10)) as user:
        await ask(user, asked(remark="A long remark. " * 9 + "The end."))
        await user.see("rm -rf build", "A long remark.")
        await user.type(PAGE_DOWN * 9)
        await user.see("The end.")
