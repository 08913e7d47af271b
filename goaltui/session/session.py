"""One open session: its state, its services, and the methods that change that state.

Commands and jobs are handed this object. Every change to the goal goes through `dispatch`.
"""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goaltui import protocol
from goaltui.agent import prompts
from goaltui.agent.api import Agent
from goaltui.config import PermissionMode
from goaltui.goal import events, machine
from goaltui.goal.state import Goal, PauseReason, Spend
from goaltui.model.api import Model
from goaltui.model.content import Image
from goaltui.proof.checks import Checks
from goaltui.protocol import Emit, Event
from goaltui.sandbox.permissions import Permissions
from goaltui.sandbox.policy import Sandbox
from goaltui.sandbox.shell import Shell
from goaltui.session import entries
from goaltui.session.background import BackgroundTasks
from goaltui.session.clock import GoalClock
from goaltui.session.file_history import FileHistory
from goaltui.session.hermes_service import HermesService
from goaltui.session.launch import Launch
from goaltui.session.notify import notification, notify
from goaltui.session.progress import ProgressMemory
from goaltui.session.project_setup import ProjectSetup
from goaltui.session.questions import Questions
from goaltui.session.roles import Roles
from goaltui.session.spending import Spending
from goaltui.session.state import SessionState
from goaltui.session.undo import UndoHistory
from goaltui.session.unfinished_goals import UnfinishedGoals
from goaltui.snapshots.store import Snapshots
from goaltui.tools.file_tools import reading_tools
from goaltui.tools.images import mentioned_images
from goaltui.tools.registry import ToolRegistry
from goaltui.util.records import replace
from goaltui.util.secrets import redact
from goaltui.util.worker import Worker
from goaltui.workers.judge import JudgeWorker

if TYPE_CHECKING:  # it is slow to import, and a chat does not need it
    from goaltui.review.bench import Memory


@dataclass(frozen=True, slots=True)
class Switch:
    """Asks to leave this session for the one in `journal`, or for a new one."""

    journal: Path | None
    reload: bool = False
    flags: Mapping[str, Any] = field(default_factory=dict)  # to add to those of the launch


class Session:
    def __init__(
        self,
        launch: Launch,
        state: SessionState,
        model: Model | None,
        mode: PermissionMode,
        screen: Emit,
    ) -> None:
        workspace = launch.workspace
        settings = replace(launch.settings, **state.chosen_models(launch.flags))
        self.workspace = workspace
        self.project_folder = launch.project or workspace
        self.settings = settings
        self.flags = launch.flags
        self.state = state
        self.model = model  # None if no role is the built-in agent's
        self.machine_state = machine.MachineState(state.goal)
        self.on_effect: Callable[[events.Effect], None] = lambda _: None  # the coordinator sets it
        self.spending = Spending(self, launch.over_budget)
        self.switch: Switch | None = None
        self.context_window = 0  # 0 until it is known
        self.compaction_wanted = False
        self.commands_ended = 0  # how many background commands had ended at the last review
        self.first_runs: dict[str, asyncio.Task[None]] = {}  # of the checks that /check added
        self.proofs: dict[str, Memory] = {}  # of the latest goal alone, by its id
        self.batch = launch.batch
        self.done_once: set[tuple[str, ...]] = set()

        sandbox = Sandbox.from_settings(workspace, settings)
        self.hosts = sandbox.hosts
        self.shell = Shell(workspace, sandbox if mode == "sandbox" else None, launch.original)
        self.permissions = Permissions(workspace, mode, settings.sandbox_writable, self.shell.view)
        self.checks = Checks(workspace, self.shell, settings)
        self.snapshots = Snapshots(workspace, with_backups=launch.original is None)
        self.undo = UndoHistory(self, is_queued=launch.original is not None)
        self.progress = ProgressMemory()
        self.files = FileHistory(self.snapshots, self.progress)
        self.unfinished_goals = UnfinishedGoals(workspace)
        self.hermes = HermesService(workspace, state.id, screen)
        self.questions = Questions(self.emit, attended=not launch.unattended)
        self.background = BackgroundTasks(self.emit, self.status_changed)

        show = self.emit if launch.original else screen  # a queued goal is read about only later
        self.project = ProjectSetup(
            self.project_folder, self.shell.view, settings, self.permissions, self.questions, show
        )

        self.tools = ToolRegistry(())  # the agent's; the coordinator adds them
        self.roles = Roles(self, model)
        self.agent: Worker[Agent] = Worker(self.roles.agent)
        confined = Permissions(workspace, "sandbox", view=self.shell.view)
        self.judge_tools = reading_tools(workspace, confined)
        self.judge = JudgeWorker(self.roles.judge)

        self._screen = screen
        self._folder_id = _inode(workspace)
        self._clock = GoalClock(lambda: self.dispatch(events.CheckBudgets()))
        self._activity = ""
        self._resumes_at: float | None = None
        self._status = protocol.StatusChanged()
        self._status_due = False

    @property
    def goal(self) -> Goal | None:
        return self.machine_state.goal

    @property
    def unfinished_goal(self) -> Goal | None:
        return self.machine_state.unfinished

    @property
    def job_goal(self) -> Goal | None:
        """The unfinished goal, if the running job was started for it."""
        goal = self.unfinished_goal
        return goal if goal and self.job and self.job.goal_id == goal.id else None

    @property
    def is_pursuing(self) -> bool:
        return self.machine_state.active

    @property
    def job(self) -> machine.Job | None:
        return self.machine_state.job

    def dispatch(self, event: events.GoalEvent) -> None:
        """Gives the event to the state machine, saves the goal, and runs the effects."""
        if seconds := self._clock.elapsed():
            self._apply_without_effects(events.Spent(Spend(seconds=seconds)))
        if not self.job:
            self._folder_id = _inode(self.workspace)  # between jobs, the user may replace it
        before = self.unfinished_goal
        self.machine_state, effects = machine.step(self.machine_state, event)
        if before and before.id != (self.unfinished_goal and self.unfinished_goal.id):
            self.permissions.allow_everything = False  # it was allowed for that goal only
            self.checks.forget_trials(before.checks)
            self.progress.clear()
            self.hosts.clear_record()
        self._clock.restart(self.goal)
        self._save_goal()
        for effect in effects:
            self.on_effect(effect)
        self.status_changed()

    def interrupt(self, reason: PauseReason = "interrupted") -> None:
        """Pauses the goal and stops everything that is running."""
        self.dispatch(events.PauseRequested(reason))
        self.background.interrupt()
        self.questions.withdraw_all()
        self.stop_background_commands()

    def stop_background_commands(self) -> None:
        if self.roles.other and not (self.job and self.job.kind in ("work", "chat")):
            self.background.start_quietly(self.roles.stop())  # a turn that is stopped ends it
        if self.shell.running_jobs():
            self.note(prompts.JOBS_STOPPED)
            self.background.start_quietly(self.shell.stop_jobs())

    def recheck_if_achieved(self) -> None:
        """Call it after anything that may have changed the files."""
        if self.goal and self.goal.status == "achieved" and not self.goal.marked_done:
            self.dispatch(events.JobWanted(events.Recheck()))

    def blocking_problem(self) -> str | None:
        """Returns why no work can go on, if there is such a reason."""
        if not self.workspace.is_dir() or _inode(self.workspace) != self._folder_id:
            return f"The workspace {self.workspace} was moved or deleted. Put it back, then resume."
        if problem := self.permissions.rules.problem:
            return problem
        problem = self.state.saving_problem
        return problem and f"{problem} Make room, then resume."

    def cancel_if_stopping(self) -> None:
        """Ends a job that was told to stop, or whose work would be lost."""
        if self.job and not self.job.stopping and (problem := self.blocking_problem()):
            if not self.is_pursuing:
                self.emit(protocol.Noticed(problem, "error"))
            self.dispatch(events.PauseRequested("agent_error", problem))
        if self.job is None or self.job.stopping:
            raise asyncio.CancelledError

    def is_first_time(self, *what: str) -> bool:
        """Returns True only the first time that it is called with these words."""
        is_new = what not in self.done_once
        self.done_once.add(what)
        return is_new

    def write(self, entry: entries.Entry) -> None:
        self.state.write(entry)
        self._show_new_events()

    def note(self, text: str, images: tuple[Image, ...] = ()) -> None:
        """Leaves text for the agent's next step."""
        self.write(entries.Queued(redact(text), from_user=False, images=images))

    async def instructions(self) -> str:
        """Returns the user's instructions and skills, as the agent's system prompt has them."""
        in_worktree = prompts.IN_A_WORKTREE if self.project_folder != self.workspace else ""
        return "\n\n".join(filter(None, (in_worktree, await self.project.instructions())))

    async def mentioned_images(self, text: str) -> tuple[Image, ...]:
        """Loads the images that the user's text names, and warns about those that fail."""
        found, problems = await asyncio.to_thread(mentioned_images, text, self.workspace)
        for problem in problems:
            self.emit(protocol.Noticed(problem, "warning"))
        return found

    def deliver(self, prompt: str = "") -> None:
        """Moves the waiting notes and messages into the conversation, with the turn's prompt."""
        if news := self.shell.job_news():
            self.note(news)
        if self.state.queued_messages:
            self.spending.begin_message()
            self.undo.message = self.state.queued_messages[0]
        if prompt or self.state.queue:
            self.write(entries.Delivered(redact(prompt)))
            self._apply_without_effects(events.MessagesTaken())

    def emit(self, event: Event) -> None:
        """Sends an event to the screen. One that belongs to the transcript is saved first."""
        if isinstance(event, protocol.TranscriptEvent):
            self.state.show(event)
            self._show_new_events()
        else:
            self._screen(event)
        if isinstance(event, protocol.QuestionAsked | protocol.QuestionClosed):
            self.status_changed()
        command = self.settings.notify_command
        if command and (payload := notification(event, self.goal)):
            payload["session"] = self.state.id
            self.background.start_quietly(notify(command, payload, self.workspace))

    def set_activity(self, activity: str, seconds: float | None = None) -> None:
        self._activity = activity
        self._resumes_at = None if seconds is None else time.monotonic() + seconds
        self.status_changed()

    def status_changed(self) -> None:
        """Publishes the status soon, once for all the changes that are happening now."""
        if not self._status_due:
            self._status_due = True
            asyncio.get_running_loop().call_soon(self.publish_status)

    def publish_status(self) -> None:
        self._status_due = False
        waiting = "waiting for you" if self.questions.any_open else ""
        status = protocol.StatusChanged(
            goal=self.goal,
            busy=bool(self.job or self.background.activity),
            activity=waiting or self._activity or self.background.activity,
            resumes_at=self._resumes_at,
            clocked_at=self._clock.set_at,
            session_cost=self.state.cost,
            context_used=self.state.tokens,
            context_window=self.context_window,
            queued=self.state.queued_messages,
            model=self.roles.model_name,
            permissions="full" if self.permissions.allow_everything else self.permissions.mode,
            resumable=self.state.on_disk,
        )
        if status != self._status:
            self._status = status
            self._screen(status)

    def _show_new_events(self) -> None:
        for event in self.state.take_fresh():
            self._screen(event)
        self.status_changed()

    def _apply_without_effects(self, event: events.Spent | events.MessagesTaken) -> None:
        """Applies an event that only keeps count. It may come in the middle of `dispatch`."""
        self.machine_state, effects = machine.step(self.machine_state, event)
        assert not effects

    def _save_goal(self) -> None:
        """Saves the goal if it changed. Cost and time are saved with each call instead."""
        goal, saved = self.goal, self.state.goal
        if goal and saved and goal.total.turns == saved.total.turns:
            saved = replace(saved, spent=goal.spent, total=goal.total)
        if goal != saved:
            self.write(entries.GoalStored(goal))


def _inode(folder: Path) -> int | None:
    try:
        return folder.stat().st_ino
    except OSError:
        return None
