import json

import pytest

from goaltui.model import images
from goaltui.model.content import Image, ImageSource, Message, images_in, tool_output
from goaltui.util.records import replace
from tests.model.wire import PROMPT, FakeListener
from tests.support.strict_api import call, http_error, say


def picture(size=400):
    return Image(ImageSource("image/png", "A" * size))


def shown(request):
    return json.dumps(request.body).count('"type": "image"')


@pytest.mark.parametrize(("limit", "value"), [("MAX_IMAGES", 8), ("MAX_IMAGE_BYTES", 8 * 400)])
async def test_old_images_give_way_rarely_and_thinking_stays_valid(
    serve, connect, monkeypatch, limit, value
):
    monkeypatch.setattr(images, limit, value)
    api = serve([call("read")])  # it refuses thinking whose history has changed
    model, messages = connect(api.url), list(PROMPT.messages)
    for _ in range(16):
        reply = await model.complete(replace(PROMPT, messages=tuple(messages)), FakeListener())
        result = tool_output(reply.content[-1].id, "a.png", True, (picture(),))
        messages += [Message("assistant", tuple(reply.content)), Message("user", (result,))]
    assert [shown(r) for r in api.requests] == [0, 1, 2, 3, 4, 5, 6, 7, 8, 4, 5, 6, 7, 8, 4, 5]
    assert [
        n for n, r in enumerate(api.requests) if r.usage["cache_creation_input_tokens"] > 300
    ] == [9, 14]
    assert "Read the file again" in api.requests[-1].text


@pytest.mark.parametrize(("count", "kept"), [(80, 80), (120, 100)])
def test_the_newest_images_go_only_if_they_alone_are_too_many(count, kept):
    messages = [Message("user", (picture(),) * 30), Message("user", (picture(),) * count)]
    left = images.without_old_images(messages)
    assert [sum(len(images_in(block)) for block in m.content) for m in left] == [0, kept]


@pytest.mark.parametrize(
    "refusal",
    [
        http_error(500, "server_error", "image input is not supported - hint: provide the mmproj"),
        http_error(404, "error", "No endpoints found that support image input"),
        http_error(400, "BadRequestError", "qwen is not a multimodal model"),
    ],
)
async def test_a_model_without_vision_is_told_what_was_left_out(serve, connect, refusal):
    api = serve(lambda request: refusal if shown(request) else say("Hi"))
    prompt = replace(PROMPT, messages=(Message("user", (picture(),)),))
    reply = await connect(api.url).complete(prompt, FakeListener())
    assert "(image/png, 300 bytes) was left out here, because this model" in api.requests[-1].text
    assert "refuses images" in reply.notices[0]
