"""Limits, crashes, failures that look like replies, and programs that are not agents."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from goaltui.agent.acp import conversation, faults, link
from goaltui.agent.acp.profile import known
from goaltui.protocol import AgentReplied, Interrupt, Resume
from tests.support.harness import finish

MAKE = {"run": "touch made", "say": "Made."}


async def test_a_usage_limit_is_waited_out_and_spends_no_turn(scripted, hire):
    session = hire(agent := scripted({"limit": 0.5}, MAKE))
    session.send("/goal Make it")
    await session.until(lambda: "usage limit until" in session.status.activity)
    assert 0 < session.status.resumes_at - time.monotonic() < 0.5
    assert await session.ending() == "achieved"
    assert session.goal.spent.turns == 1 and len(agent.prompts) == 2


async def test_other_goals_wait_too_and_a_resume_tries_at_once(space, scripted, hire):
    first = hire(agent := scripted({"limit": 3600}, MAKE))
    first.send("/goal Make it")
    await first.until(lambda: first.status.resumes_at)
    (space.path / "other").mkdir()
    space.path /= "other"
    second = hire(agent)
    second.send("/goal Make it too")
    await second.until(lambda: "usage limit until" in second.status.activity)
    assert len(agent.prompts) == 1
    assert await first.ending(Interrupt()) == "interrupted"
    assert await first.ending(Resume()) == "achieved"


async def test_a_user_who_is_chatting_hears_of_the_limit_at_once(scripted, hire):
    session = hire(scripted({"limit": 3600}))
    await session.chat("Hello")
    assert "is at its usage limit" in session.cards


@pytest.mark.parametrize("replies", [{"session/load": {"result": {}}}, {}])
async def test_after_a_crash_it_has_its_session_or_else_a_recap(scripted, hire, replies):
    agent = scripted({"say": "I like plums."}, {"crash": "boom"}, MAKE, replies=replies)
    session = hire(agent)
    await session.chat("Hello")
    assert await session.ending("/goal Make it") == "achieved"
    assert "Make it" in agent.prompts[2] and session.goal.spent.turns == 1
    assert ("plums" in agent.prompts[2]) == (not replies)
    assert len(agent.asked("session/new")) == (1 if replies else 2)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"crash": "Error: out of plums"}, "exit code 9: Error: out of plums"),
        ({"sleep": 30}, "was silent for"),
        ({"error": {"code": -32000, "message": "Log in"}}, "is not signed in (Log in). Sign in"),
        ({"error": {"code": -32603, "message": "Dropped"}}, "failed: Dropped"),
        ({"say": "API call failed after 3 retries: HTTP 500"}, "HTTP 500"),
        ({}, "gave no reply"),
        ({"say": "x" * 30_000}, "over the limit"),
    ],
)
async def test_a_failed_turn_is_never_judged(scripted, hire, done, monkeypatch, step, cause):
    monkeypatch.setattr(link, "MESSAGE_BYTES", 20_000)
    monkeypatch.setattr("goaltui.agent.acp.exchange.CANCEL_SECONDS", 0.01)
    session = hire(scripted(step), judge := scripted(done), stream_idle_timeout=0.15)
    assert await session.ending("/goal Make it") == "agent_error"
    assert cause in session.goal.detail
    assert not judge.prompts and not session.of(AgentReplied)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("not-installed acp", "not-installed was not found"),
        ("yes hello", "printed “hello”, which is not the Agent Client Protocol"),
        ("echo hello", "printed “hello”"),
        ("sleep 30", "did not answer in"),
        ("cat", "Method not found"),
    ],
)
async def test_a_program_that_is_no_agent_is_named_at_the_start(hire, monkeypatch, command, cause):
    monkeypatch.setattr(conversation, "START_SECONDS", 1 if "sleep" in command else 60)
    await asyncio.wait_for(hire(SimpleNamespace(command=command)).see(cause), 20)


@pytest.mark.slow
def test_run_exits_2_for_an_agent_that_is_signed_out(space, scripted):
    agent = scripted(replies={"session/new": {"error": {"code": -32000, "message": "Log in"}}})
    outcome = finish(space.start("http://127.0.0.1:9", "run", "Fix", "--agent", agent.command))
    assert outcome.code == 2 and outcome.stderr.count("is not signed in") == 1
    assert not outcome.stdout


@pytest.mark.parametrize(
    ("code", "message", "kind"),
    [
        (429, "Resource exhausted", "limit"),
        (-32603, "Internal error: Too Many Requests", "limit"),
        (401, "Bad key", "final"),
        (-32603, "API Error: 400 broken", "final"),
        (-32603, "API Error: 400 prompt is too long", "overflow"),
        (-32603, "stream disconnected before completion", "transient"),
    ],
)
def test_kinds_of_failure(code, message, kind):
    error = faults.failure(known()["codex"], code, message, None)
    assert kind == ("limit" if isinstance(error, faults.UsageLimit) else error.fault)


def test_the_end_of_a_limit_is_read_from_the_text():
    error = faults.failure(known()["codex"], -32003, "or try again at Jan 3rd, 2031 1:46 PM.", None)
    assert time.localtime(error.ends)[:5] == (2031, 1, 3, 13, 47)
