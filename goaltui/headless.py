"""`goaltui run`: the goal loop with no screen."""

import asyncio
import json
import os
import signal
import sys
import time
from dataclasses import replace

import msgspec

from goaltui import cards, messages
from goaltui.codec import Json
from goaltui.goal.state import Goal
from goaltui.messages import Command, Event
from goaltui.secrets import redact
from goaltui.session.entries import EVENT_NAMES
from goaltui.session.host import Host, Launch
from goaltui.text import duration, one_line, printable

ACHIEVED, PAUSED = 0, 3
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run(launch: Launch, text: str | None, as_json: bool) -> int:
    """Pursues `text`, or without it resumes the session's goal. Returns the exit code."""
    return asyncio.run(_Run(replace(launch, unattended=True), as_json).until_it_ends(text))


class _Run:
    def __init__(self, launch: Launch, as_json: bool) -> None:
        self._host = Host(launch)
        self._as_json = as_json
        self._goal: Goal | None = launch.record.goal if launch.record else None
        self._session = ""
        self._signal: int | None = None
        self._resumes_at: float | None = None

    async def until_it_ends(self, text: str | None) -> int:
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                asyncio.get_running_loop().add_signal_handler(number, self._stop, number)
        first: Command = messages.Resume() if text is None else messages.StartGoal(text)
        if text is None and self._goal and self._goal.status == "achieved":
            self._print_event(messages.GoalAchieved(self._goal))
            first = messages.Close()
        self._host.send(first)
        await self._host.run(self._on_event)
        achieved = self._goal is not None and self._goal.status == "achieved"
        if self._as_json:
            self._print_json(_result(self._goal, self._session))
        elif not achieved:
            self._print(f"To go on: goaltui run --resume {self._session}")
        if achieved:
            return ACHIEVED
        return 128 + self._signal if self._signal else PAUSED

    def _stop(self, number: int) -> None:
        self._signal = self._signal or number
        self._host.send(messages.Close())

    def _on_event(self, event: Event) -> None:
        match event:
            case messages.SessionOpened(session):
                self._session = session
            case messages.StatusChanged():
                self._on_status(event)
            case messages.GoalPaused(reason="reload"):
                pass
            case messages.GoalPaused() | messages.GoalAchieved():
                self._print_event(event)
                self._host.send(messages.Close())
            case _ if isinstance(event, messages.TranscriptEvent):
                self._print_event(event)

    def _on_status(self, status: messages.StatusChanged) -> None:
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

    def _print_event(self, event: messages.TranscriptEvent) -> None:
        if self._as_json:
            self._print_json({"type": EVENT_NAMES[type(event)], **msgspec.to_builtins(event)})
        elif text := _as_text(event):
            self._print(text)

    def _print_json(self, value: Json) -> None:
        # Escaped to ASCII, so that no character can be taken for a line's end or a control code.
        self._write(json.dumps(value))

    def _print(self, text: str) -> None:
        self._write(printable(text))

    def _write(self, line: str) -> None:
        try:
            print(redact(line), flush=True)
        except OSError:  # no one is reading any more
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            self._stop(signal.SIGPIPE)


def _as_text(event: messages.TranscriptEvent) -> str:
    match event:
        case messages.UserSaid(text):
            return f"> {text}"
        case messages.AgentReplied(text, thinking):
            return "\n".join(filter(None, (thinking and f"  ({one_line(thinking, 300)})", text)))
        case messages.ToolStarted(_, name, summary, by):
            return f"  {'judge: ' * (by == 'judge')}{name} {one_line(summary, 200)}"
        case messages.ToolFinished(_, ok, output):
            tail = output.strip().splitlines()[-3:]
            return "" if ok else "    ✗ " + "\n      ".join(one_line(line, 200) for line in tail)
    return cards.as_text(cards.card_for(event))


def _result(goal: Goal | None, session: str) -> Json:
    goal = goal or Goal("", "", status="paused", reason="interrupted")
    if goal.status == "achieved":
        detail = goal.review.verdict.reason if goal.review else "Marked done by the user."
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
    }
