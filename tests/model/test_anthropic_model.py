import threading

import pytest

from goaltui.model.api import ModelError, Prompt
from tests.model.wire import PROMPT, FakeListener, failure, stream
from tests.support import strict_api
from tests.support.harness import save_profile
from tests.support.strict_api import Reply, http_error, say


async def test_a_reply_streams_with_summarised_thinking_and_caching(serve, connect):
    api, listener = serve([say("Hi there", thinking="Hmm", chunk=4)]), FakeListener()
    model = connect(api.url)
    reply = await model.complete(PROMPT, listener)
    await model.complete(PROMPT, listener)
    assert listener.deltas[:3] == [("Hmm", True), ("Hi t", False), ("here", False)]
    assert (reply.text, reply.stop_reason) == ("Hi there", "end_turn")
    assert api.requests[0].body["thinking"] == {"type": "adaptive", "display": "summarized"}
    assert listener.usage[1].cache_read == listener.usage[0].cache_write > 0


async def test_an_older_model_is_not_asked_to_think_adaptively(serve, connect):
    api = serve(lambda _: say("Hi"))
    old = Prompt("claude-haiku-4-5", "Be brief.", PROMPT.messages, think=True)
    await connect(api.url).complete(old, FakeListener())
    assert "thinking" not in api.requests[0].body


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        *((http_error(status, "api_error", "Oops"), "passing") for status in (408, 409, 429, 500)),
        (http_error(529, "overloaded_error", "Overloaded"), "passing"),
        *((say("x" * 99, fault=f), "passing") for f in ("error_event", "drop", "early_end")),
        *((http_error(status, "error", "No"), "final") for status in (400, 401, 402, 403, 404)),
        (http_error(429, "rate_limit_error", "Cap", "enforced_spend_limit_reached"), "final"),
        (http_error(429, "rate_limit_error", "Cap", "contract_spend_limit_reached"), "final"),
        (http_error(400, "invalid_request_error", "prompt is too long"), "overflow"),
        (http_error(413, "request_too_large", "Too big"), "overflow"),
        (http_error(400, "error", "bound to a different conversation"), "stale_thinking"),
        (http_error(500, "server_error", "Failed to parse tool call arguments"), "garbled"),
    ],
)
async def test_each_fault_is_classed_and_the_sdk_retries_none(serve, connect, reply, fault):
    api = serve([reply])
    assert (await failure(connect(api.url))).fault == fault
    assert len(api.requests) == 1


async def test_silence_counts_as_a_dropped_connection_and_is_still_billed(serve, connect):
    model, listener = connect(serve([say("x" * 99, fault="stall")]).url, 1), FakeListener()
    with pytest.raises(ModelError, match="silent") as raised:
        await model.complete(PROMPT, listener)
    assert raised.value.fault == "passing" and listener.usage[0].prompt > 0


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("soon", None), ("inf", None)])
async def test_retry_after(serve, connect, header, seconds):
    api = serve([http_error(429, "rate_limit_error", "Slow", retry_after=header)])
    assert (await failure(connect(api.url))).retry_after == seconds


async def test_a_server_that_is_not_there_has_never_answered(serve, connect):
    api = serve([Reply()])
    api.__exit__()
    model = connect(api.url)
    error = await failure(model)
    assert (error.fault, model.has_answered) == ("passing", False)
    assert api.url.removeprefix("http://") in str(error)


@pytest.mark.parametrize("key", [None, "two\nlines", "ключ"])
async def test_a_missing_or_mangled_key_is_named(serve, connect, monkeypatch, key):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key) if key else monkeypatch.delenv("ANTHROPIC_API_KEY")
    api = serve([Reply()])
    error = await failure(connect(api.url))
    assert error.fault == "final" and "ANTHROPIC_API_KEY" in str(error) and not api.requests


@pytest.mark.parametrize("body", ["event: x\ndata: {oops\n\n", "event: x\ndata: [1]\n\n"])
async def test_a_garbled_stream_is_an_error_not_a_crash(canned, connect, body):
    assert (await failure(connect(canned({"/v1/messages": [(200, body)]})))).fault == "garbled"


async def test_profile_credentials_get_one_retry_after_a_401(canned, connect, home, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(home))
    save_profile(home)
    expired = (401, {"error": {"type": "authentication_error", "message": "Expired"}})
    model = connect(canned({"/v1/messages": [expired, (200, stream()), expired]}))
    assert (await model.complete(PROMPT, FakeListener())).stop_reason == "end_turn"
    assert (await failure(model)).fault == "final"


async def test_a_body_left_open_after_the_reply_is_not_waited_for(serve, connect, monkeypatch):
    events, release = strict_api._events, threading.Event()

    def then_silence(message, reply):
        yield from events(message, reply)
        release.wait(600)

    monkeypatch.setattr(strict_api, "_events", then_silence)
    reply = await connect(serve([say("Hi")]).url, 600).complete(PROMPT, FakeListener())
    release.set()
    assert reply.text == "Hi"


async def test_a_web_page_is_an_outage_only_from_a_server_that_has_replied(
    serve, connect, monkeypatch
):
    api = serve([say("Hi")])
    known, unknown = connect(api.url), connect(api.url)
    await known.complete(PROMPT, FakeListener())
    head = strict_api._Handler._head
    as_html = {"content-type": "text/html"}
    monkeypatch.setattr(strict_api._Handler, "_head", lambda h, s, sent: head(h, s, sent | as_html))
    assert [(await failure(model)).fault for model in (known, unknown)] == ["passing", "garbled"]
