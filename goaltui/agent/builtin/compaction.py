"""Replaces a long history with a summary, the goal's state and the latest steps."""

from collections.abc import Iterator, Sequence

from goaltui.agent import prompts
from goaltui.agent.builtin.history import History
from goaltui.agent.builtin.model_call import ModelCaller
from goaltui.model.api import ModelError, Prompt
from goaltui.model.content import (
    Image,
    Message,
    Text,
    ToolOutput,
    ToolUse,
    tokens_in,
    user_message,
    without_thinking,
)
from goaltui.util.codec import BYTES_PER_TOKEN, to_json
from goaltui.util.records import replace
from goaltui.util.secrets import redact
from goaltui.util.text import clip

FULL_SHARE = 0.8  # of the window; the rest is for the reply, and in case the estimate is too low
RECENT_TOKENS = 20_000
SUMMARY_TOKENS = 8_000
SHORTEST_TRANSCRIPT = 1_000


def threshold(window: int, compact_at: int) -> int:
    return min(compact_at, int(window * FULL_SHARE))


def is_due(history: History, limit: int) -> bool:
    """Returns whether to compact now. If little was added since last time, it would not help."""
    worthwhile = len(history.messages) > 1 and history.new_tokens > limit // 10
    return history.compaction_wanted or (history.tokens > limit and worthwhile)


async def compact(
    history: History, usual: Prompt, limit: int, model: ModelCaller, overflowed: bool
) -> tuple[Message, ...]:
    """Returns a new history, well under `limit` tokens. `usual` is the agent's normal prompt."""
    summary = "" if overflowed else await _summary_in_place(usual, model)
    summary = summary or await _summary_of_transcript(usual, limit, model) or prompts.NO_SUMMARY
    summary = clip(summary, limit * BYTES_PER_TOKEN // 5)
    opening = redact(prompts.compacted(summary, history.goal))
    if recent := _recent(history.messages, min(RECENT_TOKENS, limit // 5)):
        return (user_message(opening), *recent)
    if history.messages[-1].role == "user":  # it is still unanswered, so it must be seen
        latest = clip(_transcript(history.messages[-1:], None), limit * BYTES_PER_TOKEN // 3)
        opening += f"\n\nThe latest message, still unanswered:\n{latest}"
    return (user_message(opening),)


async def _summary_in_place(usual: Prompt, model: ModelCaller) -> str:
    """Asks for a summary at the end of the usual prompt, so that the prompt cache is used."""
    messages = (*usual.messages, user_message(prompts.SUMMARY_REQUEST))
    prompt = replace(usual, messages=messages, max_tokens=2 * SUMMARY_TOKENS)
    return await _text_unless_too_long(prompt, model) or ""


async def _summary_of_transcript(usual: Prompt, limit: int, model: ModelCaller) -> str:
    transcript = _transcript(usual.messages, 2_000)
    characters = min(len(transcript), limit * BYTES_PER_TOKEN * 2 // 3)
    while True:
        request = user_message(f"{clip(transcript, characters)}\n\n{prompts.SUMMARY_REQUEST}")
        prompt = Prompt(usual.model, prompts.SUMMARISER, (request,), max_tokens=SUMMARY_TOKENS)
        summary = await _text_unless_too_long(prompt, model)
        characters //= 2
        if summary is not None or characters < SHORTEST_TRANSCRIPT:
            return summary or ""


async def _text_unless_too_long(prompt: Prompt, model: ModelCaller) -> str | None:
    try:
        reply = await model.complete(prompt, "compacting")
    except ModelError as error:
        if error.fault in ("overflow", "stale_thinking", "garbled"):
            return None
        raise
    return "" if reply.stop_reason == "tool_use" else reply.text  # a tool call is no summary


def _recent(messages: Sequence[Message], tokens: int) -> tuple[Message, ...]:
    """Returns the last messages that fit. The first is a reply, so each result keeps its call."""
    start = len(messages)
    for index in range(len(messages) - 1, 1, -1):
        tokens -= tokens_in(without_thinking([messages[index]]))
        if tokens < 0:
            break
        if messages[index].role == "assistant":
            start = index
    return without_thinking(messages[start:])


def _transcript(messages: Sequence[Message], tool_characters: int | None) -> str:
    def parts() -> Iterator[str]:
        for message in messages:
            for block in message.content:
                match block:
                    case Text(text):
                        yield f"[{message.role}] {text}"
                    case Image():
                        yield f"[{message.role}] (an image)"
                    case ToolUse(_, name, given):
                        yield f"[call {name}] {short(to_json(given).decode())}"
                    case ToolOutput():
                        texts = (
                            p.text if isinstance(p, Text) else "(an image)" for p in block.parts
                        )
                        yield f"[result] {short(' '.join(texts))}"

    def short(text: str) -> str:
        return clip(text, tool_characters or len(text))

    return "\n\n".join(parts())
