import signal

import pytest

from goaltui.protocol import Answer, Choice, Close, Question, QuestionAsked
from goaltui.ui.app import Detaching
from tests.ui.user import ENTER, ESCAPE, GOAL, ctrl, eventually

OFFERED = Detaching(offered=True)


async def ending(user):
    await eventually(lambda: user.app.return_code is not None)
    assert user.core.left
    return user.app.detached, user.sent


async def test_detaching_leaves_the_core_open(open_app):
    async with open_app(detaching=OFFERED) as user:
        user.status(goal=GOAL, resumable=True)
        await user.type("/detach", ENTER)
        await ending(user)
    assert (user.app.detached, user.sent, user.app.resumable_session) == (True, [], None)


async def test_a_session_that_cannot_detach_says_so(open_app):
    async with open_app() as user:
        await user.type("/detach", ENTER)
        await user.see("cannot be detached")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [("d" + ENTER, (True, [])), ("q" + ENTER, (False, [Close()])), (ctrl("q"), (False, [Close()]))],
)
async def test_quitting_a_running_goal_offers_to_detach(open_app, keys, expected):
    async with open_app(detaching=OFFERED) as user:
        user.status(goal=GOAL)
        await user.type("/quit", ENTER)
        await user.see("[d] Detach", "▸ [s] Stay")
        await user.type(keys)
        assert await ending(user) == expected


async def test_staying_brings_the_cores_question_back(open_app):
    async with open_app(detaching=OFFERED) as user:
        user.status(goal=GOAL)
        user.emit(QuestionAsked(1, Question("Run it?", "", (Choice("no", "n", "No"),))))
        await user.type(ctrl("q"))
        await user.see("[d] Detach")
        await user.type(ESCAPE)
        await user.see("▸ [n] No")
        await user.type(ENTER)
        assert user.sent == [Answer(1, "no")]


async def test_nothing_is_asked_if_no_goal_is_running(open_app):
    async with open_app(detaching=OFFERED) as user:
        await user.type(ctrl("q"))
        assert await ending(user) == (False, [Close()])


async def test_closing_an_attached_terminal_only_detaches(open_app):
    async with open_app(detaching=Detaching(offered=True, on_signal=True)) as user:
        user.status(goal=GOAL)
        user.app.leave(signal.SIGHUP)
        assert await ending(user) == (True, [])


async def test_a_core_that_ends_by_itself_is_not_shown_as_working(open_app):
    async with open_app() as user:
        user.status(goal=GOAL, busy=True)
        user.core.closed.set()
        await user.see("process has ended", "Goal paused")
        await user.type("too late", ENTER)
        assert (user.sent, user.typed) == ([], "too late")
