"""The requests that the judge worker handles. Its tools can only read."""

from dataclasses import dataclass

from goaltui.agent.channel import Channel
from goaltui.agent.model_call import ModelCaller
from goaltui.agent.query import Query, Unreadable
from goaltui.config import Settings
from goaltui.goal.contract import Contract
from goaltui.goal.state import Verdict
from goaltui.judge import audit, evidence, verdict
from goaltui.judge.evidence import Evidence
from goaltui.model.api import Model, ModelError
from goaltui.model.retry import SHORT_RETRY_SECONDS
from goaltui.tools.registry import ToolRegistry
from goaltui.util.codec import BYTES_PER_TOKEN, estimate_tokens
from goaltui.workers.worker import Request

TOOL_CALLS = 10
HALVINGS = 5


@dataclass(frozen=True, slots=True)
class JudgeResources:
    model: Model
    tools: ToolRegistry


@dataclass(frozen=True, slots=True)
class Judge(Request[JudgeResources, Verdict]):
    channel: Channel
    settings: Settings
    evidence: Evidence

    async def handle(self, judge: JudgeResources) -> Verdict:
        """If the evidence does not fit the judge's window, it is halved until it does."""
        name = self.settings.judge_model
        model = ModelCaller(judge.model, self.channel, self.settings.retry_for)
        overhead = estimate_tokens([verdict.system_prompt(), judge.tools.definitions()])
        tokens = evidence.MOST_TOKENS
        halvings = 0
        while True:
            tokens = min(tokens, await model.window(name) // 2)
            text = evidence.render(self.evidence, tokens - overhead)
            query = Query(model, verdict.prompt(name, text), verdict.read, "judging")
            try:
                return await query.ask("judge", judge.tools, TOOL_CALLS, self.channel)
            except ModelError as error:
                if error.fault != "overflow" or halvings == HALVINGS:
                    raise
            halvings += 1
            tokens = overhead + min(tokens - overhead, len(text) // BYTES_PER_TOKEN) // 2


@dataclass(frozen=True, slots=True)
class Audit(Request[JudgeResources, tuple[str, ...] | None]):
    """The reply is the judge's concerns, or None if it could not audit the contract."""

    channel: Channel
    settings: Settings
    contract: Contract

    async def handle(self, judge: JudgeResources) -> tuple[str, ...] | None:
        model = ModelCaller(
            judge.model, self.channel, min(self.settings.retry_for, SHORT_RETRY_SECONDS)
        )
        prompt = audit.prompt(self.settings.judge_model, self.contract)
        try:
            query = Query(model, prompt, audit.read, "auditing")
            return await query.ask("judge", judge.tools, TOOL_CALLS, self.channel)
        except (Unreadable, ModelError):  # the draft is still worth showing
            return None
