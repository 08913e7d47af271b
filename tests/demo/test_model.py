"""The demo's script stays on track, whatever the user does meanwhile."""

import itertools
import os

import pytest

from goaltui import protocol
from goaltui.cli import demo as tour
from goaltui.demo import script
from goaltui.protocol import Interrupt, Pause, Resume, StartGoal
from tests.support.driver import Driver
from tests.support.harness import Screen
from tests.support.strict_api import say


@pytest.fixture
async def demo(tmp_path, monkeypatch):
    for name in ("PATH", "HOME"):  # the tour sets these for its process
        monkeypatch.setenv(name, os.environ.get(name, ""))
    session = Driver(tour._set_up(tmp_path, word_seconds=0.004))
    session.send(StartGoal(script.TOUR.goal))
    yield session
    await session.close()


@pytest.mark.slow
async def test_pauses_interrupts_and_messages_do_not_derail_it(demo):
    for calls, blow in zip((1, 3, 5, 6, 8), itertools.cycle([Pause(), Interrupt()]), strict=False):
        await demo.until(lambda calls=calls: len(demo.of(protocol.ToolStarted)) >= calls)
        await demo.ending(blow)
        await demo.chat("Hello?")
        assert demo.of(protocol.AgentReplied)[-1].text == script.OFF_SCRIPT.text
        demo.send(Resume())
    await demo.until(lambda: demo.goal.status == "achieved")
    assert demo.goal.review.checks[0].passed and not demo.goal.review.accepted


async def test_another_goal_is_never_achieved(demo):
    await demo.ending(Interrupt())
    assert await demo.ending("/goal clear", "/goal Write a compiler") == "blocked"


@pytest.mark.slow
def test_the_backlog_settles_its_conflict_and_lands_with_one_key(space, serve):
    screen = Screen(space, serve([say("The demo calls no server.")]).url, "demo")
    screen.see("3 achieved", seconds=240)
    screen.press("M")
    screen.see("Merged 3 goals", seconds=60)
    screen.press("Escape")
    screen.see("Goal achieved", footer=True)
    screen.send("!sort CHANGES | cut -c1-6 | paste -s -d,")
    screen.see("- Roun,- Show,- Take,Unrele")
