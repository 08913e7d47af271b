import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from goaltui.model.anthropic_model import AnthropicModel
from goaltui.model.api import ModelError, Prompt, Usage
from goaltui.model.blocks import user_message
from tests.support.strict_api import Reply, http_error, say

PROMPT = Prompt("claude-opus-5-6", "Be brief.", (user_message("Hello"),), think=True)


class FakeListener:
    def __init__(self):
        self.deltas, self.usage = [], []

    def streamed(self, text, thinking):
        self.deltas.append((text, thinking))

    def composing(self, tool):
        pass

    def used(self, model, usage):
        self.usage.append(usage)


@pytest.fixture
async def connect():
    models = []

    def make(url, idle_timeout=30):
        models.append(AnthropicModel(url, idle_timeout))
        return models[-1]

    yield make
    for model in models:
        await model.close()


@pytest.fixture
def canned():
    """A server that answers each path with the next of its (status, body) pairs."""
    servers = []

    def start(answers):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("content-length", 0)))
                waiting = answers.get(self.path, [(404, {})])
                status, body = waiting.pop(0) if len(waiting) > 1 else waiting[0]
                kind = "application/json" if isinstance(body, dict) else "text/event-stream"
                if isinstance(body, list):
                    body = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in body)
                self.send_response(status)
                self.send_header("content-type", kind)
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


async def failure(model):
    with pytest.raises(ModelError) as raised:
        await model.complete(PROMPT, FakeListener())
    return raised.value


async def test_a_reply_streams_with_summarised_thinking_and_caching(serve, connect):
    api, listener = serve([say("Hi there", thinking="Hmm", chunk=4)]), FakeListener()
    model = connect(api.url)
    reply = await model.complete(PROMPT, listener)
    await model.complete(PROMPT, listener)
    assert listener.deltas[:3] == [("Hmm", True), ("Hi t", False), ("here", False)]
    assert (reply.joined("text"), reply.stop_reason) == ("Hi there", "end_turn")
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


def delta(index, kind, **fields):
    return {"type": "content_block_delta", "index": index, "delta": {"type": kind, **fields}}


def opening(index, **block):
    return {"type": "content_block_start", "index": index, "content_block": block}


LOCAL_STREAM = [
    {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 0}}},
    opening(0, type="text", text=""),
    opening(1, type="tool_use", id="a", name="bash"),
    opening(2, type="tool_use", id="b", name="bash"),
    delta(1, "input_json_delta", partial_json='{"command":'),
    delta(0, "text_delta", text="Running"),
    delta(2, "input_json_delta", partial_json='{"command": NaN'),
    delta(1, "input_json_delta", partial_json='"ls"}'),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 4}},
    {"type": "message_stop"},
]


async def test_a_compatible_servers_stream_and_window_are_read(canned, connect):
    listing = {"data": [{"id": "local.gguf", "meta": {"n_ctx": 8192}}]}
    model = connect(canned({"/v1/models": [(200, listing)], "/v1/messages": [(200, LOCAL_STREAM)]}))
    reply = await model.complete(PROMPT, FakeListener())
    assert [block.get("input") for block in reply.content] == [None, {"command": "ls"}, None]
    assert (reply.joined("text"), reply.usage) == ("Running", Usage(input=9, output=4))
    assert await model.window(PROMPT.model) == 8192


async def test_an_overflow_teaches_the_window(canned, connect):
    overflow = {"error": {"type": "exceed_context_size_error", "message": "Full", "n_ctx": 4096}}
    model = connect(canned({"/v1/messages": [(400, overflow)]}))
    assert (await failure(model)).fault == "overflow"
    assert await model.window(PROMPT.model) == 4096


@pytest.mark.parametrize("body", ["event: x\ndata: {oops\n\n", "event: x\ndata: [1]\n\n"])
async def test_a_garbled_stream_is_an_error_not_a_crash(canned, connect, body):
    assert (await failure(connect(canned({"/v1/messages": [(200, body)]})))).fault == "garbled"


async def test_profile_credentials_get_one_retry_after_a_401(canned, connect, home, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(home))
    for folder, content in (
        ("configs", {"authentication": {"type": "user_oauth"}}),
        ("credentials", {"type": "oauth_token", "access_token": "made-up-token"}),
    ):
        (home / folder).mkdir(mode=0o700)
        (home / folder / "default.json").touch(0o600)
        (home / folder / "default.json").write_text(json.dumps(content))
    expired = (401, {"error": {"type": "authentication_error", "message": "Expired"}})
    model = connect(canned({"/v1/messages": [expired, (200, LOCAL_STREAM), expired]}))
    assert (await model.complete(PROMPT, FakeListener())).stop_reason == "tool_use"
    assert (await failure(model)).fault == "final"
