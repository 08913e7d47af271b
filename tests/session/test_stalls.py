"""A goal that goes nowhere is paused soon, and one that goes slowly is not."""

import itertools
import json

import pytest

from goaltui.agent import prompts
from tests.support.strict_api import call, say, verdict


def bash(command):
    return call("bash", command=command)


def each_turn(step, ruling=None):
    """A model that makes the call `step(n)` in turn n, and a judge that is never satisfied."""
    turns = itertools.count(1)

    def respond(request):
        if request.is_judge:
            return ruling or verdict("continue")
        return say("Did a step.") if request.results else step(next(turns))

    return respond


def judged(progress):
    return say(json.dumps({"verdict": "continue", "reason": "Go on.", "progress": progress}))


@pytest.mark.parametrize(
    "commands",
    [["false"], ["date +%N"], ["date +%N >> log; false"], ["echo a", "echo b"]],
    ids=["failing", "varying output", "failing with a log", "two in turn"],
)
async def test_repeated_calls_pause_the_goal_within_40_calls(serve, drive, commands):
    steps = itertools.cycle(commands)
    api = serve(lambda request: verdict("continue") if request.is_judge else bash(next(steps)))
    assert await drive(api).ending("/goal Fix it") == "stalled"
    assert len(api.agent) <= 40 and prompts.REPEATING in api.agent[5].text


@pytest.mark.parametrize(
    "step",
    [
        lambda n: bash(f"false # attempt {n}"),
        lambda n: call("bash", command="false", timeout=60 + n),
        lambda n: call("edit", file_path="a.txt", old_string=f"guess {n}", new_string="b"),
    ],
    ids=["a comment", "the timeout", "the text to replace"],
)
async def test_small_changes_to_a_failing_call_hide_no_loop(space, serve, drive, step):
    space.write("a.txt", "a")
    steps = map(step, itertools.count())
    api = serve(lambda request: verdict("continue") if request.is_judge else next(steps))
    assert await drive(api).ending("/goal Fix it") == "stalled"
    assert len(api.agent) <= 40


async def test_a_repeated_call_that_gets_work_done_is_left_alone(space, serve, drive):
    api = serve([*(bash("echo row >> rows") for _ in range(12)), say("Done.")])
    assert await drive(api).ending("/goal Collect rows") == "achieved"
    assert space.read("rows").count("row") == 12 and len(api.judge) == 1


@pytest.mark.parametrize(
    ("step", "ruling"),
    [
        (lambda n: bash(f"echo look {n}"), None),
        (lambda n: call("write", file_path="a.txt", content=str(n % 2)), None),
        (lambda n: call("write", file_path="notes.md", content=str(n)), judged(False)),
    ],
    ids=["new commands", "back and forth", "the judge sees no progress"],
)
async def test_busywork_hides_no_stall(serve, drive, step, ruling):
    session = drive(serve(each_turn(step, ruling)))
    assert await session.ending("/goal Fix it") == "stalled"
    assert session.goal.spent.turns == 5


@pytest.mark.parametrize(
    ("step", "ruling", "checks"),
    [
        (lambda n: call("write", file_path=f"{n}.txt", content="x"), None, ()),
        (lambda n: bash(f"echo {n} > ../done"), None, ("cat ../done; false",)),
        (lambda n: bash(f"echo look {n}"), judged(True), ()),
    ],
    ids=["new files", "the check's result moves", "the judge sees progress"],
)
async def test_slow_progress_is_not_stopped(serve, drive, step, ruling, checks):
    session = drive(serve(each_turn(step, ruling)), checks=checks, max_turns=7)
    assert await session.ending("/goal Fix it") == "turn_budget"


async def test_a_check_that_hangs_twice_pauses_the_goal(space, serve, drive):
    api = serve([say("Done.")])
    session = drive(api, checks=("echo >> ../runs; sleep 600",), check_timeout=0.3)
    assert await session.ending("/goal Fix it") == "stalled"
    assert (space.root / "runs").read_text() == "\n\n" and "check_timeout" in session.goal.detail
