"""The agent's requests, and its answers to odd replies."""

import itertools

import pytest

from goaltui import protocol
from goaltui.protocol import Resume
from tests.support.strict_api import Reply, call, calls, http_error, say, verdict

WRITE = ("write", {"file_path": "out.txt", "content": "x" * 200})


async def test_history_only_grows_so_the_cache_is_read(serve, drive):
    api = serve([*[call("bash", command="true")] * 3, say("Done.")], [verdict("blocked")])
    session = drive(api)
    await session.ending("/goal Work")
    await session.ending("/subgoal More", Resume())
    for earlier, later in itertools.pairwise(request.usage for request in api.agent):
        cached = earlier["cache_read_input_tokens"] + earlier["cache_creation_input_tokens"]
        assert later["cache_read_input_tokens"] == cached
    names = {tool["name"] for tool in api.agent[0].body["tools"]}
    assert names == {"bash", "job", "read", "write", "edit", "grep", "glob", "plan", "web_fetch"}


async def test_changed_instructions_are_appended_not_edited_in(space, serve, drive):
    space.write("CLAUDE.md", "Use spaces.")
    api = serve([say("Hello.")])
    first = drive(api)
    await first.chat("Hi")
    await first.close()
    space.write("AGENTS.md", "Use tabs.")
    await drive(api, reopen=True).chat("Hi again")
    before, after = api.agent
    assert "Use spaces." in before.body["system"][0]["text"]
    assert after.body["system"] == before.body["system"] and "Use tabs." in after.latest


@pytest.mark.parametrize(
    "odd",
    [
        Reply([]),
        Reply([], "tool_use"),
        say(" \n"),
        say("lone \ud800 half", thinking=None),
        say("Thinking more", stop_reason="pause_turn"),
        say("New reason", stop_reason="novelty"),
        calls(WRITE, stop_reason="end_turn"),
        calls(WRITE, stop_reason="max_tokens"),
        Reply([], "max_tokens", thinking="Cut in the middle of a thought"),
        calls(("write", ["not", "an", "object"])),
        calls(("no such tool!", {})),
        Reply([{"type": "tool_use", "id": "same", "name": "glob", "input": {}}] * 2, "tool_use"),
    ],
    ids=range(12),
)
async def test_an_odd_reply_runs_nothing_and_poisons_nothing(space, serve, drive, odd):
    api = serve([odd, odd, say("Done.")], [verdict("continue"), verdict("done")])
    assert await drive(api).ending("/goal Answer") == "achieved"
    assert not space.has("out.txt")


async def test_cut_replies_ask_for_smaller_steps_and_do_not_go_on_for_ever(serve, drive):
    api = serve([calls(WRITE, stop_reason="max_tokens")])
    await drive(api).ending("/goal Write a lot")
    assert len(api.agent) == 3 and "smaller steps" in api.agent[1].latest


async def test_stale_thinking_is_stripped_for_good_and_retried_once(serve, drive):
    stale = http_error(400, "invalid_request_error", "bound to a different conversation")
    api = serve([call("bash", command="true"), stale, say("Done."), stale], [verdict("continue")])
    assert await drive(api).ending("/goal Answer") == "agent_error"
    blocks = [r.text.split("\n").count("thinking") for r in api.agent]
    assert blocks == [0, 1, 0, 1, 0]


async def test_the_plan_is_stored_with_ids_and_bad_plans_are_refused(serve, drive):
    good = call("plan", tasks=[{"description": "Parse", "status": "IN_PROGRESS"}], notes=["UTC"])
    bad = call("plan", tasks=[{"description": " ", "status": "DONE"}])
    api = serve([good, bad, say("Done.")])
    session = drive(api)
    await session.ending("/goal Answer")
    assert "T-01 Parse" in api.agent[1].latest and "needs a description" in api.agent[2].latest
    assert ([task.id for task in session.goal.plan], session.goal.notes) == (["T-01"], ("UTC",))


class TestCompaction:
    STATE = ("Print the numbers", "Skip none", "$ true", "Count high", "Only half is there.")

    def counting(self, serve, steps, summarise=lambda _: say("Numbers were printed."), **options):
        """After a rejected first turn, the agent fills its window with numbers."""
        plan = call("plan", tasks=[{"description": "Count high", "status": "IN_PROGRESS"}])
        printing = [call("bash", command=f"seq {n}000 {n}999") for n in range(1, steps)]
        agent = iter([plan, say("Half."), *printing])
        judge = iter([verdict("continue", "Only half is there.")])

        def respond(request):
            if request.is_judge:
                return next(judge, verdict("done", met=[True, True]))
            return summarise(request) if request.asks_for_summary else next(agent, say("Printed."))

        return serve(respond, **options)

    async def pursue(self, drive, api, **settings):
        session = drive(api, subgoals=("Skip none",), checks=("true",), **settings)
        assert await session.ending("/goal Print the numbers") == "achieved"
        working = [request for request in api.agent if not request.asks_for_summary]
        assert all(words in request.text for request in working[2:] for words in self.STATE)
        assert len(working) < len(api.agent)
        return session, working

    async def test_state_comes_back_word_for_word_before_the_window_fills(self, serve, drive):
        session, working = await self.pursue(drive, self.counting(serve, 30, window=20_000))
        assert "Numbers were printed." in working[-1].text
        assert len(session.of(protocol.ToolFinished)) == 30

    async def test_it_happens_at_compact_at_in_a_large_window(self, serve, drive):
        _, working = await self.pursue(drive, self.counting(serve, 30), compact_at=15_000)
        assert max(sum(request.usage.values()) for request in working) < 17_000

    @pytest.mark.parametrize("longest", [6_000, 0])
    async def test_it_succeeds_when_the_history_is_too_long_to_summarise(
        self, serve, drive, longest
    ):
        def summarise(request):
            too_long = http_error(400, "invalid_request_error", "prompt is too long")
            return too_long if len(request.text) > longest else say("Short summary.")

        _, working = await self.pursue(drive, self.counting(serve, 20, summarise, window=20_000))
        assert ("Short summary." if longest else "No summary") in working[-1].text

    @pytest.mark.parametrize(
        "overflow",
        [
            http_error(400, "invalid_request_error", "prompt is too long"),
            say("Half a repl", stop_reason="model_context_window_exceeded"),
        ],
    )
    async def test_an_overflow_compacts_and_retries(self, serve, drive, overflow):
        api = serve([call("bash", command="seq 5000"), overflow, say("Summary."), say("Done.")])
        session = drive(api)
        assert await session.ending("/goal Count") == "achieved"
        assert "Summary." in api.agent[3].text and session.goal.spent.turns == 1

    async def test_a_goal_too_large_for_the_window_pauses(self, serve, drive):
        session = drive(serve([say("Summary.")], window=5_000))
        assert await session.ending("/goal " + "word " * 9_000) == "agent_error"
        assert "prompt is too long" in session.goal.detail

    async def test_compact_on_request_survives_reopening(self, serve, drive):
        api = serve([say("Ancient words. " * 9_000), say("Summary."), say("Hello.")])
        first = drive(api)
        await first.chat("Hi")
        first.send("/compact")
        await first.see("Summarised")
        await first.close()
        second = drive(api, reopen=True)
        await second.chat("Again")
        assert "Summary." in api.agent[2].text and "Ancient" not in api.agent[2].text
        assert "Ancient" in second.of(protocol.SessionOpened)[-1].transcript[1].text
