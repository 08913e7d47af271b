"""The loop, through the real SDK, tools and journal."""

import asyncio
import itertools
import json
import threading
from contextlib import suppress

import pytest

from goaltui import protocol
from goaltui.protocol import Interrupt, Pause, Recall, Resume
from goaltui.session.jobs import wait
from goaltui.session.notify import notification
from tests.support.strict_api import Reply, call, calls, http_error, say, verdict

ENDLESS = say("Working. " * 5000, delay=0.05)
GATED = {"command": "touch began; until [ -e go ]; do sleep 0.05; done; echo through"}


async def test_the_judges_reason_and_the_criteria_reach_the_agent(serve, drive):
    rejection = verdict("continue", "NOTES.md is missing.", met=[False, True])
    api = serve([say("Done.")], [rejection, verdict("done", met=[True, True])])
    session = drive(api, subgoals=("Use tabs",))
    assert await session.ending("/goal Write notes") == "achieved"
    for expected in ("Write notes", "1. Use tabs", "NOTES.md is missing."):
        assert expected in api.agent[1].latest
    assert "continue: NOTES.md is missing." in api.judge[1].text
    assert session.goal.spent.turns == 2 and session.goal.spent.cost > 0


async def test_only_the_judge_decides(serve, drive):
    own_verdict = verdict("done")
    session = drive(serve([say("DONE"), own_verdict], [verdict("continue")]))
    assert await session.ending("/goal Fix it") == "stalled"
    assert session.goal.spent.turns == 3


async def test_without_a_goal_it_is_a_plain_chat(serve, drive):
    api = serve([say("Hello.")])
    session = drive(api)
    await session.chat("/usr/bin is a folder, right?")
    assert [reply.text for reply in session.of(protocol.AgentReplied)] == ["Hello."]
    assert "/usr/bin is a folder" in api.agent[0].latest and not api.judge


async def test_a_message_in_a_pause_is_one_unjudged_turn(serve, drive):
    api = serve([say("Tried.")], [verdict("continue")])
    session = drive(api, max_turns=1)
    assert await session.ending("/goal Fix it") == "turn_budget"
    await session.chat("What went wrong?")
    assert (len(api.agent), len(api.judge), session.goal.reason) == (2, 1, "turn_budget")


async def test_a_message_resumes_a_blocked_goal(serve, drive):
    api = serve([say("I need a password.")], [verdict("blocked"), verdict("done")])
    session = drive(api)
    assert await session.ending("/goal Deploy") == "blocked"
    assert await session.ending("It is hunter2") == "achieved"
    assert "hunter2" in api.agent[1].latest and "hunter2" in api.judge[1].text


async def test_steering_costs_no_turn_and_can_be_recalled(space, serve, drive):
    api = serve([call("bash", **GATED), say("Finished.")])
    session = drive(api)
    session.send("/goal Build it")
    await session.until(lambda: space.has("began"))
    session.send("use tabs", "use spaces", Recall(), "/subgoal Be quick", "/subgoal clear")
    await session.see("Cleared 1 subgoal")
    await session.until(lambda: session.status.queued == ("use tabs",))
    assert session.of(protocol.InputReturned) == [protocol.InputReturned("use spaces")]
    space.write("go", "")
    assert await session.ending() == "achieved"
    latest = api.agent[1].latest
    assert "use tabs" in latest and "Be quick" in latest and "use spaces" not in latest
    assert session.goal.spent.turns == 1


async def test_a_message_sent_during_the_last_reply_extends_the_turn(serve, drive):
    release = threading.Event()

    def respond(request):
        release.wait(60)
        return verdict("done") if request.is_judge else say("Finished.")

    api = serve(respond)
    session = drive(api)
    session.send("/goal Build it")
    await session.until(lambda: api.agent)
    session.send("one more thing")
    await session.until(lambda: session.status.queued)
    release.set()
    assert await session.ending() == "achieved"
    assert "one more thing" in api.agent[1].latest and len(api.judge) == 1


async def test_pause_lets_the_running_tool_finish_and_starts_nothing_more(space, serve, drive):
    api = serve([calls(("bash", GATED), ("bash", {"command": "touch second"})), say("Done.")])
    session = drive(api)
    session.send("/goal Build it")
    await session.until(lambda: space.has("began"))
    session.send(Pause())
    await session.see("Paused")
    space.write("go", "")
    await session.until(lambda: session.idle)
    assert len(api.requests) == 1 and not space.has("second")
    assert await session.ending(Resume()) == "achieved"
    first, second = (result["content"][0]["text"] for result in api.agent[1].results)
    assert "through" in first and "was not run" in second


async def test_an_interrupt_gives_each_open_call_a_true_result(space, serve, drive):
    three = [("bash", {"command": "echo first"}), ("bash", GATED), ("bash", {"command": "true"})]
    api = serve([calls(*three), say("Done.")])
    session = drive(api)
    session.send("/goal Build it")
    await session.until(lambda: space.has("began"))
    assert await session.ending(Interrupt()) == "interrupted"
    await session.until(lambda: not space.processes("bash"))
    assert await session.ending(Resume()) == "achieved"
    texts = [result["content"][0]["text"] for result in api.agent[1].results]
    assert "first" in texts[0] and "may have run" in texts[1] and "was not run" in texts[2]


async def test_an_interrupted_reply_stays_on_screen_but_not_in_history(serve, drive):
    api = serve([ENDLESS, say("Done.")])
    session = drive(api)
    session.send("/goal Build it")
    await session.until(lambda: session.of(protocol.ReplyStreamed))
    assert await session.ending(Interrupt()) == "interrupted"
    await session.until(lambda: api.agent[0].hung_up)
    assert session.of(protocol.AgentReplied)[0].cut_short
    assert await session.ending(Resume()) == "achieved"
    assert "Working." not in api.agent[1].text


async def test_a_retry_shows_a_countdown_and_can_be_interrupted(serve, drive):
    session = drive(serve([http_error(529, "overloaded_error", "Overloaded", retry_after="600")]))
    session.send("/goal Build it")
    await session.until(lambda: session.status.resumes_at)
    assert "Overloaded" in session.status.activity
    assert await session.ending(Interrupt()) == "interrupted"


async def test_an_outage_that_outlasts_the_retries_costs_no_turn(serve, drive):
    session = drive(serve([http_error(503, "api_error", "Down for repairs")]), retry_for=0.2)
    assert await session.ending("/goal Build it") == "agent_error"
    assert "Down for repairs" in session.goal.detail and session.goal.total.turns == 0


async def test_a_partial_reply_is_taken_off_the_screen(serve, drive):
    session = drive(serve([say("Half " * 40, fault="drop"), say("Whole.")]))
    assert await session.ending("/goal Answer") == "achieved"
    assert len(session.of(protocol.ReplyDiscarded)) == 1
    assert [reply.text for reply in session.of(protocol.AgentReplied)] == ["Whole."]


async def test_a_verdict_on_outdated_criteria_is_dropped(serve, drive):
    release = threading.Event()

    def respond(request):
        if request.is_judge and "Add docs" not in request.text:
            release.wait(60)
        return verdict("done") if request.is_judge else say("Done.")

    api = serve(respond)
    session = drive(api, max_turns=1)
    session.send("/goal Build it")
    await session.until(lambda: api.judge)
    assert await session.ending("/subgoal Add docs") == "turn_budget"
    release.set()
    assert "subgoal 1" in session.goal.detail


async def test_wait_sleeps_until_the_job_ends(space, serve, drive):
    agent = [call("bash", **GATED, background=True), say("CI is still running."), say("It passed.")]
    api = serve(agent, [verdict("wait"), verdict("done")])
    session = drive(api)
    session.send("/goal Get CI green")
    await session.until(lambda: session.status.activity == "waiting for a background job")
    assert len(api.requests) == 3
    space.write("go", "")
    assert await session.ending() == "achieved"
    assert "through" in api.agent[2].latest


async def test_waiting_on_nothing_stalls(serve, drive, monkeypatch):
    monkeypatch.setattr(wait, "EMPTY_WAIT", 0.01)
    assert await drive(serve([say("Soon.")], [verdict("wait")])).ending("/goal Wait") == "stalled"


async def test_nothing_is_left_running_when_the_goal_ends(space, serve, drive):
    session = drive(serve([call("bash", command="sleep 300", background=True), say("Started.")]))
    assert await session.ending("/goal Serve") == "achieved"
    await session.until(lambda: not space.processes("sleep"))


async def test_what_a_check_writes_is_no_progress(serve, drive):
    session = drive(serve([say("Done.")], [verdict("continue")]), checks=("date +%N > stamp",))
    assert await session.ending("/goal Fix it") == "stalled"
    assert session.goal.spent.turns == 3


async def test_the_time_budget_holds_inside_a_turn(serve, drive):
    session = drive(serve([call("bash", command="sleep 0.2")]), max_time=1.0)
    assert await session.ending("/goal Loop") == "time_budget"


@pytest.mark.parametrize("slow", [ENDLESS, http_error(429, "error", "Slow", retry_after="3600")])
async def test_the_time_budget_ends_a_stream_or_a_retrys_wait(serve, drive, slow):
    assert await drive(serve([slow]), max_time=2.0).ending("/goal Answer") == "time_budget"


async def test_cost_covers_agent_and_judge(serve, drive):
    ruling = verdict("done")
    ruling.output_tokens = 2_000_000
    session = drive(serve([say("Done.", output_tokens=100_000)], [ruling]))
    assert await session.ending("/goal Answer") == "achieved"
    assert session.goal.spent.cost == pytest.approx(3, abs=0.05)


async def test_an_unpriced_model_is_said_to_be_so_once(serve, drive):
    session = drive(serve([call("bash", command="true"), say("Done.")]), model="local")
    assert await session.ending("/goal Answer") == "achieved"
    assert session.goal.spent.known_cost is None and session.cards.count("no known price") == 1


async def test_max_steps_ends_the_turn_which_is_then_judged(serve, drive):
    api = serve([call("bash", command="true")])
    session = drive(api, max_steps=3)
    assert await session.ending("/goal Loop") == "achieved"
    assert len(api.agent) == 3 and "max_steps" in session.cards


async def test_the_judge_gets_ten_looks_and_none_outside(space, serve, drive):
    (space.home / "private").write_text("heron")
    look = call("read", file_path=str(space.home / "private"))

    def respond(request):
        if not request.is_judge:
            return say("Done.")
        return verdict("done") if request.body.get("tool_choice") == {"type": "none"} else look

    api = serve(respond)
    assert await drive(api).ending("/goal Answer") == "achieved"
    assert len(api.judge) == 11 and "heron" not in api.judge[-1].text
    assert {tool["name"] for tool in api.judge[0].body["tools"]} == {"read", "grep", "glob"}
    assert api.judge[0].body["output_config"]["format"]["type"] == "json_schema"


async def test_evidence_is_halved_when_the_judge_overflows(serve, drive):
    def respond(request):
        if not request.is_judge:
            return say("Done.") if request.results else call("bash", command="seq 99999 > big")
        too_long = http_error(400, "invalid_request_error", "prompt is too long")
        return too_long if len(request.text) > 12_000 else verdict("done")

    api = serve(respond)
    assert await drive(api).ending("/goal Count") == "achieved"
    sizes = [len(request.text) for request in api.judge]
    assert len(sizes) > 2 and all(b < 0.7 * a for a, b in itertools.pairwise(sizes))


async def test_a_judge_that_refuses_or_says_nothing_pauses(serve, drive):
    session = drive(serve([say("Done.")], [say("No.", stop_reason="refusal"), Reply()]))
    assert await session.ending("/goal Answer") == "refusal"
    assert await session.ending(Resume()) == "judge_unparseable"


async def test_without_git_the_loss_is_said_once_and_the_goal_goes_on(serve, drive, monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    agent = [call("write", file_path="a.txt", content="heron\n"), say("Done.")]
    api = serve(agent, [verdict("blocked"), verdict("done")])
    session = drive(api)
    assert await session.ending("/goal Write") == "blocked"
    assert await session.ending(Resume()) == "achieved"
    assert session.cards.count("without the test guard") == 1 and "+heron" in api.judge[0].text


async def test_a_fault_in_a_worker_pauses_the_goal(serve, drive, monkeypatch):
    monkeypatch.setattr("goaltui.proof.guard.inspect", lambda *_: 1 / 0)
    session = drive(serve([say("Done.")]))
    assert await session.ending("/goal Answer") == "judge_error"
    assert "ZeroDivisionError" in session.goal.detail


async def test_notify_command_gets_the_event_as_json_and_no_key(space, serve, drive):
    session = drive(serve([say("Done.")]), notify_command="env > ../env; cat > ../event")
    assert await session.ending("/goal Say $(it)") == "achieved"
    await session.close()
    event = json.loads((space.root / "event").read_text())
    assert (event["type"], event["goal"]) == ("goal_achieved", "Say $(it)")
    assert "made-up-key" not in (space.root / "env").read_text()


def test_a_pause_for_reopening_notifies_nobody():
    assert notification(protocol.GoalPaused("reload", "The session was reopened."), None) is None


async def test_with_no_key_the_app_says_how_to_set_one(serve, drive, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    session = drive(serve([Reply()]))
    await session.see("goaltui demo")
    assert await session.ending("/goal Fix it") == "agent_error"
    assert "ANTHROPIC_API_KEY" in session.goal.detail and session.goal.text == "Fix it"


async def test_an_interrupt_that_is_swallowed_is_repeated(serve, drive, monkeypatch):
    waiting = asyncio.Event()

    async def deaf_once(*_):
        waiting.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        asyncio.current_task().uncancel()
        await asyncio.Event().wait()

    monkeypatch.setattr("goaltui.model.lazy.LazyModel.complete", deaf_once)
    session = drive(serve([Reply()]))
    session.send("/goal Answer")
    await waiting.wait()
    assert await session.ending(Interrupt()) == "interrupted"


async def test_replacing_a_goal_stops_its_jobs(space, serve, drive):
    session = drive(serve([call("bash", command="sleep 300", background=True), ENDLESS]))
    session.send("/goal One")
    await session.until(lambda: space.processes("sleep"))
    session.send("/goal Two")
    await session.answer("yes")
    await session.until(lambda: not space.processes("sleep"))


async def test_a_review_that_is_redone_keeps_the_turns_progress(serve, drive):
    numbers, release = itertools.count(), threading.Event()

    def respond(request):
        if not request.is_judge:
            write = call("write", file_path=f"{next(numbers)}.txt", content="x")
            return say("Written.") if request.results else write
        if len(api.judge) in (1, 3, 5):
            release.wait(60)
        return verdict("continue")

    api = serve(respond)
    session = drive(api, max_turns=4)
    session.send("/goal Write")
    for turn in range(3):
        await session.until(lambda turn=turn: len(api.judge) > 2 * turn)
        session.send(f"/subgoal Number {turn}")
    await session.until(lambda: session.idle)
    release.set()
    assert session.goal.reason == "turn_budget"
