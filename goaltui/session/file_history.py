"""Takes a goal's snapshots, and knows in which turn the files last changed."""

from goaltui.goal.state import Goal
from goaltui.session.progress import ProgressMemory
from goaltui.util.threads import abandonable
from goaltui.workspace.snapshots.store import BASELINE, SnapshotError, Snapshots

PRESENT = "now"
ACHIEVED = "achieved"  # the files that passed
LATE_BASELINE = "late"  # this snapshot exists if the baseline was taken after the work began


class FileHistory:
    def __init__(self, snapshots: Snapshots, progress: ProgressMemory) -> None:
        self._progress = progress
        self._snapshots = snapshots
        self._has_baseline = False
        self._last_seen: str | None = None  # the files as the next turn finds them

    async def begin(self, goal: Goal) -> str | None:
        """Takes the snapshots that the goal lacks so far. Returns the reason if it cannot."""
        self._last_seen = None
        self._has_baseline = bool(await self.find(goal, BASELINE))
        if not self._has_baseline:
            try:
                if goal.total.turns:
                    await self.take(goal, LATE_BASELINE)
                baseline = await self.take(goal, BASELINE)
            except SnapshotError as error:
                return str(error)
            self._has_baseline = True
            self._progress.is_new(baseline)
            self._last_seen = None if goal.checks else baseline
        if not await self.find(goal, str(goal.total.turns)):  # that turn was interrupted
            await self.take(goal, str(goal.total.turns))
        return None

    async def baseline(self, goal: Goal) -> str | None:
        baseline = await self.find(goal, BASELINE)
        if self._has_baseline and not baseline:  # going on would skip the guard
            raise SnapshotError(
                "The goal's snapshots were deleted, so its tests cannot be checked."
            )
        return baseline

    async def end_turn(self, goal: Goal, edited: bool) -> tuple[str | None, bool]:
        """Returns the turn's snapshot, and whether the turn left the files in a new state."""
        if not self._has_baseline:
            return None, edited
        tree = await self.take(goal, str(goal.total.turns))
        changed, self._last_seen = tree != self._last_seen, tree
        return tree, self._progress.is_new(tree) and changed

    async def are_new(self, goal: Goal) -> bool:
        """Returns whether the files have reached a new state, in the middle of a turn."""
        if not self._has_baseline:
            return False
        tree = await self.take(goal, PRESENT)
        return self._progress.is_new(("during a turn", tree)) and tree != self._last_seen

    async def ignore_changes_so_far(self, goal: Goal) -> None:
        if self._has_baseline and self._last_seen is None:
            await self.look_again(goal)

    async def look_again(self, goal: Goal) -> str:
        """Takes a snapshot. What changed before it does not count as the next turn's work."""
        self._last_seen = await self.take(goal, PRESENT)
        self._progress.is_new(self._last_seen)
        return self._last_seen

    async def have_changed(self, goal: Goal) -> bool:
        return bool(self._last_seen) and await self.take(goal, PRESENT) != self._last_seen

    async def latest(self, goal: Goal) -> str:
        """Returns the snapshot that ends the goal's changes so far."""
        return await self.take(goal, PRESENT)

    async def have_changed_since_achieved(self, goal: Goal) -> bool:
        achieved = await self.find(goal, ACHIEVED)
        return bool(achieved) and await self.take(goal, PRESENT) != achieved

    async def find(self, goal: Goal, label: str) -> str | None:
        try:
            return await abandonable(self._snapshots.find, goal.id, label)
        except SnapshotError:
            return None

    async def take(self, goal: Goal, label: str) -> str:
        return await abandonable(self._snapshots.take, goal.id, label)
