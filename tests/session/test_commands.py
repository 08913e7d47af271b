"""Slash commands, against the real core."""

import json

import pytest

from goaltui import limits, protocol
from goaltui.protocol import InputReturned, Interrupt, Resume
from goaltui.protocol.board import BoardOpened
from goaltui.session import catalog
from goaltui.session.commands.table import TABLE
from goaltui.util import paths
from tests.support.strict_api import call, say, verdict

ENDLESS = say("Working. " * 5000, delay=0.05)
TEST = "def test_add():\n    assert 2 + 2 == 4\n"


@pytest.fixture
async def running(serve, drive):
    session = drive(serve([ENDLESS]))
    session.send("/goal First goal")
    await session.until(lambda: session.of(protocol.ReplyStreamed))
    return session


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("/gaol x", "Did you mean /goal?"),
        ("/zzzz", "/help lists them"),
        ("/subgoal remove 1", "There is no subgoal 1"),
        ("/subgoal remove -1", "There is no subgoal -1"),
        ("/check remove", "There is no check number"),
        ("/goal pause", "No goal is set"),
        ("/goal done", "No goal is set"),
        ("/goal clear", "No goal is set"),
        ("/goal resume", "no goal to resume"),
        ("/accept", "No goal is set"),
        ("/accept all", "takes no argument"),
        ("/budget turns", "Use /budget turns 30"),
        ("/budget cost lots", "Cost must be"),
        ("/diff 1", "no goal, and so no turns"),
        ("/draft", "The goal is empty"),
        ("/compact", "nothing to compact"),
        ("/resume nope", "No session of this folder matches"),
        ("/model a b c", "Use /model NAME"),
        ("!", "The command is empty"),
        ("/goal " + "x" * (limits.GOAL_CHARACTERS + 1), "the limit is 50,000"),
        ("/subgoal " + "x" * (limits.SUBGOAL_CHARACTERS + 1), "the limit is 4,000"),
        ("x" * (limits.MESSAGE_CHARACTERS + 1), "the limit is 1,000,000"),
    ],
    ids=lambda value: value[:24],
)
async def test_bad_input_is_explained_and_given_back(space, serve, drive, line, message):
    session = drive(serve([say("Unreachable.")]))
    session.send(line)
    await session.until(lambda: session.of(InputReturned))
    assert message in session.cards and session.of(InputReturned) == [InputReturned(line)]
    assert catalog.latest(space.path) is None


@pytest.mark.parametrize("entry", [e for e in TABLE if e.handler], ids=lambda e: e.name)
async def test_every_command_in_the_table_answers(serve, drive, entry):
    session = drive(serve([say("Unreachable.")]))
    session.send(f"/{entry.name}")
    await session.until(
        lambda: (
            session.cards or session.of(BoardOpened) or len(session.of(protocol.SessionOpened)) == 2
        )
    )
    assert "internal error" not in session.cards and "Unknown" not in session.cards


async def test_a_word_is_a_subcommand_only_when_it_is_the_whole_argument(running):
    running.send("/subgoal remove dead code", "/subgoal list the files", "/subgoal clear it")
    running.send("/subgoal remove 2", "/subgoal LIST")
    await running.see("1. remove dead code\n  2. clear it")
    assert running.goal.subgoals == ("remove dead code", "clear it")


async def test_status_pause_stop_done_and_clear(running):
    running.send("/goal")
    await running.see("Goal: active")
    assert await running.ending("/goal stop") == "user"
    running.send("/goal status")
    await running.see("Goal: paused (by you)")
    assert await running.ending("/goal resume", "/goal done") == "achieved"
    assert "nothing was verified" in running.cards
    running.send("/goal clear")
    await running.until(lambda: running.goal is None)


async def test_replacing_an_unfinished_goal_asks_first(running):
    running.send("/goal Second goal")
    assert "First goal" in (await running.answer("no")).body
    await running.until(lambda: running.of(InputReturned) == [InputReturned("/goal Second goal")])
    assert (running.goal.text, running.goal.status) == ("First goal", "active")
    running.send("/goal Second goal")
    await running.answer("yes")
    await running.until(lambda: running.goal.text == "Second goal")


async def test_amend_and_budget_keep_the_progress(running):
    before = running.goal.id
    running.send("/amend Better words", "/budget turns 5 cost none time 1h")
    await running.see("Turns 1/5")
    goal = await running.until(lambda: running.goal.budget.turns == 5 and running.goal)
    assert (goal.id, goal.text, goal.budget.cost, goal.budget.seconds) == (
        before,
        "Better words",
        None,
        3600,
    )


async def test_a_check_runs_once_when_set_and_then_after_every_turn(space, serve, drive):
    session = drive(serve([say("Done.")]))
    session.send("/check echo ran >> ../runs", "/check no-such-program", "/check remove 2")
    await session.see("This check cannot run")
    assert await session.ending("/goal Answer") == "achieved"
    assert (space.root / "runs").read_text() == "ran\n" * 3  # and once on the goal's start


async def test_a_goal_without_checks_gets_a_hint_and_no_check(space, serve, drive):
    space.write("Cargo.toml", "[package]\n")
    session = drive(serve([say("Done.")]))
    assert await session.ending("/goal Answer") == "achieved"
    assert "/check COMMAND gives it one" in session.cards and session.goal.checks == ()


async def test_accept_ends_a_review_and_the_receipt_lists_the_tests(space, serve, drive):
    space.write("test_a.py", TEST.replace("4", "5"))
    api = serve([call("write", file_path="test_a.py", content=TEST), say("Ok.")])
    session = drive(api)
    assert await session.ending("/goal Fix it") == "needs_review"
    assert "assert 2 + 2 == 5" in session.cards and "weaken the tests" in api.agent[2].latest
    assert await session.ending("/accept") == "achieved"
    receipt = session.cards.partition("✓ Achieved")[2]
    assert "accepted by you" in receipt and "M test_a.py  +1 -1" in receipt and len(api.agent) == 3


async def test_diff_rewind_and_undo(space, serve, drive):
    space.write("a.txt", "zero\n")
    space.write(".gitignore", "*.log\n")
    agent = [
        call("write", file_path="a.txt", content="one\n"),
        say("One."),
        call("bash", command="echo two > a.txt; touch b.txt keep.log"),
        say("Two."),
    ]
    api = serve(agent, [verdict("continue"), verdict("done")])
    session = drive(api)
    assert await session.ending("/goal Count") == "achieved"
    session.send("/diff 2")
    await session.see("-one\n  +two")
    session.send("/rewind 3", "/rewind 1")
    assert (await session.answer("no")).body == "change  a.txt\ndelete  b.txt\ndelete  keep.log"
    assert "Give a turn from 0 to 2" in session.cards and space.read("a.txt") == "two\n"
    session.send("/rewind 0")
    await session.answer("yes")
    await session.until(lambda: session.goal.status == "paused" and session.idle)
    assert space.read("a.txt") == "zero\n" and not space.has("b.txt") and not space.has("keep.log")
    session.send("/rewind undo")
    await session.answer("yes")
    await session.see("Put 3 files back as before the last rewind")
    assert space.read("a.txt") == "two\n" and space.has("b.txt")
    assert await session.ending(Resume()) == "achieved"
    assert "put the files back" in api.agent[-1].latest


async def test_a_shell_escape_is_shown_and_told_to_the_agent(serve, drive):
    api = serve([say("Noted.")])
    session = drive(api)
    session.send("!echo $((40 + 2)); exit 3")
    finished = (await session.until(lambda: session.of(protocol.ToolFinished)))[0]
    assert (finished.output.strip(), finished.exit_code, api.requests) == ("42", 3, [])
    await session.chat("And?")
    assert "exit code 3" in api.agent[0].latest and "42" in api.agent[0].latest


async def test_an_interrupt_stops_a_shell_escape(space, serve, drive):
    session = drive(serve([say("Noted.")]))
    session.send("!sleep 300")
    await session.until(lambda: space.processes("sleep"))
    session.send(Interrupt())
    await session.until(lambda: not space.processes("sleep") and not session.status.busy)


async def test_model_switches_the_agent_and_the_judge(serve, drive):
    api = serve([say("Done.")])
    lines = ("/model claude-sonnet-5-6", "/model judge claude-haiku-4-5", "/goal Answer")
    assert await drive(api).ending(*lines) == "achieved"
    assert [r.body["model"] for r in api.requests] == ["claude-sonnet-5-6", "claude-haiku-4-5"]


async def test_export_keeps_text_as_text_and_overwrites_nothing(space, serve, drive):
    session = drive(serve([say("Hello.")]))
    await session.chat("Look:\n```\ncode\n```")
    session.send("/export out.md")
    await session.see("was written")
    assert "````\nLook:\n```\ncode\n```\n````\n\n## Agent\n\nHello." in space.read("out.md")
    session.send("/export out.md")
    await session.see("was not written: File exists")


async def test_new_resume_and_reload(running):
    def opened():
        return running.of(protocol.SessionOpened)

    paths.config_file().parent.mkdir(parents=True)
    paths.config_file().write_text("max_turns = 'x'")
    running.send("/reload")
    await running.see("max_turns must be")
    assert running.goal.status == "active"
    paths.config_file().write_text("model = 'claude-sonnet-5-6'")
    assert await running.ending("/reload") == "reload"
    await running.until(lambda: running.status.model == "claude-sonnet-5-6")
    running.send("/new", "/resume")
    listed = (await running.until(lambda: running.of(protocol.SessionsListed)))[0].sessions
    assert [(s.title, s.status) for s in listed] == [("First goal", "paused")]
    assert running.goal is None
    running.send(f"/resume {listed[0].id[-4:]}")
    await running.until(lambda: running.goal)
    assert opened()[-1].session == opened()[0].session
    assert protocol.GoalSet("First goal", (), ()) in opened()[-1].transcript


async def test_reload_keeps_a_changed_budget(serve, drive):
    session = drive(serve([say("Stuck.")], [verdict("blocked")]), max_cost=50.0)
    await session.ending("/goal One")
    session.send("/budget cost 1", "/reload", "/goal")
    await session.see("Goal: paused")
    assert "were reloaded" in session.cards and session.goal.budget.cost == 1


async def test_the_running_turn_cannot_be_rewound_to(running):
    running.send("/rewind 1")
    await running.see("Turn 1 is still running")
    assert running.goal.status == "active"


class TestDraft:
    PROPOSAL = {"criteria": ["It greets"], "checks": ["touch ../checked"], "plan": ["Write it"]}  # noqa: RUF012

    @pytest.fixture
    async def drafted(self, space, serve, drive):
        agent = [
            call("write", file_path="early.txt", content="x"),
            say(json.dumps(self.PROPOSAL)),
            say("Done."),
        ]
        judge = [say('{"concerns": ["The check cannot fail."]}'), verdict("done", met=[True] * 3)]
        session = drive(serve(agent, judge))
        session.send("/draft Greet people")
        await session.until(lambda: session.question)
        assert list(space.path.iterdir()) == [] and not (space.root / "checked").exists()
        return session

    async def test_an_edited_contract_is_signed_and_pursued(self, space, drafted):
        question = drafted.question.question
        assert "The check cannot fail." in question.remark
        await drafted.answer("approve", "stray text\n" + question.body)
        edited = question.body.replace("- It greets", "- It greets\n- It waves")
        assert "Line 1" in (await drafted.answer("approve", edited)).remark
        await drafted.until(lambda: drafted.idle)
        await drafted.close()
        assert (drafted.goal.status, drafted.goal.subgoals) == (
            "achieved",
            ("It greets", "It waves"),
        )
        assert "It waves" in next(space.path.glob(".pantheon/phases/*/CONTRACT.md")).read_text()

    async def test_a_rejected_draft_changes_nothing(self, space, drafted):
        await drafted.answer("reject")
        await drafted.see("rejected")
        assert drafted.goal is None and list(space.path.iterdir()) == []


async def test_pasted_lines_are_commands_until_one_is_not(serve, drive):
    session = drive(serve([ENDLESS]))
    session.send("/check true\r\n\r\n/subgoal Be brief\r\n/goal Add these:\nthe commands\n/new")
    await session.until(lambda: session.goal)
    goal = session.goal
    assert (goal.checks, goal.subgoals) == (("true",), ("Be brief",))
    assert goal.text == "Add these:\nthe commands\n/new"


async def test_a_refused_line_of_a_paste_is_given_back_with_the_rest(serve, drive):
    session = drive(serve([ENDLESS]))
    session.send("/subgoal Be brief\n/budget cost lots\n/goal Go")
    await session.until(lambda: session.of(InputReturned))
    assert session.of(InputReturned) == [InputReturned("/budget cost lots\n/goal Go")]


async def test_budget_shows_the_caches_share(serve, drive):
    session = drive(serve([call("bash", command="true"), say("Done.")], [verdict("blocked")]))
    await session.ending("/goal Go")
    session.send("/budget")
    await session.see("prompt tokens were read from it")
    assert 0 < session.goal.total.cached_tokens < session.goal.total.prompt_tokens


async def test_the_agent_waits_for_a_checks_first_run(serve, drive):
    session = drive(serve([call("bash", command="touch made"), say("Done.")]))
    assert await session.ending("/check sleep 1; test -e made", "/goal Make it") == "achieved"
    assert not session.of(protocol.CheckTried)[0].result.passed
