import threading

import pytest

from goaltui.model.api import ModelError, Prompt
from goaltui.util.records import replace
from tests.model.wire import PROMPT, FakeListener, failure, opening, stream
from tests.support import strict_api
from tests.support.harness import save_profile
from tests.support.strict_api import Reply, calls, http_error, say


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
        *(
            (http_error(status, "api_error", "Oops"), "transient")
            for status in (408, 409, 429, 500)
        ),
        (http_error(529, "overloaded_error", "Overloaded"), "transient"),
        *((say("x" * 99, fault=f), "transient") for f in ("error_event", "drop", "early_end")),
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
    assert raised.value.fault == "transient" and listener.usage[0].prompt > 0


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("soon", None), ("inf", None)])
async def test_retry_after(serve, connect, header, seconds):
    api = serve([http_error(429, "rate_limit_error", "Slow", retry_after=header)])
    assert (await failure(connect(api.url))).retry_after == seconds


async def test_a_server_that_is_not_there_has_never_answered(serve, connect):
    api = serve([Reply()])
    api.__exit__()
    model = connect(api.url)
    error = await failure(model)
    assert (error.fault, model.has_answered) == ("transient", False)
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
    assert [(await failure(model)).fault for model in (known, unknown)] == ["transient", "garbled"]


async def test_a_refusal_has_its_category_and_explanation(serve, connect):
    details = {"type": "refusal", "category": "cyber", "explanation": "It may be malware."}
    model = connect(serve([say("I", stop_reason="refusal", stop_details=details)]).url)
    reply = await model.complete(PROMPT, FakeListener())
    assert reply.stop_details == "It may be malware. (category: cyber)"


@pytest.mark.parametrize("fault", ["drop", "error_event", "early_end"])
@pytest.mark.parametrize("in_tool", [False, True])
async def test_the_output_of_a_broken_stream_is_estimated(serve, connect, fault, in_tool):
    text, listener = "word " * 4000, FakeListener()
    reply = calls(("write", {"content": text})) if in_tool else say(text)
    await failure(connect(serve([replace(reply, fault=fault, chunk=999)]).url), PROMPT, listener)
    assert 2500 <= listener.usage[0].output <= 3500  # half of it was sent


async def test_a_server_that_reports_no_usage_is_still_charged(canned, connect):
    events = stream(opening(0, type="text", text="word " * 60), fresh=0, output=0)
    model = connect(canned({"/v1/messages": [(200, events)]}))
    usage = (await model.complete(PROMPT, FakeListener())).usage
    assert usage.input > 0 and usage.output == 100


async def test_silence_in_a_tool_call_is_tried_only_a_few_times(serve, connect):
    error = await failure(connect(serve([calls(("write", {"a": "b"}), fault="stall")]).url, 0.5))
    assert error.fault == "garbled" and "stream_idle_timeout" in str(error)


@pytest.mark.parametrize(("status", "fault"), [(503, "transient"), (400, "final")])
async def test_an_outage_of_the_token_endpoint_is_retried(
    canned, connect, home, monkeypatch, status, fault
):
    url = canned({"/v1/oauth/token": [(status, {"error": "no"})]})
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
    monkeypatch.setenv("all_proxy", "socks://127.0.0.1:1")  # as GNOME writes it; it is not used
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("FEDERATION_RULE_ID", "ORGANIZATION_ID", "IDENTITY_TOKEN"):
        monkeypatch.setenv(f"ANTHROPIC_{name}", "made-up")
    model = connect(url)
    assert ((await failure(model)).fault, model.has_answered) == (fault, status == 503)


async def test_a_rate_limit_holds_back_other_goals_until_its_goal_ends(serve, connect):
    api = serve([http_error(429, "rate_limit_error", "Slow", retry_after="60"), say("Hi")])
    first, second, third = (connect(api.url) for _ in range(3))
    await failure(first)
    error = await failure(second)
    assert (error.fault, len(api.requests), second.has_answered) == ("transient", 1, True)
    assert 0 < error.retry_after <= 60
    await third.complete(replace(PROMPT, model="claude-haiku-5-5"), FakeListener())
    await first.close()
    assert (await third.complete(PROMPT, FakeListener())).text == "Hi"
