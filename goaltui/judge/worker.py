"""The judge worker. It gets a frozen copy of the evidence, and tools that can only read."""

from dataclasses import dataclass
from pathlib import Path

from goaltui.config import Settings
from goaltui.goal.contract import Contract
from goaltui.goal.events import Failed, Judged
from goaltui.judge import audit, evidence, verdict
from goaltui.model.api import Model, ModelError, Prompt
from goaltui.model.content import user_message
from goaltui.model.retry import SHORT_PATIENCE
from goaltui.tools.registry import ToolRegistry
from goaltui.util.codec import BYTES_PER_TOKEN, estimate_tokens
from goaltui.util.text import one_line
from goaltui.workers.inquiry import READING_TRIES, Inquiry, Unreadable
from goaltui.workers.line import Line
from goaltui.workers.worker import Post, Worker

LOOKS = 10
VERDICT_TOKENS = 16_000
HALVINGS = 5


@dataclass(frozen=True, slots=True)
class Judge:
    settings: Settings
    evidence: evidence.Evidence


@dataclass(frozen=True, slots=True)
class Audit:
    settings: Settings
    contract: Contract


class JudgeWorker(Worker[Judge | Audit]):
    failure = "judge_error"

    def __init__(self, post: Post, model: Model, reading: ToolRegistry) -> None:
        super().__init__(post)
        self._model = model
        self._reading = reading

    async def perform(self, order: Judge | Audit, line: Line) -> object:
        if isinstance(order, Audit):
            return await self._audit(order, line)
        try:
            return await self._judge(order, line)
        except Unreadable as last:
            said = one_line(str(last), 200) or "(nothing)"
            detail = f"{READING_TRIES} verdicts in a row could not be read. The last was: {said}"
            return Failed("judge_unparseable", detail)

    async def _judge(self, order: Judge, line: Line) -> Judged:
        name, patience = order.settings.judge_model, order.settings.retry_for
        inquiry = Inquiry(self._model, self._reading, line, "judge", "judging", LOOKS, patience)
        system = Path(__file__).with_name("system.md").read_text(encoding="utf-8")
        overhead = estimate_tokens([system, self._reading.definitions()])
        tokens = evidence.MOST_TOKENS
        halvings = 0
        while True:
            tokens = min(tokens, await self._model.window(name) // 2)
            text = evidence.render(order.evidence, tokens - overhead)
            question = (user_message(text),)
            prompt = Prompt(
                name, system, question, schema=verdict.SCHEMA, max_tokens=VERDICT_TOKENS
            )
            try:
                return Judged(await inquiry.answer(prompt, verdict.read), order.evidence.seen)
            except ModelError as error:
                if error.fault != "overflow" or halvings == HALVINGS:
                    raise
            halvings += 1
            tokens = overhead + min(tokens - overhead, len(text) // BYTES_PER_TOKEN) // 2

    async def _audit(self, order: Audit, line: Line) -> audit.Audited:
        patience = min(order.settings.retry_for, SHORT_PATIENCE)
        inquiry = Inquiry(self._model, self._reading, line, "judge", "auditing", LOOKS, patience)
        prompt = audit.prompt(order.settings.judge_model, order.contract)
        try:
            return audit.Audited(order.contract, await inquiry.answer(prompt, audit.read))
        except (Unreadable, ModelError):  # the draft is still worth showing
            return audit.Audited(order.contract, None)
