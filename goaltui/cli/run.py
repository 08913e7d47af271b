"""`goaltui run`: the goal loop with no screen."""

import asyncio
import json
import signal
import time
from typing import Any

import msgspec

from goaltui import cards, protocol
from goaltui.cards import receipt
from goaltui.cli.printer import Printer
from goaltui.goal.state import Goal
from goaltui.protocol import Command, Event
from goaltui.session.entries import EVENT_NAMES
from goaltui.session.host import Host, Launch
from goaltui.util import signals
from goaltui.util.codec import Json
from goaltui.util.errors import AFTER_SIGNAL, ENDING_SIGNALS, PAUSED, SUCCESS, UserError
from goaltui.util.records import replace
from goaltui.util.secrets import redact
from goaltui.util.text import duration, one_line, printable

DRAIN_SECONDS = 3  # after a signal, for a reader who has stopped reading


def run(launch: Launch, text: str | None, as_json: bool) -> int:
    """Pursues `text`, or without it resumes the session's goal. Returns the exit code."""

    async def pursue() -> int:
        return await _Run(replace(launch, unattended=True), as_json).until_it_ends(first)

    if launch.state:
        launch.state.load()
    if (first := _first_command(launch, text)) == protocol.Close():
        launch = replace(launch, subgoals=(), checks=())  # they must not wait for the next goal
    return asyncio.run(pursue())


def _first_command(launch: Launch, text: str | None) -> Command:
    stored = launch.state.goal if launch.state else None
    if stored and stored.status == "achieved" and text is None:
        if set(launch.checks) - set(stored.checks) or set(launch.subgoals) - set(stored.subgoals):
            raise UserError("That goal is achieved already. Give a new goal with these criteria.")
        return protocol.Close()
    if stored and stored.status != "achieved" and text is not None:
        raise UserError("That session has an unfinished goal. Leave out the text to resume it.")
    return protocol.Resume() if text is None else protocol.StartGoal(text)


class _Run:
    def __init__(self, launch: Launch, as_json: bool) -> None:
        self._goal: Goal | None = launch.state.goal if launch.state else None
        self._host = Host(launch)
        self._printer = Printer(lambda: self._stop(signal.SIGPIPE))
        self._as_json = as_json
        self._session = ""
        self._signal: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._resumes_at: float | None = None

    async def until_it_ends(self, first: Command) -> int:
        signals.on_ending(self._stop)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)
        try:
            return await self._pursue(first)
        finally:
            printed = self._printer.close()
            either: list[asyncio.Future[Any]] = [printed, self._signal]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([printed], timeout=DRAIN_SECONDS)
            signals.ignore_endings()  # the result is out, and the exit code must agree with it

    async def _pursue(self, first: Command) -> int:
        if self._goal and first == protocol.Close():
            self._print_event(protocol.GoalAchieved(self._goal))
        self._host.send(first)
        await self._host.run(self._on_event)
        achieved = self._goal is not None and self._goal.status == "achieved"
        if self._as_json:
            self._print_json(_result(self._goal, self._session))
        elif not achieved:
            self._print(f"To go on: goaltui run --resume {self._session}")
        if achieved:
            return SUCCESS
        return AFTER_SIGNAL + self._signal.result() if self._signal.done() else PAUSED

    def _stop(self, number: int) -> None:
        if not self._signal.done():
            self._signal.set_result(number)
        self._host.send(protocol.Close())

    def _on_event(self, event: Event) -> None:
        match event:
            case protocol.SessionOpened(session):
                self._session = session
            case protocol.StatusChanged():
                self._on_status(event)
            case protocol.GoalPaused(reason="reload"):
                pass
            case protocol.GoalPaused() | protocol.GoalAchieved():
                self._print_event(event)
                self._host.send(protocol.Close())
            case _ if isinstance(event, protocol.TranscriptEvent):
                self._print_event(event)

    def _on_status(self, status: protocol.StatusChanged) -> None:
        self._goal = status.goal
        if status.resumes_at and status.resumes_at != self._resumes_at:
            seconds = max(status.resumes_at - time.monotonic(), 0)
            if self._as_json:
                self._print_json(
                    {"type": "waiting", "why": status.activity, "seconds": round(seconds, 1)}
                )
            else:
                self._print(f"… {status.activity} ({duration(seconds + 0.5)})")
        self._resumes_at = status.resumes_at

    def _print_event(self, event: protocol.TranscriptEvent) -> None:
        if self._as_json:
            self._print_json({"type": EVENT_NAMES[type(event)], **msgspec.to_builtins(event)})
        elif text := as_text(event):
            self._print(text)

    def _print_json(self, value: Json) -> None:
        # Escaped to ASCII, so that no character can be taken for a line's end or a control code.
        self._printer.print(redact(json.dumps(value)))

    def _print(self, text: str) -> None:
        self._printer.print(redact(printable(text)))


def as_text(event: protocol.TranscriptEvent) -> str:
    match event:
        case protocol.UserSaid(text):
            return f"> {text}"
        case protocol.AgentReplied(text, thinking):
            return "\n".join(filter(None, (thinking and f"  ({one_line(thinking, 300)})", text)))
        case protocol.ToolStarted(_, name, summary, by):
            return f"  {f'{by}: ' * (by != 'agent')}{name} {one_line(summary, 200)}"
        case protocol.ToolFinished(_, ok, output):
            tail = output.strip().splitlines()[-3:]
            return "" if ok else "    ✗ " + "\n      ".join(one_line(line, 200) for line in tail)
    return cards.as_text(cards.card_for(event))


def _result(goal: Goal | None, session: str) -> Json:
    goal = goal or Goal("", "", status="paused", reason="interrupted")
    review = goal.review if goal.status == "achieved" and not goal.marked_done else None
    if goal.status == "achieved":
        detail = review.verdict.reason if review else "Marked done by the user."
    else:
        detail = goal.detail or cards.PAUSES[goal.reason or "interrupted"][0]
    cost, total = goal.spent.known_cost, goal.total.known_cost
    return {
        "type": "result",
        "status": goal.status,
        "reason": goal.reason,
        "detail": detail,
        "turns": goal.spent.turns,
        "cost_usd": cost and round(cost, 6),
        "session": session,
        "total_turns": goal.total.turns,
        "total_cost_usd": total and round(total, 6),
        "receipt": receipt.as_data(goal.criteria, review) if review else None,
    }
