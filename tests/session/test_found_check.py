"""A goal with no check gets the project's own tests."""

import pytest

from goaltui import protocol
from goaltui.protocol import Resume
from tests.support.strict_api import approving, call, objections, say, verdict

TEST = """import unittest, greet
class Greeting(unittest.TestCase):
    def test_hello(self):
        self.assertEqual(greet.greet(), "Hello")
    def test_database(self):
        raise ConnectionError
"""
DONE = say("Done.")
EXAMINED = {"examiner_model": "examiner"}


def bash(command):
    return call("bash", command=command)


BREAK = bash("sed -i s/Hello/Helo/ greet.py")


@pytest.fixture(autouse=True)
def greeter(space):
    space.write("greet.py", "def greet():\n    return 'Hello'\n")
    space.write("test_greet.py", TEST)
    space.write("Makefile", f"test:\n\techo >> {space.root}/runs; python3 -B -m unittest\n")
    space.commit_all()


async def test_the_agent_hears_of_the_start_and_of_the_test_that_it_broke(serve, drive):
    api = serve([BREAK, DONE, bash("git checkout greet.py; touch notes"), DONE], [approving()])
    session = drive(api)
    assert await session.ending("/goal Tidy up") == "achieved"
    assert session.goal.found_check == "make test" and "Found the project's tests" in session.cards
    assert "FAILED test_greet.py: Greeting.test_database" in api.agent[0].text.replace("::", ".")
    told = api.agent[2].latest.rpartition("This check failed")[2]
    assert "test_hello" in told and "Helo" in told and "test_database" not in told
    assert "test_database" in session.cards.rpartition("Not examined")[2]


async def test_a_restart_does_not_run_the_start_again(space, serve, drive):
    api = serve([bash("touch notes"), DONE], [verdict("blocked"), verdict("done")])
    first = drive(api)
    assert await first.ending("/goal Take notes") == "blocked"
    await first.close()
    assert await drive(api, reopen=True).ending(Resume()) == "achieved"
    assert space.read("../runs") == "\n" * 3  # the start, and each review


async def test_a_check_from_the_user_replaces_it(serve, drive):
    session = drive(serve([BREAK, DONE]), max_turns=1)
    assert await session.ending("/goal Tidy up") == "turn_budget"
    assert await session.ending("/check true", Resume()) == "achieved"
    assert not session.goal.found_check


@pytest.mark.parametrize(("answer", "runs"), [("yes", True), ("no", False)])
async def test_with_no_sandbox_it_needs_the_users_yes(space, serve, drive, answer, runs):
    session = drive(serve([DONE]), permissions="ask")
    session.send("/goal Look around")
    await session.answer("no")  # to allowing everything
    assert (await session.answer(answer)).body == "make test"
    await session.until(lambda: session.of(protocol.GoalAchieved))
    assert space.has("../runs") == runs == session.goal.review.is_proved
    assert ("changed no file" in session.cards) == runs


@pytest.mark.parametrize(("pattern", "ending"), [("test_*.py", "achieved"), ("a*", "needs_review")])
async def test_only_a_pattern_allows_changing_a_failing_test(serve, drive, pattern, ending):
    goal = "Drop the database test"
    work = bash("sed -i 's/raise ConnectionError/pass/' test_greet.py")
    session = drive(serve([work, DONE], [approving(goal)]), tests_may_change=(pattern,))
    assert await session.ending(f"/goal {goal}") == ending
    assert (f"“{goal}”" in session.goal.detail) == (ending == "needs_review")


async def test_a_dispute_pauses_at_once_even_if_the_judge_sides_with_the_examiner(serve, drive):
    script = [bash("touch a"), DONE, say("The goal never asks for that.")]
    api = serve(script, [verdict("done"), verdict("continue")], [objections("test -e b")])
    session = drive(api, auto_check=False, **EXAMINED)
    assert await session.ending("/goal Make a file") == "needs_review"
    assert "test -e b" in session.goal.detail and "never asks" in session.goal.detail
    assert "test -e b" in api.judge[-1].text and session.goal.total.turns == 2


async def test_the_examiner_can_run_the_old_code_and_sees_its_last_round(serve, drive):
    def respond(request):
        if request.is_judge:
            return verdict("done")
        if not request.is_examiner:
            return DONE if request.results else script.pop(0)
        if request.results:
            return answers.pop(0)
        switch = request.text.rpartition("`sh ")[2].partition(" new`")[0]
        return bash(f"sh {switch} old; cat greet.py; ls; sh {switch} new; cat greet.py a")

    script = [bash("echo heron > a; sed -i s/Hello/Hi/ greet.py"), bash("touch b")]
    answers = [objections("test -e b"), objections()]
    session = drive(api := serve(respond), auto_check=False, **EXAMINED)
    assert await session.ending("/goal Say Hi") == "achieved"
    old, _, new = api.examiner[1].latest.partition("has the new code")
    assert "Hello" in old and "\na\n" not in old and "'Hi'" in new and "heron" in new
    assert "your_last_round" in api.examiner[2].text and session.goal.examination.ran
    assert "background" not in str(api.examiner[0].body["tools"])
