"""A job's line to the coordinator: the only way in which a worker affects the session."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from goaltui.model.api import Usage
from goaltui.protocol import Answer, Question, ReplyDiscarded, ReplyStreamed
from goaltui.util.secrets import redact
from goaltui.util.text import one_line
from goaltui.workers.reports import Busy, CallWanted, QuestionRaised, Report, Request, TokensUsed

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Envelope:
    report: Report
    answer: asyncio.Future[Any] | None = None


class Line:
    def __init__(self, post: Callable[[Envelope], None]) -> None:
        self._post = post
        self.mid_tool = False
        self.stop_wanted = False

    def tell(self, report: Report) -> None:
        self._post(Envelope(report))

    async def ask(self, request: Request[T]) -> T:
        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._post(Envelope(cast(Report, request), answer))
        return await answer

    async def ask_user(self, question: Question) -> Answer:
        was_mid_tool, self.mid_tool = self.mid_tool, False  # a pause does not wait for an answer
        try:
            return await (await self.ask(QuestionRaised(question)))
        finally:
            self.mid_tool = was_mid_tool

    @contextmanager
    def running_tool(self) -> Iterator[None]:
        """A gentle stop takes effect when this block ends."""
        self.mid_tool = True
        try:
            yield
        finally:
            self.mid_tool = False
        if self.stop_wanted:
            raise asyncio.CancelledError


class CallWatcher:
    """Reports the progress of a model call. With `aloud`, its text goes to the screen too."""

    def __init__(self, line: Line, activity: str, aloud: bool = False) -> None:
        self._line = line
        self._activity = activity
        self._aloud = aloud
        self._pieces: dict[bool, list[str]] = {True: [], False: []}

    def so_far(self, thinking: bool) -> str:
        return "".join(self._pieces[thinking])

    async def before_attempt(self) -> None:
        await self._line.ask(CallWanted())
        self._line.tell(Busy(self._activity))

    def streamed(self, text: str, thinking: bool) -> None:
        if not self._aloud:
            return
        if not thinking and not self._pieces[False]:
            self._line.tell(Busy("replying"))
        self._pieces[thinking].append(text)
        self._line.tell(ReplyStreamed(text, thinking))

    def composing(self, tool: str) -> None:
        if self._aloud:
            self._line.tell(Busy(f"preparing {one_line(tool, 20)}"))

    def used(self, model: str, usage: Usage) -> None:
        self._line.tell(TokensUsed(model, usage))

    def discarded(self) -> None:
        if any(self._pieces.values()):
            self._pieces = {True: [], False: []}
            self._line.tell(ReplyDiscarded())

    async def wait_to_retry(self, cause: str, attempt: int, seconds: float) -> None:
        self._line.tell(Busy(f"retry {attempt}: {one_line(redact(cause), 200)}", seconds))
        await asyncio.sleep(seconds)
