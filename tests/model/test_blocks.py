import json

from hypothesis import given
from hypothesis import strategies as st

from goaltui.model.api import Reply
from goaltui.model.blocks import result_block, storable, user_message
from goaltui.util.codec import to_json
from tests.support import api_rules

WORDS = st.sampled_from(["", " \n", "bash", "a b!", "x" * 200, "\ud800", "same"])
INPUTS = st.sampled_from([None, [], "text", {}, {"a": "\udc80"}])
BLOCKS = st.one_of(
    st.fixed_dictionaries({"type": st.just("text"), "text": WORDS}),
    st.just({"type": "thinking", "thinking": "Unsigned.", "signature": ""}),
    st.just({"type": "novelty"}),
    st.fixed_dictionaries(
        {"type": st.just("tool_use")}, optional={"id": WORDS, "name": WORDS, "input": INPUTS}
    ),
)
STOPS = st.sampled_from(["tool_use", "end_turn", "max_tokens", "pause_turn", "novelty"])


@given(st.lists(st.builds(Reply, st.lists(BLOCKS, max_size=4), STOPS), max_size=4))
def test_no_reply_makes_a_later_request_invalid(replies):
    history = [user_message("Go")]
    for reply in replies:
        content, calls = storable(reply, history)
        assert not calls or reply.stop_reason == "tool_use"
        history += [{"role": "assistant", "content": content}] if content else []
        results = [result_block(call.id, "", ok=False) for call in calls]
        history.append({"role": "user", "content": results} if results else user_message("More"))
    body = json.loads(to_json({"model": "m", "max_tokens": 1, "messages": history}))
    assert list(api_rules.violations(body, "2026-10-21")) == []


def test_signed_thinking_goes_back_unchanged_even_if_empty():
    content = [
        {"type": "thinking", "thinking": "", "signature": "abc"},
        {"type": "redacted_thinking", "data": "xyz"},
        {"type": "text", "text": "Hello"},
    ]
    assert storable(Reply(content, "end_turn"), []) == (content, [])
