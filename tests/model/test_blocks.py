import json

from hypothesis import given
from hypothesis import strategies as st

from goaltui.model.api import Reply
from goaltui.model.blocks import storable
from goaltui.model.content import (
    Message,
    RedactedThinking,
    Text,
    Thinking,
    ToolUse,
    Unknown,
    tool_output,
    user_message,
)
from goaltui.util.codec import to_json
from tests.support import api_rules

WORDS = st.sampled_from(["", " \n", "bash", "a b!", "x" * 200, "\ud800", "same"])
INPUTS = st.sampled_from([None, {}, {"a": "\udc80"}])
BLOCKS = st.one_of(
    st.builds(Text, WORDS),
    st.just(Thinking("Unsigned.", "")),
    st.just(Unknown({"type": "novelty"})),
    st.builds(ToolUse, WORDS, WORDS, INPUTS),
)
STOPS = st.sampled_from(["tool_use", "end_turn", "max_tokens", "pause_turn", "novelty"])


@given(st.lists(st.builds(Reply, st.lists(BLOCKS, max_size=4), STOPS), max_size=4))
def test_no_reply_makes_a_later_request_invalid(replies):
    history = [user_message("Go")]
    for reply in replies:
        content, calls = storable(reply, history)
        assert not calls or reply.stop_reason == "tool_use"
        history += [Message("assistant", content)] if content else []
        results = tuple(tool_output(call.id, "", ok=False) for call in calls)
        history.append(Message("user", results) if results else user_message("More"))
    body = json.loads(to_json({"model": "m", "max_tokens": 1, "messages": history}))
    assert list(api_rules.violations(body, "2026-10-21")) == []


def test_signed_thinking_goes_back_unchanged_even_if_empty():
    content = (Thinking("", "abc"), RedactedThinking("xyz"), Text("Hello"))
    assert storable(Reply(content, "end_turn"), []) == (content, [])
