"""Gateways and compatible servers: their windows, their errors and the fields that they refuse."""

import json

import pytest

from goaltui.model.content import user_message
from goaltui.util.records import replace
from tests.model.wire import PROMPT, FakeListener, failure, stream
from tests.support.strict_api import http_error, say

TOOL = {"name": "t", "input_schema": {"type": "object"}, "eager_input_streaming": True}
SCHEMA = {"type": "object", "additionalProperties": False}
FULL = replace(PROMPT, tools=[TOOL], forbid_tools=True, schema=SCHEMA, effort="high")
FIELDS = {"eager_input_streaming", "format", "effort", "display", "tool_choice", "cache_control"}


def refusing(*fields, status=400):
    def respond(request):
        found = [field for field in fields if f'"{field}"' in json.dumps(request.body)]
        refusal = f"{found[:1]}: Extra inputs are not permitted"
        return http_error(status, "invalid_request_error", refusal) if found else say("Hi")

    return respond


@pytest.mark.parametrize("field", sorted(FIELDS))
async def test_a_refused_field_is_dropped_alone_and_remembered(serve, connect, field):
    api = serve(refusing(field))
    model = connect(api.url)
    first, second = [await model.complete(FULL, FakeListener()) for _ in range(2)]
    assert (len(api.requests), second.text, second.notices) == (3, "Hi", ())
    assert len(first.notices) == 1 and "refuses" in first.notices[0]
    sent = json.dumps(api.requests[-1].body)
    assert {each for each in FIELDS if f'"{each}"' in sent} == FIELDS - {field}


async def test_several_fields_are_dropped_in_turn(serve, connect):
    api = serve(refusing("output_config", "thinking", "cache_control", status=422))
    assert (await connect(api.url).complete(FULL, FakeListener())).text == "Hi"


async def test_a_field_is_kept_if_dropping_it_did_not_help(serve, connect):
    refusal = http_error(400, "invalid_request_error", "Your effort is not enough")
    api = serve([refusal, refusal, say("Hi")])
    model = connect(api.url)
    assert (await failure(model, FULL)).fault == "final"
    await model.complete(FULL, FakeListener())
    assert api.requests[2].body["output_config"]["effort"] == "high"


async def test_a_model_without_effort_levels_is_not_sent_one(serve, connect):
    model = connect(serve([say("Hi")]).url)
    prompt = replace(PROMPT, model="claude-haiku-4-5", effort="high")
    assert "no effort levels" in (await model.complete(prompt, FakeListener())).notices[0]


@pytest.mark.parametrize(
    ("message", "changed"),
    [
        ("Invalid max_tokens value, the valid range is [1, 8192]", {"max_tokens": 8192}),
        (
            "'max_tokens' is too large: 64000. This model's maximum context length is 32768 tokens",
            {"max_tokens": 32768 // 5},
        ),
        (
            "The `content[].thinking` in the thinking mode must be passed back to the API.",
            {"thinking": {"type": "disabled"}},
        ),
    ],
)
async def test_a_request_is_adapted_to_the_error(serve, connect, message, changed):
    api = serve([http_error(400, "BadRequestError", message), say("Hi")])
    model = connect(api.url)
    for _ in range(2):
        await model.complete(replace(PROMPT, model="claude-opus-4-8"), FakeListener())
    assert [r.body for r in api.requests[1:]] == [api.requests[0].body | changed] * 2


@pytest.mark.parametrize(
    ("message", "window"),
    [
        ("prompt is too long: 213462 tokens > 200000 maximum", 200_000),
        ("This endpoint's maximum context length is 131,072 tokens. You requested 150000", 131_072),
        ("The model is loaded with a context length of only 4096 tokens: context overflows", 4096),
        ("The number of tokens to keep from the prompt is greater than the context length", None),
        ("Your request exceeded model token limit: 262144 (requested: 291351)", 262_144),
        ("invalid params, context window exceeds limit (2013)", None),
        ("Trying to keep the first 9000 tokens when context the overflows.", None),
        ("The input token count exceeds the maximum number of tokens allowed (32768).", 32_768),
        ("Prompt exceeds max length", None),
        ("Input is too long for requested model.", None),
        ("The input token count (1196265) exceeds the maximum number of tokens allowed", None),
    ],
)
async def test_each_servers_words_for_an_overflow(serve, connect, message, window):
    model = connect(serve([http_error(400, "BadRequestError", message)]).url)
    assert (await failure(model)).fault == "overflow"
    assert await model.window(PROMPT.model) == (window or 1_000_000)


async def test_a_quota_is_not_an_overflow(serve, connect):
    api = serve([http_error(429, "ThrottlingException", "Too many tokens, please wait")])
    assert (await failure(connect(api.url))).fault == "transient"


async def test_any_400_for_a_prompt_larger_than_the_window_is_an_overflow(serve, connect):
    model = connect(serve([http_error(400, "error", "Nein")]).url, context_window=1000)
    long = replace(PROMPT, messages=(user_message("word " * 900),))
    assert [(await failure(model, p)).fault for p in (PROMPT, long)] == ["final", "overflow"]


@pytest.mark.parametrize("key", ["max_model_len", "context_length"])
@pytest.mark.parametrize(("setting", "window"), [(None, 32_768), (20_000, 20_000), (10**6, 32_768)])
async def test_the_window_is_read_from_the_list(canned, connect, key, setting, window):
    entries = [{"id": "other", key: 99}, {"id": "org/qwen", key: 32_768}]
    model = connect(canned({"/v1/models": [(200, {"data": entries})]}), context_window=setting)
    traits = await model.traits("org/qwen")
    assert (traits.window, traits.window_warning) == (window, None)


async def test_the_user_is_told_when_a_window_is_assumed(canned, connect):
    url, prompt = canned({"/v1/messages": [(200, stream())]}), replace(PROMPT, model="qwen")
    (notice,) = (await connect(url).complete(prompt, FakeListener())).notices
    assert "200,000 tokens are assumed" in notice and "context_window" in notice
    assert not (await connect(url, context_window=64_000).complete(prompt, FakeListener())).notices


async def test_ollama_is_asked_for_its_window_and_is_sent_nothing_larger(canned, connect):
    loaded = {"models": [{"name": "smol:latest", "context_length": 4096}]}
    answers = {
        "/v1/models/smol": [(200, {"id": "smol", "owned_by": "library"})],
        "/api/ps": [(200, {"models": []}), (200, loaded)],
        "/api/show": [(200, {"capabilities": ["completion", "tools"]})],
        "/api/generate": [(200, {"done_reason": "load"})],
        "/v1/messages": [(200, stream())],
    }
    model, prompt = connect(canned(answers)), replace(PROMPT, model="smol")
    (notice,) = (await model.complete(prompt, FakeListener())).notices
    assert "4,096 tokens" in notice and "OLLAMA_CONTEXT_LENGTH" in notice
    long = replace(prompt, messages=(user_message("word " * 4096),))
    assert (await failure(model, long)).fault == "overflow"
