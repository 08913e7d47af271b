"""What the tests of the client share: a prompt, a listener and canned streams."""

import pytest

from goaltui.model.api import ModelError, Prompt
from goaltui.model.content import user_message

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


async def failure(model, prompt=PROMPT, listener=None):
    with pytest.raises(ModelError) as raised:
        await model.complete(prompt, listener or FakeListener())
    return raised.value


def delta(index, kind, **fields):
    return {"type": "content_block_delta", "index": index, "delta": {"type": kind, **fields}}


def opening(index, **block):
    return {"type": "content_block_start", "index": index, "content_block": block}


def stream(*events, stop_reason="end_turn", cached=0, fresh=9, output=4):
    usage = {"cache_read_input_tokens": cached, "input_tokens": fresh, "output_tokens": 0}
    ending = {"delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": output}}
    return [
        {"type": "message_start", "message": {"usage": usage}},
        *events,
        {"type": "message_delta", **ending},
        {"type": "message_stop"},
    ]
