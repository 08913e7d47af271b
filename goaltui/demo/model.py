"""A model that plays the demo's script. Its judge believes whatever the agent says."""

import asyncio
import json
import re
import shlex
from collections.abc import Callable

from goaltui.agent import prompts
from goaltui.backlog.combining import TOGETHER
from goaltui.demo import script
from goaltui.model.api import Charge, Listener, Prompt, Reply, Usage
from goaltui.model.content import Block, Text, Thinking, ToolOutput, ToolUse, blocks_of
from goaltui.review.evidence import NO_SNAPSHOTS
from goaltui.util.codec import Json, estimate_tokens

AGENT, JUDGE, EXAMINER = "scripted-agent", "scripted-judge", "scripted-examiner"
WINDOW = 200_000


class ScriptedModel:
    has_answered = True

    def __init__(self, word_seconds: float) -> None:
        self._word_seconds = word_seconds
        self._script = script.TOUR
        self._next = 0
        self._last_call = ""

    async def problem(self) -> str | None:
        return None

    async def window(self, model: str) -> int:
        return WINDOW

    async def keep_cache_warm(self, charge: Charge, may_spend: Callable[[], bool]) -> None:
        pass

    async def close(self) -> None:
        pass

    async def complete(self, prompt: Prompt, listener: Listener) -> Reply:
        await asyncio.sleep(self._word_seconds * (40 if prompt.model == JUDGE else 12))
        texts = [block.text for block in blocks_of(Text, prompt.messages)]
        first, said = texts[0], "".join(texts)
        if named := [each for each in script.BACKLOG if each.goal in said]:
            queued = min(named, key=lambda each: said.index(each.goal))  # CHANGES names the others
            self._script = script.settling(queued, TOGETHER) if TOGETHER in said else queued
        if prompt.model == JUDGE:
            return Reply([Text(json.dumps(self._verdict(first)))], "end_turn")
        if prompt.model == EXAMINER:
            return self._examine(prompt)
        position = self._position(prompt)
        step = script.OFF_SCRIPT if position is None else self._script.steps[position]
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
        on_goal = f"Goal:\n{self._script.goal}\n" in goal_talk[-1] if goal_talk else not said
        on_goal |= self._script is not script.TOUR  # the queue sends messages of its own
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
        return min(self._next - any(unfinished), len(self._script.steps) - 1)

    def _verdict(self, evidence: str) -> Json:
        criteria = "".join(f"\n{n}. {text}" for n, text in enumerate(self._script.criteria))
        if f"{criteria}\n</" not in evidence:
            reason = "The scripted judge knows only the demo's goals."
            return {"verdict": "blocked", "reason": reason}
        finished = self._next == len(self._script.steps)
        if NO_SNAPSHOTS in evidence and not finished:  # with no git there is no proof
            return {"verdict": "continue", "reason": "The work is not right yet."}
        marks = [
            {"id": n, "met": True, "evidence": text if finished else "The agent says so."}
            for n, text in enumerate(self._script.evidence)
        ]
        reason = "The work is complete." if finished else "The agent says that it is finished."
        return {"criteria": marks, "verdict": "done", "reason": reason}

    def _examine(self, prompt: Prompt) -> Reply:
        """Runs the script's trial, and objects if that really fails."""
        command = f"python3 -B -c {shlex.quote(self._script.trial)}"
        if (result := next(blocks_of(ToolOutput, prompt.messages), None)) is None:
            call = ToolUse(f"examiner_{self._next}", "bash", {"command": command})
            return Reply([call], "tool_use")
        objection = {"criterion": 0, "problem": self._script.problem, "command": command}
        report = {
            "objections": [objection] if result.is_error else [],
            "summary": "Tried a case that the tests did not have.",
        }
        return Reply([Text(json.dumps(report))], "end_turn")
