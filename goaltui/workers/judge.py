"""The requests that the judge worker handles: judging, examining and auditing a draft."""

from dataclasses import dataclass

from goaltui.agent.channel import Channel
from goaltui.agent.model_call import ModelCaller
from goaltui.agent.query import Query, Unreadable
from goaltui.config import Settings
from goaltui.goal.contract import Contract
from goaltui.goal.state import Verdict
from goaltui.judge import audit, evidence, examiner, verdict
from goaltui.judge.evidence import Evidence
from goaltui.model.api import Model, ModelError
from goaltui.model.retry import SHORT_RETRY_SECONDS
from goaltui.tools.registry import ToolRegistry
from goaltui.util.codec import BYTES_PER_TOKEN, estimate_tokens
from goaltui.workers.worker import Request

TOOL_CALLS = 10
HALVINGS = 5


@dataclass(frozen=True, slots=True)
class Judge(Request[Model, Verdict]):
    channel: Channel
    settings: Settings
    tools: ToolRegistry
    evidence: Evidence

    async def handle(self, model: Model) -> Verdict:
        """If the evidence does not fit the judge's window, it is halved until it does."""
        name = self.settings.judge_model
        caller = ModelCaller(model, self.channel, self.settings.retry_for)
        overhead = estimate_tokens([verdict.system_prompt(), self.tools.definitions()])
        tokens = evidence.MOST_TOKENS
        halvings = 0
        while True:
            tokens = min(tokens, await model.window(name) // 2)
            text = evidence.render(self.evidence, tokens - overhead)
            query = Query(caller, verdict.prompt(name, text), verdict.read, "judging")
            try:
                return await query.ask("judge", self.tools, TOOL_CALLS, self.channel)
            except ModelError as error:
                if error.fault != "overflow" or halvings == HALVINGS:
                    raise
            halvings += 1
            tokens = overhead + min(tokens - overhead, len(text) // BYTES_PER_TOKEN) // 2


@dataclass(frozen=True, slots=True)
class Examine(Request[Model, examiner.Report]):
    channel: Channel
    settings: Settings
    name: str  # of the examiner's model
    tools: ToolRegistry  # these work in a throw-away copy
    evidence: Evidence

    async def handle(self, model: Model) -> examiner.Report:
        caller = ModelCaller(model, self.channel, self.settings.retry_for)
        tokens = min(evidence.MOST_TOKENS, await model.window(self.name) // 3)
        text = evidence.render(self.evidence, tokens, for_examiner=True)
        prompt = examiner.prompt(self.name, self.settings.effort, text)
        query = Query(caller, prompt, examiner.read, "examining")
        return await query.ask("examiner", self.tools, examiner.TOOL_CALLS, self.channel)


@dataclass(frozen=True, slots=True)
class Audit(Request[Model, tuple[str, ...] | None]):
    """The reply is the judge's concerns, or None if it could not audit the contract."""

    channel: Channel
    settings: Settings
    tools: ToolRegistry
    contract: Contract

    async def handle(self, model: Model) -> tuple[str, ...] | None:
        caller = ModelCaller(model, self.channel, min(self.settings.retry_for, SHORT_RETRY_SECONDS))
        prompt = audit.prompt(self.settings.judge_model, self.contract)
        try:
            query = Query(caller, prompt, audit.read, "auditing")
            return await query.ask("judge", self.tools, TOOL_CALLS, self.channel)
        except (Unreadable, ModelError):  # the draft is still worth showing
            return None
