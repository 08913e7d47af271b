"""Takes a goal's snapshots, and tells from them whether the files have changed."""

from functools import partial

from goaltui.goal.state import FileChange, Goal
from goaltui.session.progress import ProgressMemory
from goaltui.snapshots.store import BASELINE, SnapshotError, Snapshots
from goaltui.util.threads import abandonable

# The labels of snapshots. Each turn also has one, with its number as the label.
PRESENT = "now"
CHECKED = "checked"  # the files as the checks last left them
ACHIEVED = "achieved"
INTERRUPTED = "interrupted"
LATE_BASELINE = "late"  # this one exists if the baseline was taken after the work began
_DURING_TURN = ("during-a", "during-b")  # used in turn, so that each is compared with the last


class FileHistory:
    def __init__(self, snapshots: Snapshots, progress: ProgressMemory) -> None:
        self._snapshots = snapshots
        self._progress = progress
        self.has_baseline = False
        self._last_label = BASELINE  # of the snapshot that new work is measured against
        self._last_tree: str | None = None

    async def begin(self, goal: Goal) -> str | None:
        """Takes the snapshots that the goal lacks so far. Returns the reason if it cannot."""
        self._last_tree = None
        self.has_baseline = bool(await self.find(goal, BASELINE))
        if not self.has_baseline:
            try:
                if goal.total.turns or (goal.handover and goal.handover.had_findings):
                    await self.take(goal, LATE_BASELINE)
                await self.measure_from(goal, BASELINE)
            except SnapshotError as error:
                return str(error)
            self.has_baseline = True
        if not await self.find(goal, str(goal.total.turns)):  # that turn was interrupted
            await self.take(goal, str(goal.total.turns))
        return None

    async def exclude_outside_commits(self, goal: Goal) -> tuple[str, ...]:
        """Moves the baseline past others' commits, as after a pull. Returns their titles."""
        if not await self.find(goal, BASELINE):
            return ()
        return await abandonable(self._snapshots.exclude_outside_commits, goal.id)

    async def baseline(self, goal: Goal) -> str | None:
        baseline = await self.find(goal, BASELINE)
        if self.has_baseline and not baseline:  # going on would skip the guard
            raise SnapshotError(
                "The goal's snapshots were deleted, so its tests cannot be checked."
            )
        return baseline

    async def current_tree(self, goal: Goal) -> str | None:
        """Returns the snapshot that new work is measured against. It takes one if needed."""
        if self.has_baseline and self._last_tree is None:
            await self.measure_from(goal, CHECKED)
        return self._last_tree

    async def measure_from(self, goal: Goal, label: str) -> str:
        """Takes a snapshot. What changed before it will not count as the agent's new work."""
        tree = await self.take(goal, label)
        self._last_label, self._last_tree = label, tree
        self._progress.is_new(tree)
        return tree

    async def take_new_work(self, goal: Goal, label: str) -> tuple[str, bool]:
        """Takes a snapshot. Returns it, and whether the files are in a state that is new."""
        earlier, tree = self._last_label, await self.take(goal, label)
        self._last_label, self._last_tree = label, tree
        return tree, self._progress.is_new(tree) or bool(await self.left_out(goal, earlier, label))

    async def are_new(self, goal: Goal) -> bool:
        """Returns whether the files have reached a new state, in the middle of a turn."""
        if not self.has_baseline:
            return False
        label = _DURING_TURN[self._last_label == _DURING_TURN[0]]
        _, are_new = await self.take_new_work(goal, label)
        self._progress.turn_made_progress(goal.total.turns, are_new)
        return are_new

    async def left_out(self, goal: Goal, before: str, after: str) -> tuple[FileChange, ...]:
        """Returns the changes to ignored, generated and large files between two labels."""
        return await abandonable(self._snapshots.left_out_changes, goal.id, before, after)

    async def have_changed(self, goal: Goal, label: str) -> bool:
        return self.has_baseline and await self.take(goal, label) != self._last_tree

    async def start_from_commit(self, goal: Goal, commit: str) -> None:
        await abandonable(self._snapshots.take_baseline_from, goal.id, commit)

    async def find(self, goal: Goal, label: str) -> str | None:
        try:
            return await abandonable(self._snapshots.find, goal.id, label)
        except SnapshotError:
            return None

    async def take(self, goal: Goal, label: str) -> str:
        """Takes a snapshot. The one before ✓ looks at every file; others skip unchanged folders."""
        return await abandonable(
            partial(self._snapshots.take, goal.id, label, quick=label != ACHIEVED)
        )
