import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goaltui.goal import events as e
from goaltui.goal.decision import Observation
from goaltui.goal.machine import MachineState, step
from goaltui.goal.state import Budget, CheckResult, Finding, Goal, Mark, Spend, Verdict
from goaltui.util.records import replace

GOAL = Goal("first", "Fix it", budget=Budget(turns=4, cost=1, seconds=100))
SKIPPED = Finding("key", "skipped", "test_a.py", "a test is skipped")
END = e.Finished()


def judged(ruling, **seen):
    return e.Judged(Verdict(ruling, "Why.", (Mark(0, ruling == "done"),)), Observation(**seen))


def play(*script, goal=GOAL, answered=True):
    """An outcome in the script ends the running job. The first turn is running at the start."""
    loop = MachineState()
    for item in (e.GoalStarted(goal), END, *script):
        if answered:
            loop, _ = step(loop, e.Answered())
        ends_job = isinstance(item, e.Outcome)
        loop, _ = step(loop, e.JobEnded(loop.job.generation, item) if ends_job else item)
    return loop


def turn(ruling, **seen):
    return [END, judged(ruling, **seen)]


IDLE = turn("continue", progressed=False)
CHEAT = turn("done", findings=(SKIPPED,))
EMPTY_WAIT = [*turn("wait"), END]
INTERRUPT = e.PauseRequested("interrupted")

# name: (script, the goal's reason or status, the job that runs then, turns counted)
TABLE = {
    "a turn is reviewed": ([END], "active", "review", 1),
    "done": (turn("done"), "achieved", None, 1),
    "continue": (turn("continue"), "active", "work", 2),
    "out of turns": (turn("continue") * 4, "turn_budget", None, 4),
    "done on the last turn": (turn("continue") * 3 + turn("done"), "achieved", None, 4),
    "resume grants turns": ([*turn("continue") * 4, e.Resumed(), END], "active", "work", 1),
    "blocked": (turn("blocked"), "blocked", None, 1),
    "a message unblocks": ([*turn("blocked"), e.MessageSent()], "active", "prepare", 0),
    "an early answer": ([END, e.MessageSent(), judged("blocked")], "active", "work", 2),
    "a message in a pause": ([INTERRUPT, END, e.MessageSent()], "interrupted", "chat", 1),
    "a message when achieved": ([*turn("done"), e.MessageSent(), END], "achieved", None, 1),
    "a pause holds a message": ([e.MessageSent(), INTERRUPT, END], "interrupted", None, 1),
    "stalled": (IDLE * 3, "stalled", None, 3),
    "progress resets a stall": (IDLE * 2 + turn("continue"), "active", "work", 4),
    "wait": (turn("wait", jobs_running=True), "active", "wait", 1),
    "waiting on a job": ([*turn("wait", jobs_running=True), END] * 3, "active", "work", 4),
    "waiting on nothing": (EMPTY_WAIT * 2 + turn("wait"), "stalled", None, 3),
    "a message ends a wait": ([*turn("wait"), e.MessageSent(), END], "active", "work", 2),
    "the agent is told once": (CHEAT, "active", "work", 2),
    "then the user": (CHEAT * 2, "needs_review", None, 2),
    "tests restored": (CHEAT + turn("done"), "achieved", None, 2),
    "weakened and stalled": (
        turn("continue", findings=(SKIPPED,), progressed=False) * 3,
        "needs_review",
        None,
        3,
    ),
    "accepted": ([*CHEAT * 2, e.Accepted(), CHEAT[1]], "achieved", None, 0),
    "cost": ([e.Spent(Spend(cost=1)), e.CheckBudgets(), END], "cost_budget", None, 1),
    "time": ([e.Spent(Spend(seconds=100)), e.CheckBudgets(), END], "time_budget", None, 1),
    "within budget": ([e.Spent(Spend(cost=0.99)), e.CheckBudgets()], "active", "work", 1),
    "an agent error": ([e.Failed("agent_error", "No.")], "agent_error", None, 1),
    "a message outranks done": ([END, e.MessageSent(), judged("done")], "active", "work", 2),
    "a rewind takes the tick away": ([*turn("done"), e.Rewound()], "user", None, 1),
    "a judge error": ([END, e.Failed("judge_error", "No.")], "judge_error", None, 1),
    "a late verdict": ([END, e.PauseRequested("user"), judged("done")], "user", None, 1),
    "a late verdict after resume": (
        [END, e.PauseRequested("user"), e.Resumed(), judged("done")],
        "active",
        "prepare",
        0,
    ),
    "a verdict on old criteria": (
        [END, e.CriteriaChanged("Fix it", ("More",), ()), judged("done")],
        "active",
        "review",
        1,
    ),
    "marked done": ([e.MarkedDone(), END], "achieved", None, 1),
    "a wanted job waits": (
        [INTERRUPT, e.JobWanted(e.Compact()), END],
        "interrupted",
        e.Compact(),
        1,
    ),
}


@pytest.mark.parametrize("name", TABLE)
def test_transition(name):
    script, *expected = TABLE[name]
    loop = play(*script)
    goal = loop.goal
    assert [goal.reason or goal.status, loop.job and loop.job.kind, goal.spent.turns] == expected


@pytest.mark.parametrize("ending", [e.Failed("agent_error", "Down."), INTERRUPT])
def test_a_turn_that_the_model_never_answered_is_not_counted(ending):
    assert play(ending, answered=False).goal.total.turns == 0


def test_a_failing_check_overrules_done():
    failed = CheckResult("pytest", 1)
    goal = play(*turn("done", checks=(failed,)), goal=replace(GOAL, checks=("pytest",))).goal
    assert (goal.status, goal.review.verdict.verdict) == ("active", "continue")


def test_resuming_keeps_the_totals():
    goal = play(e.Spent(Spend(cost=0.5)), INTERRUPT, END, e.Resumed(), END).goal
    assert (goal.spent, goal.total) == (Spend(turns=1), Spend(turns=2, cost=0.5))


def test_only_a_users_pause_lets_a_tool_finish():
    stops = [step(play(), e.PauseRequested(reason))[1][0] for reason in ("user", "interrupted")]
    assert stops == [e.Stop(gently=True), e.Stop(gently=False)]


def test_marks_follow_their_subgoals():
    marks = (Mark(0, False), Mark(1, False, "a"), Mark(2, True, "b"))
    verdict = e.Judged(Verdict("continue", "", marks), Observation())
    goal = replace(GOAL, subgoals=("A", "B"))
    loop = play(END, verdict, e.CriteriaChanged("Fix it", ("B",), ()), goal=goal)
    assert loop.goal.review.verdict.criteria == (Mark(0, False), Mark(1, True, "b"))


OUTCOMES = [END, END, e.Failed("agent_error", ""), CHEAT[1], IDLE[1]]
OUTCOMES += [judged(ruling) for ruling in ("done", "done", "continue", "blocked", "wait")]
COMMANDS = [
    *(e.PauseRequested(reason) for reason in ("user", "interrupted")),
    *(kind() for kind in (e.Resumed, e.Accepted, e.MarkedDone, e.Cleared, e.MessageSent)),
    *(kind() for kind in (e.MessagesTaken, e.CheckBudgets, e.Answered, e.Rewound)),
    e.Spent(Spend(cost=0.6)),
    e.JobWanted(e.Compact()),
    "new goal",
    "reword",
    "stale verdict",
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(OUTCOMES) | st.sampled_from(COMMANDS), min_size=10, max_size=50))
def test_no_order_of_events_breaks_the_loop(script):
    loop, running, began_for, stopped = MachineState(), None, None, False
    for number, item in enumerate(["new goal", *script]):
        event = {
            "new goal": e.GoalStarted(replace(GOAL, id=str(number))),
            "reword": e.CriteriaChanged(f"Text {number}", (), ()),
            "stale verdict": e.JobEnded(loop.generation - 1, judged("done")),
        }.get(item, item)
        ended = None
        if isinstance(item, e.Outcome):
            if running is None:
                continue
            event, ended, running = e.JobEnded(running.generation, item), running, None
        before, (loop, effects) = loop, step(loop, event)
        for effect in effects:
            match effect:
                case e.Stop():
                    stopped = True
                case e.Announce("achieved", goal) if not goal.marked_done:
                    assert ended and ended.kind == "review" and not stopped and before.active
                    assert began_for == (goal.id, goal.text), "another goal was judged"
                    assert item.verdict.verdict == "done" and not goal.review.findings
                case e.Start(kind):
                    assert running is None, "two jobs at once"
                    assert kind in ("chat", e.Compact()) or loop.active, "goal work in a pause"
                    running, stopped = effect, False
                    began_for = loop.goal and (loop.goal.id, loop.goal.text)
        assert not loop.active or running, "an active goal with nothing running would hang"
        assert loop.active or not running or stopped or running.kind in ("chat", e.Compact())
        assert not loop.goal or loop.goal.spent.turns <= loop.goal.budget.turns
        was_paused = before.goal and before.goal.status == "paused"
        if was_paused and loop.active:
            assert isinstance(event, e.Resumed | e.Accepted | e.GoalStarted | e.MessageSent)
