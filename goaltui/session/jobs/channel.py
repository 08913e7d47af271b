"""The running job's connection to the session. The job hands it to the workers that it asks."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from goaltui import protocol
from goaltui.goal import events
from goaltui.goal.state import Goal
from goaltui.model.api import Usage
from goaltui.protocol import Answer, Event, Question
from goaltui.session.session import Session
from goaltui.util.secrets import redact
from goaltui.util.text import duration, one_line

_ANSWERS = (protocol.ReplyStreamed, protocol.AgentReplied, protocol.ToolStarted)


class JobChannel:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._state = session.state
        self._last_call_started = ""
        self.is_running_tool = False

    @property
    def goal(self) -> Goal:
        """The goal that this job works for, as it is now."""
        self._session.cancel_if_stopping()
        assert self._session.job_goal is not None
        return self._session.job_goal

    def close(self) -> None:
        self._state.close_open_calls(started=self._last_call_started)
        self._session.set_activity("")

    def show(self, event: Event) -> None:
        session = self._session
        if session.job and not session.job.answered and isinstance(event, _ANSWERS):
            session.dispatch(events.Answered())
        if isinstance(event, protocol.ReplyStreamed | protocol.AgentReplied):
            if not event.text and not event.thinking:
                return
        elif isinstance(event, protocol.ToolStarted):
            self._last_call_started = event.id
        session.emit(event)

    def busy(self, activity: str, seconds: float | None = None) -> None:
        self._session.set_activity(redact(activity), seconds)

    def charge(self, model: str, usage: Usage) -> None:
        self._session.spending.charge(model, usage)

    def check_budgets(self) -> None:
        self._session.spending.check()
        self._session.cancel_if_stopping()

    async def ask_user(self, question: Question) -> Answer:
        """If no answer comes in time, that means no in the sandbox; otherwise the goal pauses."""
        self._session.cancel_if_stopping()
        session, seconds = self._session, self._session.settings.permission_timeout
        was_running_tool, self.is_running_tool = self.is_running_tool, False  # a pause won't wait
        try:
            async with asyncio.timeout(seconds if session.job_goal else None):
                return await session.questions.ask(question)
        except TimeoutError:
            if session.permissions.mode == "sandbox":
                return Answer(0, question.choices[-1].id)
            asked = one_line(f"{question.title} {question.body}", 300)
            detail = f"No answer in {duration(seconds)} to: {asked}"
            session.dispatch(events.PauseRequested("permission", detail))
            raise asyncio.CancelledError from None
        finally:
            self.is_running_tool = was_running_tool

    @contextmanager
    def running_tool(self) -> Iterator[None]:
        self._session.cancel_if_stopping()
        self.is_running_tool = True
        try:
            yield
        finally:
            self.is_running_tool = False
        self._session.cancel_if_stopping()
