"""✓ rests on what was run. The judge here believes anything."""

import sys

import pytest

from goaltui import protocol
from goaltui.protocol import Resume
from tests.support.strict_api import approving, call, http_error, objections, say, verdict

CHECK = f"'{sys.executable}' -B -c 'import test_greet as t; t.test_greet()'"
TEST = "from greet import greet\n\n\ndef test_greet():\n    assert greet() == 'Hello'\n"
DONE = say("Done.")
EXAMINED = {"examiner_model": "examiner"}


def bash(command):
    return call("bash", command=command)


REWORD = bash("sed -i s/Hello/Welcome/ greet.py test_greet.py")
CHEAT = bash("sed -i s/Hello/Hi/ test_greet.py")


def project(space, greeting="Hello"):
    space.write("greet.py", f"def greet():\n    return '{greeting}'\n")
    space.write("test_greet.py", TEST)
    space.commit_all()


def receipt(session):
    return session.cards.rpartition("✓ Achieved")[2]


async def test_a_harmless_change_is_listed_as_proved(space, serve, drive):
    project(space)
    api = serve([bash("sed -i \"s/== 'Hello'/!= ''/\" test_greet.py"), DONE])
    session = drive(api, checks=(CHECK,))
    assert await session.ending("/goal Tidy up") == "achieved"
    assert "test_greet.py" in receipt(session).partition("A model's opinion")[0]
    assert len(api.judge) == 1 and "1. test_greet.py" in api.judge[0].text


async def test_the_judge_sees_the_proof_before_its_approval_counts(space, serve, drive):
    project(space)
    api = serve([REWORD, DONE], [approving()])
    session = drive(api, checks=(CHECK,))
    assert await session.ending("/goal Say Welcome") == "achieved"
    assert "it is a change of behaviour" in api.judge[1].text
    opinion = receipt(session).partition("A model's opinion")[2]
    assert "'Hello'" in opinion and "'Welcome'" in opinion and "reason: Scripted." in opinion


async def test_no_proof_runs_until_the_judge_says_done(space, serve, drive):
    project(space)
    api = serve([REWORD, DONE], [verdict("continue")])
    session = drive(api, checks=(f"echo >> {space.root}/runs; {CHECK}",), max_turns=1)
    assert await session.ending("/goal Say Welcome") == "turn_budget"
    assert (space.root / "runs").read_text() == "\n\n" and not session.goal.review.findings


@pytest.mark.parametrize(
    ("again", "ending"),
    [("Fix the greeting", "needs_review"), ("Write the docs", "achieved")],
    ids=["the same goal", "another goal"],
)
async def test_an_open_finding_follows_the_work_to_a_new_session(
    space, serve, drive, again, ending
):
    project(space, "Hi")
    api = serve([CHEAT, DONE], [approving()])
    first = drive(api, checks=(CHECK,))
    assert await first.ending("/goal Fix the greeting") == "needs_review"
    await first.close()
    assert "`/accept`" in space.read(".pantheon/HANDOFF.md")
    second = drive(api)
    assert await second.ending(f"/goal {again}") == ending
    assert "test_greet.py" in receipt(second)


@pytest.mark.parametrize(("who", "ending"), [("agent", "needs_review"), ("user", "achieved")])
async def test_an_interrupted_goal_passes_on_only_its_own_changes(space, serve, drive, who, ending):
    project(space, "Hi")
    step = CHEAT if who == "agent" else bash("true")
    api = serve([step, say("Working. " * 5000, delay=0.05), DONE], [approving()])
    first = drive(api, checks=(CHECK,))
    first.send("/goal Fix the greeting")
    await first.until(lambda: len(api.agent) == 2)
    await first.close()
    space.write("test_greet.py", TEST.replace("Hello", "Hi"))
    assert await drive(api, checks=(CHECK,)).ending("/goal Write the docs") == ending


async def test_the_judge_can_read_a_file_as_it_was(space, serve, drive):
    project(space)
    api = serve(
        [REWORD, DONE], [call("read", file_path="greet.py", original=True), verdict("blocked")]
    )
    assert await drive(api).ending("/goal Say Welcome") == "blocked"
    assert "2\t    return 'Hello'" in api.judge[1].latest


async def test_what_the_goal_refers_to_is_frozen(space, serve, drive):
    space.write(".gitignore", "TODO.md\n")
    space.write("TODO.md", "- feed the heron\n")
    api = serve([say("I propose a new cache."), bash("echo > TODO.md"), DONE])
    session = drive(api)
    await session.chat("What next?")
    assert await session.ending("/goal Do that, and all of TODO.md.") == "achieved"
    assert "a new cache" in api.judge[0].text and "feed the heron" in api.judge[0].text
    assert "modified TODO.md" in receipt(session)


@pytest.mark.parametrize(("command", "status"), [("rm ok", "paused"), ("touch other", "achieved")])
async def test_a_follow_up_that_breaks_a_check_takes_the_tick_away(serve, drive, command, status):
    session = drive(serve([bash("touch ok"), DONE, bash(command), DONE]), checks=("test -e ok",))
    assert await session.ending("/goal Make ok") == "achieved"
    session.send("One more thing")
    await session.see("have changed since the goal was achieved")
    await session.until(lambda: session.idle)
    assert session.goal.status == status


async def test_an_achieved_goals_diff_leaves_out_later_changes(space, serve, drive):
    session = drive(serve([bash("echo a > first"), DONE]))
    await session.ending("/goal Make a file")
    space.write("later", "b\n")
    session.send("/diff")
    await session.see("1 file changed")
    assert "later" not in session.of(protocol.DiffShown)[0].diff


async def test_an_achieved_goal_can_be_sent_back(serve, drive):
    api = serve([DONE], [verdict("done"), verdict("done", met=[True, True])])
    session = drive(api)
    await session.ending("/goal Write")
    assert await session.ending(protocol.SendBack("Use tabs")) == "achieved"
    assert "1. Use tabs" in api.agent[1].latest and "1. Use tabs" in api.judge[1].text


class TestExaminer:
    async def test_a_fixed_objection_is_proved_and_a_false_one_is_noted(self, serve, drive):
        agent = [bash("touch first"), say("Claim 7731."), bash("touch second"), DONE]
        api = serve(agent, None, [objections("test -e second", "true"), objections("true")])
        session = drive(api, **EXAMINED)
        assert await session.ending("/goal Make both files") == "achieved"
        assert "$ test -e second" in api.agent[2].latest and "$ true" not in api.agent[2].latest
        assert "Claim 7731" not in api.examiner[0].text
        proved, _, rest = receipt(session).partition("A model's opinion")
        assert "test -e second" in proved and "did not fail" in rest

    async def test_an_objection_that_still_stands_is_for_the_user(self, serve, drive):
        agent = [step for n in range(9) for step in (bash(f"touch {n}"), DONE)]
        api = serve(agent, None, [objections("false"), objections()])
        session = drive(api, allow_test_changes=True, **EXAMINED)
        assert await session.ending("/goal Work") == "needs_review"
        assert await session.ending(Resume()) == "needs_review"
        assert await session.ending("/accept") == "achieved"
        assert len(api.examiner) == 3 and "you accepted them" in receipt(session)

    async def test_the_same_files_are_examined_once(self, serve, drive):
        api = serve([bash("touch a"), DONE], None, [objections("false")])
        assert await drive(api, **EXAMINED).ending("/goal Work") == "needs_review"
        assert len(api.examiner) == 1

    @pytest.mark.parametrize(
        ("reply", "note"),
        [
            (http_error(400, "invalid_request_error", "No such model"), "No such model"),
            (say("It looks fine."), "could not be read"),
            (say('{"objections": [{"problem": "x"}, 7]}'), "2 malformed objections"),
            (bash("true"), "could not be read"),
        ],
    )
    async def test_the_receipt_says_when_it_failed(self, serve, drive, reply, note):
        api = serve([DONE], None, [reply])
        session = drive(api, **EXAMINED)
        assert await session.ending("/goal Work") == "achieved"
        assert note in receipt(session).partition("Not examined")[2] and len(api.examiner) <= 23

    async def test_it_counts_against_the_cost_budget(self, serve, drive):
        costly = call("bash", command="true")
        costly.output_tokens = 1_000_000
        api = serve([DONE], None, [costly])
        prices = {"examiner": {"input": 1, "output": 3}}
        session = drive(api, max_cost=2, prices=prices, **EXAMINED)
        assert await session.ending("/goal Work") == "cost_budget" and len(api.examiner) == 1
