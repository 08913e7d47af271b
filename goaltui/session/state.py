"""A session's state, which is the result of applying its journal's entries in order."""

from collections import deque
from collections.abc import Container
from pathlib import Path
from typing import Any

import msgspec

from goaltui.agent import prompts
from goaltui.agent.builtin.conversation import Conversation, Preamble
from goaltui.agent.builtin.history import History
from goaltui.goal.state import Goal, Spend
from goaltui.model.content import Block, Message, Text, tool_output
from goaltui.protocol import AgentReplied, Noticed, TranscriptEvent, UserSaid
from goaltui.review.activity import Activity, ActivityLog
from goaltui.session import catalog, entries
from goaltui.session.entries import Entry
from goaltui.session.journal import Journal, replay
from goaltui.util.codec import estimate_tokens
from goaltui.util.memory import uncollected
from goaltui.util.records import replace

PREVIEW_BYTES = 200_000
RECENT_MESSAGES = 6


class SessionState:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.remark: Noticed | None = None  # what the user should know about how it was opened
        self.goal: Goal | None = None
        self.upcoming = entries.UpcomingStored()
        self.spend = Spend()
        self.models: dict[str, str] = {}
        self.agents = entries.AgentsUsed()
        self.preamble: Preamble | None = None
        self.conversation = Conversation()
        self.queue: list[entries.Queued] = []
        self.activity = ActivityLog()
        self._annotations: list[entries.GoalAnnotated] = []
        self._messages: deque[str] = deque(maxlen=RECENT_MESSAGES)
        self._unread = b""
        self._fresh: list[TranscriptEvent] = []

    @classmethod
    def new(cls, workspace: Path) -> "SessionState":
        return cls(Journal.new(catalog.new_path(workspace), workspace))

    @classmethod
    def locked(cls, path: Path) -> "SessionState":
        """Locks an existing session. Call `load` to read it."""
        state = cls(Journal(path))
        state._unread = state.journal.lock()
        return state

    @classmethod
    def reopen(cls, path: Path) -> "SessionState":
        state = cls.locked(path)
        state.load()
        return state

    @classmethod
    def read_transcript(cls, path: Path) -> list[TranscriptEvent]:
        return cls(Journal(path))._transcript_of(path.read_bytes())

    def load(self) -> None:
        data, self._unread = self._unread, b""
        if not data:
            return
        with uncollected():
            damage = self.journal.recover(data, self._apply)
        if damage:
            self.remark = Noticed(damage, "warning")
        self.close_open_calls(started=next(iter(self.conversation.open_calls()), ""))

    def preview(self) -> list[TranscriptEvent]:
        """The end of the transcript, if the journal is long and not loaded yet."""
        if len(self._unread) <= PREVIEW_BYTES:
            return []
        # The first line is incomplete, and is skipped like a header.
        return SessionState(self.journal)._transcript_of(self._unread[-PREVIEW_BYTES:] + b"\n")

    def _transcript_of(self, data: bytes) -> list[TranscriptEvent]:
        replay(data, self._apply)
        return self.take_fresh()

    @property
    def id(self) -> str:
        return self.journal.path.stem

    @property
    def path(self) -> Path:
        return self.journal.path

    @property
    def on_disk(self) -> bool:
        return self.journal.on_disk

    @property
    def saving_problem(self) -> str | None:
        return self.journal.problem

    @property
    def cost(self) -> float | None:
        return self.spend.known_cost

    @property
    def tokens(self) -> int:
        return self.conversation.tokens

    @property
    def message_count(self) -> int:
        return len(self.conversation.messages)

    @property
    def queued_messages(self) -> tuple[str, ...]:
        return tuple(item.text for item in self.queue if item.from_user)

    def chosen_models(self, flags: Container[str]) -> dict[str, Any]:
        """Returns the choices made with /model that no flag of this launch overrides."""
        return {name: model for name, model in self.models.items() if name not in flags}

    def forget_models_unless(self, agent: str, judge: str) -> None:
        """A choice made with /model holds only for the agent that it was made for."""
        if agent != self.agents.agent:
            self.models.pop("model", None)
        if judge != self.agents.judge:
            self.models.pop("judge_model", None)

    def history(self, goal: Goal | None, compaction_wanted: bool) -> History:
        messages, new_tokens = tuple(self.conversation.messages), self.conversation.new_tokens
        return History(self.preamble, messages, self.tokens, new_tokens, goal, compaction_wanted)

    def annotations(self, goal_id: str, kind: str) -> dict[str, str]:
        return {a.name: a.text for a in self._annotations if (a.goal, a.kind) == (goal_id, kind)}

    def recent_messages(self) -> str:
        """Returns the last few things that the user and the agent said."""
        return "\n\n".join(self._messages)

    def recent_activity(self) -> Activity:
        return self.activity.frozen()

    def correct_tokens(self, counted_by_api: int) -> None:
        self.conversation.tokens = counted_by_api or self.tokens

    def close(self) -> None:
        self.journal.close()

    def write(self, entry: Entry) -> None:
        self.journal.append(entry)
        self._apply(entry)

    def show(self, event: TranscriptEvent) -> None:
        self.journal.append(entries.Shown(entries.EVENT_NAMES[type(event)], event))
        self._add_to_transcript(event)

    def take_fresh(self) -> list[TranscriptEvent]:
        """The transcript's events since the last call. The screen keeps them; the core does not."""
        fresh, self._fresh = self._fresh, []
        return fresh

    def close_open_calls(self, started: str) -> None:
        """Gives a result to each tool call that has none. Only the call `started` may have run."""
        texts = {started: prompts.INTERRUPTED_CALL}
        if results := tuple(
            tool_output(call, texts.get(call, prompts.SKIPPED_CALL), ok=False)
            for call in self.conversation.open_calls()
        ):
            self.write(entries.MessageStored.of(Message("user", results)))

    def _apply(self, entry: Entry) -> None:
        match entry:
            case entries.Shown(name, data):
                self._add_to_transcript(msgspec.convert(data, entries.EVENT_TYPES[name]))
            case entries.MessageStored():
                self.conversation.add(entry.read())
            case entries.Charged(spend, counters):
                self.spend += spend
                if self.goal and counters:
                    self.goal = replace(self.goal, spent=counters[0], total=counters[1])
            case entries.GoalStored(goal):
                self._store_goal(goal)
            case entries.Queued():
                self.queue.append(entry)
            case entries.Recalled():
                del self.queue[max(n for n, item in enumerate(self.queue) if item.from_user)]
            case entries.Delivered(prompt):
                self._deliver(prompt)
            case entries.HistoryStored():
                self.conversation = Conversation(entry.read())
                self.conversation.tokens += estimate_tokens(self.preamble)
            case entries.SetupStored(setup):
                self.conversation.tokens += 0 if self.preamble else estimate_tokens(setup)
                self.preamble = setup
            case entries.ModelsChosen(models):
                self.models |= models
            case entries.AgentsUsed(agent, judge):
                self.forget_models_unless(agent, judge)
                self.agents = entry
            case entries.GoalAnnotated():
                self._annotations.append(entry)
            case entries.UpcomingStored():
                self.upcoming = entry

    def _store_goal(self, goal: Goal | None) -> None:
        before, self.goal = self.goal, goal
        if goal is None or before is None or goal.id != before.id:
            self.activity = ActivityLog()
        if goal and (before is None or goal.total.turns != before.total.turns):
            self.activity.begin_turn(goal.total.turns)

    def _deliver(self, prompt: str) -> None:
        notes = [item for item in self.queue if not item.from_user]
        messages = [item for item in self.queue if item.from_user]
        blocks: list[Block] = []
        for item in (*notes, entries.Queued(prompt, from_user=False), *messages):
            blocks += [Text(item.sent or item.text), *item.images] if item.text.strip() else []
        said, self.queue = self.queued_messages, []
        self.conversation.add(Message("user", tuple(blocks)))
        for text in said:
            self._add_to_transcript(UserSaid(text))

    def _add_to_transcript(self, event: TranscriptEvent) -> None:
        if self.goal:
            self.activity.note(event)
        if isinstance(event, UserSaid | AgentReplied) and event.text:
            self._messages.append(
                f"[{'user' if isinstance(event, UserSaid) else 'agent'}] {event.text}"
            )
        self._fresh.append(event)
