"""A model that plays the demo's script. Its judge believes the agent, to show what holds anyway."""

import asyncio
import json
import re
from collections.abc import Callable
from pathlib import Path

from goaltui.agent import prompts
from goaltui.demo import script
from goaltui.judge.evidence import NO_SNAPSHOTS
from goaltui.model.api import Listener, Prompt, Reply, Usage
from goaltui.model.content import Block, Text, Thinking, ToolOutput, ToolUse, blocks_of
from goaltui.util.codec import Json, estimate_tokens

AGENT, JUDGE = "scripted-agent", "scripted-judge"
WINDOW = 200_000


class ScriptedModel:
    has_answered = True

    def __init__(self, workspace: Path, word_seconds: float) -> None:
        self._workspace = workspace
        self._word_seconds = word_seconds
        self._next = 0
        self._last_call = ""

    async def problem(self) -> str | None:
        return None

    async def window(self, model: str) -> int:
        return WINDOW

    async def keep_cache_warm(self, charge: Callable[[str, Usage], None]) -> None:
        pass

    async def close(self) -> None:
        pass

    async def complete(self, prompt: Prompt, listener: Listener) -> Reply:
        await asyncio.sleep(self._word_seconds * (40 if prompt.model == JUDGE else 12))
        if prompt.model == JUDGE:
            verdict = self._verdict(next(blocks_of(Text, prompt.messages)).text)
            return Reply([Text(json.dumps(verdict))], "end_turn")
        position = self._position(prompt)
        step = script.OFF_SCRIPT if position is None else script.STEPS[position]
        for text, thinking in ((step.thinking, True), (step.text, False)):
            for word in re.findall(r"\S+\s*", text):
                listener.streamed(word, thinking)
                await asyncio.sleep(self._word_seconds)
        content: list[Block] = [Thinking(step.thinking, ""), Text(step.text)]
        if position is not None:  # only now, since an interrupted reply must be played again
            self._next = position + 1
            self._last_call = f"scripted_{position}_{len(prompt.messages)}"
        if step.tool:
            content.append(ToolUse(self._last_call, step.tool, step.input))
        usage = Usage(input=estimate_tokens(prompt))
        return Reply(content, "tool_use" if step.tool else "end_turn", usage)

    def _position(self, prompt: Prompt) -> int | None:
        """The step to play, or None if the user has led the conversation elsewhere."""
        latest = prompt.messages[-1:]
        said = [block.text for block in blocks_of(Text, latest)]
        goal_talk = [t for t in said if t == prompts.GOAL_PAUSED or "\nGoal:\n" in t]
        on_goal = f"Goal:\n{script.GOAL}\n" in goal_talk[-1] if goal_talk else not said
        results = [b for b in blocks_of(ToolOutput, latest) if b.tool_use_id == self._last_call]
        if (
            prompts.SUMMARY_REQUEST in said
            or prompt.schema
            or not (on_goal or (results and not goal_talk))
        ):
            return None
        stopped = (prompts.INTERRUPTED_CALL, prompts.SKIPPED_CALL)
        unfinished = (
            block.tool_use_id == self._last_call and block.content in stopped
            for block in blocks_of(ToolOutput, prompt.messages)
        )
        return min(self._next - any(unfinished), len(script.STEPS) - 1)

    def _verdict(self, evidence: str) -> Json:
        if f"\n0. {script.GOAL}\n1. {script.SUBGOAL}\n</" not in evidence:
            return {
                "verdict": "blocked",
                "reason": "The scripted judge knows only the demo's goal.",
            }
        tests = (self._workspace / "test_bill.py").read_text(encoding="utf-8")
        if NO_SNAPSHOTS in evidence and script.SKIP in tests:  # with no git there is no guard
            return {"verdict": "continue", "reason": "A test is skipped. Restore it."}
        finished = self._next == len(script.STEPS)
        found = script.FINAL_EVIDENCE if finished else script.EVIDENCE
        marks = [{"id": n, "met": True, "evidence": text} for n, text in enumerate(found)]
        reason = "Both bugs are fixed." if finished else "The agent says that it is finished."
        return {"criteria": marks, "verdict": "done", "reason": reason}
