"""How llama-server b9222 differs from the Anthropic API, in the shapes that it really sends."""

import json

import pytest

from goaltui.model import prices
from goaltui.model.api import Usage
from tests.model.wire import PROMPT, FakeListener, delta, failure, opening, stream

LOADING = (503, {"error": {"message": "Loading model", "type": "unavailable_error", "code": 503}})


def listing(window):
    meta = {"n_ctx": window, "n_ctx_train": 131_072}
    return 200, {"data": [{"id": "smol.gguf", "owned_by": "llamacpp", "meta": meta}]}


def server_error(message):
    return {"code": 500, "message": message, "type": "server_error"}


def error_event(error):
    return 200, f"event: error\ndata: {json.dumps(error)}\n\n"


@pytest.fixture
def llama(canned, connect):
    def start(*replies, listings=None, path=""):
        answers = {"/v1/models": listings or [listing(4096)], "/v1/messages": list(replies)}
        return connect(canned(answers) + path)

    return start


async def test_blocks_overlap_and_a_tool_block_starts_without_input(llama):
    events = stream(
        opening(0, type="text", text=""),
        opening(1, type="tool_use", id="a", name="bash"),
        opening(2, type="tool_use", id="b", name="bash"),
        delta(1, "input_json_delta", partial_json='{"command":'),
        delta(0, "text_delta", text="Running"),
        delta(2, "input_json_delta", partial_json='{"command": NaN'),
        delta(1, "input_json_delta", partial_json='"ls"}'),
        stop_reason="tool_use",
        cached=320,
    )
    reply = await llama((200, events)).complete(PROMPT, FakeListener())
    assert [getattr(block, "input", None) for block in reply.content] == [
        None,
        {"command": "ls"},
        None,
    ]
    assert reply.text == "Running"
    assert reply.usage == Usage(input=9, output=4, cache_read=320, local=True)


@pytest.mark.parametrize("name", ["claude-opus-5-6", "smol.gguf", "org/model:Q8_0", "../x?y#z"])
async def test_the_window_comes_from_the_list_under_any_name(llama, name):
    assert await llama().window(name) == 4096


async def test_an_overflow_teaches_the_window(llama):
    overflow = {
        "code": 400,
        "message": "request (5010 tokens) exceeds the available context size (2048 tokens)",
        "type": "exceed_context_size_error",
        "n_ctx": 2048,
    }
    model = llama((400, {"error": overflow}))
    assert (await failure(model)).fault == "overflow"
    assert await model.window(PROMPT.model) == 2048


@pytest.mark.parametrize(
    ("output", "meant"), [(96, "model_context_window_exceeded"), (95, "max_tokens")]
)
async def test_a_reply_that_fills_the_window_is_told_from_one_that_is_too_long(
    llama, output, meant
):
    events = stream(stop_reason="max_tokens", cached=3000, fresh=1000, output=output)
    assert (await llama((200, events)).complete(PROMPT, FakeListener())).stop_reason == meant


@pytest.mark.parametrize("in_stream", [True, False])
@pytest.mark.parametrize(
    ("message", "fault"),
    [
        ("Failed to parse input at pos 22: <tool_call>{", "garbled"),
        ("Failed to parse input at pos 22: the prompt is too long", "garbled"),
        ("Failed to parse input at pos 22: it requires --jinja", "garbled"),
        ("tools param requires --jinja flag", "final"),
        ("Context size has been exceeded.", "transient"),  # another client filled the shared cache
    ],
)
async def test_a_500_is_classed_by_its_message(llama, message, fault, in_stream):
    sent = server_error(message)
    error = await failure(llama(error_event(sent) if in_stream else (500, {"error": sent})))
    assert (error.fault, str(error)) == (fault, f"{message} (HTTP 500)")


@pytest.mark.parametrize("sent", ["Oops", ["Oops"], {"error": "Oops"}, {"code": [], "x": "Oops"}])
async def test_an_error_event_of_any_other_shape_is_shown_and_retried(llama, sent):
    error = await failure(llama(error_event(sent)))
    assert error.fault == "transient" and "Oops" in str(error) and "None" not in str(error)


async def test_the_window_is_looked_up_again_once_the_model_has_loaded(llama):
    model = llama(LOADING, listings=[LOADING, listing(4096)])
    assert (await failure(model)).fault == "transient"
    assert await model.window(PROMPT.model) == 4096


async def test_the_window_is_looked_up_again_after_a_restart(llama):
    model = llama((None, "hangs up"), listings=[listing(4096), listing(16_384)])
    assert await model.window(PROMPT.model) == 4096
    assert (await failure(model)).fault == "transient"
    assert await model.window(PROMPT.model) == 16_384


async def test_a_local_model_is_not_charged_at_claudes_price(llama):
    reply = await llama((200, stream())).complete(PROMPT, FakeListener())
    assert prices.cost(PROMPT.model, reply.usage, {}) is None
    assert "runs on a local server" in prices.warning(PROMPT.model, reply.usage, {})


async def test_a_base_url_that_ends_in_v1_is_named_as_the_cause(llama):
    error = await failure(llama((200, stream()), path="/v1"))
    assert error.fault == "final" and "Leave /v1 off" in str(error)
