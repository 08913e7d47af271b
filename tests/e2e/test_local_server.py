"""goaltui against a real local server, whatever model it holds. See docs/local-servers.md."""

import json
import os
import signal

import pytest

from goaltui.model.anthropic_model import AnthropicModel
from goaltui.model.api import ModelError
from goaltui.model.content import user_message
from goaltui.util.records import replace
from tests.model import wire
from tests.model.wire import FakeListener
from tests.support.harness import finish, paused

URL = os.environ.get("GOALTUI_TEST_BASE_URL", "")  # read now: each test clears the environment
MODEL = os.environ.get("GOALTUI_TEST_MODEL", "local")
PROMPT = replace(wire.PROMPT, model=MODEL)
SECONDS = 1800
GOAL = ("--check", "test -f hello.txt && false", "Create hello.txt")
PAUSES_OF_A_WEAK_MODEL = ("turn_budget", "blocked", "judge_unparseable", "stalled")

pytestmark = [
    pytest.mark.skipif(not URL, reason="GOALTUI_TEST_BASE_URL names no local server"),
    pytest.mark.timeout(SECONDS),
]


@pytest.fixture(autouse=True)
async def model(space):
    """Connects from this process first, where any host but loopback fails the test."""
    # A real model may run any command, so it gets the sandbox.
    space.env |= {"GOALTUI_PERMISSIONS": "sandbox", "GOALTUI_MAX_STEPS": "4"}
    space.env |= {"GOALTUI_MODEL": MODEL, "GOALTUI_JUDGE_MODEL": MODEL}
    space.env["GOALTUI_STREAM_IDLE_TIMEOUT"] = str(SECONDS)
    connected = AnthropicModel(URL, SECONDS)
    await connected.window(PROMPT.model)
    yield connected
    await connected.close()


def run(space, *arguments):
    return space.start(URL, "run", "--json", "--max-turns", "1", *arguments)


def assert_clear_pause(outcome):
    assert outcome.ending in map(paused, PAUSES_OF_A_WEAK_MODEL), outcome.result
    assert outcome.result["detail"]


async def test_doctor_reaches_both_models_and_learns_the_window(space, model):
    outcome = finish(space.start(URL, "doctor", "--live"), SECONDS)
    answered = f"answered; its window is {await model.window(PROMPT.model):,} tokens"
    assert (outcome.code, outcome.stdout.count(answered)) == (0, 2), outcome.stdout


async def test_a_reply_streams_and_is_counted(model):
    listener = FakeListener()
    reply = await model.complete(replace(PROMPT, max_tokens=16), listener)
    assert "".join(text for text, _ in listener.deltas).strip()
    assert reply.usage.prompt > 0 and 0 < reply.usage.output <= 16


async def test_the_server_states_its_window_and_costs_nothing(model):
    traits = await model.traits(MODEL)
    assert traits.server and not traits.window_is_assumed


async def test_a_prompt_longer_than_the_window_is_an_overflow(model):
    too_long = user_message("word " * (await model.window(PROMPT.model) + 100))
    with pytest.raises(ModelError) as raised:
        await model.complete(replace(PROMPT, messages=(too_long,)), FakeListener())
    assert raised.value.fault == "overflow"


def test_a_goal_with_a_failing_check_ends_in_a_pause(space):
    assert_clear_pause(finish(run(space, *GOAL), SECONDS))
    assert not space.processes()


def test_an_interrupted_goal_can_be_continued(space):
    process = run(space, *GOAL)
    events = (json.loads(line)["type"] for line in process.stdout)
    assert any(kind in ("agent_message", "tool_started") for kind in events)
    process.send_signal(signal.SIGINT)
    last = json.loads(process.stdout.readlines()[-1])
    assert (finish(process).code, last["reason"]) == (130, "interrupted")
    assert_clear_pause(finish(run(space, "--continue"), SECONDS))
