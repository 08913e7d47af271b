"""What the agent and the user did during a goal, read from the transcript as it grows."""

import re
from collections import deque

from msgspec import Struct

from goaltui import protocol
from goaltui.util.text import clip

ACTIONS_KEPT = 200
OUTPUT_CHARACTERS = 6_000
_VARYING = re.compile(
    r"(?<![\d.])[\d.]+ ?(?:[mµn]?s|sec(?:ond)?s?)\b|\d\d?:\d\d:\d\d[.\d]*|0x[0-9a-f]+|/tmp/\S+"
    r"|(?:seed|duration_ms)\W{1,3}[\d.]+",
    re.IGNORECASE,
)


class Action(Struct, frozen=True):
    turn: int
    tool: str
    summary: str
    ok: bool
    exit_code: int | None
    output: str  # for an edit, its diff
    kind: protocol.ToolKind | None = "command"


class Activity(Struct, frozen=True):
    actions: tuple[Action, ...] = ()
    actions_forgotten: int = 0
    user_messages: tuple[str, ...] = ()
    report: str = ""  # what the agent said in the latest turn
    ran_something_new: bool = False  # in the latest turn
    edited: bool = False  # likewise, with a tool for editing
    only_failed: bool = False  # in the latest turn there were tool calls, and all of them failed


def without_timings(output: str) -> str:
    """Removes what differs between two runs that did the same: times, addresses and seeds."""
    return _VARYING.sub("", output)


class ActivityLog:
    def __init__(self) -> None:
        self._actions: deque[Action] = deque(maxlen=ACTIONS_KEPT)
        self._count = 0
        self._seen: set[int] = set()
        self._user_messages: deque[str] = deque(maxlen=10)
        self._running: dict[str, protocol.ToolStarted] = {}  # an agent may run several at once
        self.begin_turn(0)

    def begin_turn(self, turn: int) -> None:
        self._turn = turn
        self._said: deque[str] = deque(maxlen=5)
        self._ran_something_new = self._edited = False
        self._outcomes: set[bool] = set()

    def note(self, event: protocol.TranscriptEvent) -> None:
        match event:
            case protocol.ToolStarted(by="agent") if event.kind != "plan":
                self._running[event.id] = event
            case protocol.ToolFinished() if event.id in self._running:
                self._finished(self._running.pop(event.id), event)
            case protocol.AgentReplied(text) if text:
                self._said.append(text)
            case protocol.UserSaid(text):
                self._user_messages.append(text)

    def frozen(self) -> Activity:
        return Activity(
            tuple(self._actions),
            self._count - len(self._actions),
            tuple(self._user_messages),
            "\n\n".join(self._said),
            self._ran_something_new,
            self._edited,
            self._outcomes == {False},
        )

    def _finished(self, call: protocol.ToolStarted, result: protocol.ToolFinished) -> None:
        self._outcomes.add(result.ok)
        output = clip(result.diff or result.output, OUTPUT_CHARACTERS)
        if call.kind == "edit":
            self._edited |= bool(result.diff)
        elif (mark := hash((call.name, call.summary, without_timings(output)))) not in self._seen:
            self._seen.add(mark)
            self._ran_something_new = True
        if call.kind != "read":
            summary = clip(call.summary, OUTPUT_CHARACTERS)
            self._count += 1
            self._actions.append(
                Action(
                    self._turn, call.name, summary, result.ok, result.exit_code, output, call.kind
                )
            )
