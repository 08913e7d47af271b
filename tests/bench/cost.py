"""What a long goal costs. The core runs in this process, on a clock that the checks move."""

import asyncio
import os
from contextlib import closing
from dataclasses import dataclass
from unittest.mock import patch

from goaltui.model import cache, prices
from goaltui.model.api import Usage
from goaltui.model.stream import read_usage
from tests.support.driver import Driver, launch_for
from tests.support.harness import Workspace
from tests.support.prompt_cache import FakeClock, PromptCache
from tests.support.strict_api import Reply, Request, StrictApi, call, calls, say, verdict

TURNS, CHECK_SECONDS = 20, 600
FIRST_READS, READ_LINES = 28, 2_000  # the first step's calls, which bring about 125K tokens
COMPACT_AT = 172_000  # reached near the end


@dataclass(frozen=True)
class Bill:
    api: StrictApi
    charged: float  # as goaltui counted it

    @property
    def usages(self) -> list[tuple[str, Usage]]:
        return [
            (request.body["model"], read_usage(request.usage | request.cache_creation, Usage()))
            for request in [*self.api.requests, *self.api.refreshes]
        ]

    @property
    def usd(self) -> float:
        """As the server counted it."""
        return sum(prices.cost(model, usage, {}) for model, usage in self.usages)


class Script:
    """Each turn has three short steps. Few steps are the hard case, since they cost little."""

    def __init__(self) -> None:
        self.turn = self.compactions = 0
        reads = [_command(f"seq {n}00001 {n}0{READ_LINES:04}") for n in range(1, FIRST_READS + 1)]
        self._replies = [calls(*reads)]

    def __call__(self, request: Request) -> Reply:
        if request.is_judge:
            return verdict("done" if self.turn == TURNS else "continue", f"Part {self.turn} is in.")
        if request.asks_for_summary:
            self.compactions += 1
            return say("The work so far. " * 400)
        if not self._replies:
            self.turn += 1
            self._replies = [
                call("bash", command=f"seq {self.turn}00001 {self.turn}01100"),
                call("write", file_path=f"part{self.turn}.py", content="value = 1\n" * 80),
                say(f"Part {self.turn} is written."),
            ]
        return self._replies.pop(0)


def _command(text: str) -> tuple[str, dict[str, str]]:
    return "bash", {"command": text}


async def run_goal(check_seconds: float) -> Bill:
    """With no time in the checks, no cache entry ever expires."""
    clock, script = FakeClock(), Script()

    async def pass_time(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await clock.advance(check_seconds)
        writer.close()

    with (
        StrictApi(script) as api,
        closing(Workspace()) as space,
        closing(await asyncio.start_server(pass_time, "127.0.0.1")) as timer,
        patch.dict(os.environ, space.env, clear=True),
        patch.object(cache, "Clock", lambda: clock),
    ):
        api.cache = PromptCache(clock.now)
        check = f"bash -c 'cat < /dev/tcp/127.0.0.1/{timer.sockets[0].getsockname()[1]}'"
        settings = {"compact_at": COMPACT_AT, "examiner_model": "none", "max_cost": None}
        driver = Driver(launch_for(space.path, api.url, checks=(check,), **settings))
        try:
            ending = await driver.ending("/goal Write the twenty parts")
        finally:
            await driver.close()
    assert (ending, script.turn, script.compactions) == ("achieved", TURNS, 1), driver.cards
    assert not api.violations, api.violations
    return Bill(api, driver.goal.spent.cost)


def readings(_program: object) -> dict[str, float]:
    slow, quick = (asyncio.run(run_goal(seconds)) for seconds in (CHECK_SECONDS, 0))
    extras = len(quick.api.refreshes) + sum(bool(u.cache_write_1h) for _, u in quick.usages)
    return {"slow": slow.usd, "quick": quick.usd, "extras": extras}
