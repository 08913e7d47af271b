"""What is settled with the user before the first turn, while they are still there."""

import asyncio

from goaltui.agent import prompts
from goaltui.goal.state import Goal
from goaltui.protocol import CheckTried, Noticed
from goaltui.session.parts import Parts
from goaltui.session.questions import confirm_check, yes_or_no
from goaltui.util.text import one_line
from goaltui.workers.line import Line
from goaltui.workers.reports import Busy, ChecksAdded, NoteLeft
from goaltui.workspace import project

_ALLOW_EVERYTHING = yes_or_no(
    "Allow everything for this goal?",
    "The agent would run any command and change any file without asking, with no sandbox. "
    "Otherwise each command waits for you, and the goal pauses if you are away.",
    "Allow everything",
    "Ask each time",
)


class Preparer:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._prepared: set[str] = set()
        self._offered: set[str] = set()

    async def prepare(self, goal: Goal, line: Line) -> None:
        permissions = self._parts.permissions
        if permissions.mode == "ask" and goal.id not in self._offered:
            permissions.allow_everything = (await line.ask_user(_ALLOW_EVERYTHING)).choice == "yes"
            self._offered.add(goal.id)
        if goal.total.turns or goal.id in self._prepared:
            return
        checks = (*goal.checks, *await self._sensors(goal, line))
        for command in checks:
            if self._parts.checks.claim_trial(command):
                line.tell(Busy(f"trying the check: {one_line(command, 80)}"))
                line.tell(CheckTried(await self._parts.checks.run(command)))
        if not checks:
            await self._hint(line)
        if lessons := await self._parts.keeper.lessons():
            line.tell(NoteLeft(prompts.lessons(lessons)))
        self._prepared.add(goal.id)

    async def _sensors(self, goal: Goal, line: Line) -> tuple[str, ...]:
        checks = self._parts.checks
        sensors = dict.fromkeys(await self._parts.keeper.sensors())
        offered = [command for command in sensors if command not in goal.checks]
        for command in offered:
            if checks.is_confirmed(command):
                continue
            question = confirm_check(command, ".pantheon/config.json", "Skip it")
            if (await line.ask_user(question)).choice == "yes":
                checks.confirm(command)
            else:
                skipped = f"Skipped a sensor that you have not confirmed: {command}"
                line.tell(Noticed(f"{skipped}\n--check or /check adds it.", "warning"))
        if confirmed := tuple(filter(checks.is_confirmed, offered)):
            line.tell(ChecksAdded(confirmed))
        return confirmed

    async def _hint(self, line: Line) -> None:
        if command := await asyncio.to_thread(project.find_test_command, self._parts.workspace):
            how = f"--check '{command}'" if self._parts.unattended else f"/check {command}"
            line.tell(Noticed(f"This goal has no check. To make ✓ depend on the tests: {how}"))
