"""Drives the real core in this process, as a screen would, against a scripted server."""

import asyncio
import time

from goaltui import cards, protocol
from goaltui.config import Settings
from goaltui.session import catalog
from goaltui.session.host import Host, Launch
from goaltui.session.state import SessionState


def launch_for(workspace, url, reopen=False, **settings):
    given = {k: settings.pop(k) for k in ("subgoals", "checks", "amends_goal") if k in settings}
    flags = {"base_url": url, "permissions": "full", "examiner_model": "none", **settings}
    state = SessionState.locked(catalog.latest(workspace)) if reopen else None
    return Launch(workspace, Settings(**flags), flags, state, **given)


class Driver:
    def __init__(self, core):
        """`core` may also be the `Launch` of a new one."""
        self.events = []
        self.status = protocol.StatusChanged()
        self.question = None
        self.host = Host(core) if isinstance(core, Launch) else core
        self._task = asyncio.create_task(self.host.run(self._receive))

    def _receive(self, event):
        self.events.append(event)
        match event:
            case protocol.StatusChanged():
                self.status = event
            case protocol.QuestionAsked():
                self.question = event
            case protocol.QuestionClosed():
                self.question = None

    @property
    def goal(self):
        return self.status.goal

    @property
    def cards(self):
        shown = (event for event in self.events if isinstance(event, protocol.CardEvent))
        return "\n".join(cards.as_text(cards.card_for(event)) for event in shown)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def send(self, *commands):
        for command in commands:
            self.host.send(protocol.Submit(command) if isinstance(command, str) else command)

    async def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            if self._task.done():
                self._task.result()
            assert time.monotonic() < deadline, f"gave up waiting: {self.status}\n{self.cards}"
            await asyncio.sleep(0.005)
        return value

    async def see(self, text):
        await self.until(lambda: text in self.cards)

    async def ending(self, *commands):
        """Sends the commands, and returns "achieved" or why the goal next paused."""
        kinds = protocol.GoalPaused | protocol.GoalAchieved
        before = len(self.of(kinds))
        self.send(*commands)
        await self.until(lambda: len(self.of(kinds)) > before and self.idle)
        return self.goal.reason or self.goal.status

    @property
    def idle(self):
        return not self.status.busy and bool(self.goal) and self.goal.status != "active"

    async def chat(self, text):
        before = len(self.of(protocol.UserSaid))
        self.send(text)
        await self.until(lambda: len(self.of(protocol.UserSaid)) > before)
        await asyncio.sleep(0)  # the status follows the event
        await self.until(lambda: not self.status.busy)

    async def answer(self, choice, text=""):
        asked = await self.until(lambda: self.question)
        self.send(protocol.Answer(asked.id, choice, text))
        await self.until(lambda: self.question is not asked)
        return asked.question

    async def leave(self):
        self._task.cancel()
        await asyncio.wait([self._task])

    async def close(self):
        self.send(protocol.Close())
        await self._task
