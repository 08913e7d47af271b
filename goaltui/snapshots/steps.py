"""A session's steps that /undo can take back: each message, or run of a goal, that changed files.

Every method blocks.
"""

from msgspec import Struct

from goaltui.goal.state import FileChange
from goaltui.snapshots.git_state import BRANCHES, STASH
from goaltui.snapshots.records import SessionRecord, Snapshot, Step
from goaltui.snapshots.store import SnapshotError, Snapshots
from goaltui.util.records import replace

KEPT_STEPS = 100
_KEPT = (STASH, BRANCHES)  # restoring them replaces nothing


class Plan(Struct, frozen=True):
    step: Step
    changes: tuple[FileChange, ...]
    overwritten: tuple[str, ...]  # those of them that have changed since the step


class Steps:
    def __init__(self, snapshots: Snapshots, session: str) -> None:
        self._snapshots = snapshots
        self._session = session

    def begin(self, title: str, goal: str | None, baseline: Snapshot | None) -> Step:
        """Saves the files as they are before the step. A goal's step follows its baseline."""
        with self._snapshots.changing_steps(self._session) as record:
            before = self._snapshots.capture(self._session, baseline)
            step = Step(title, goal, before, head=self._snapshots.head())
            record.origin = record.origin or baseline or before
            record.done = [*record.done, step][-KEPT_STEPS:]
            return step

    def save_midway(self, baseline: Snapshot | None) -> None:
        """Saves the files between two of the agent's calls. The user may have changed them too."""
        with self._snapshots.changing_steps(self._session) as record:
            for step in record.done[-1:]:
                first = baseline or step.before
                now = self._snapshots.capture(self._session, first, quick=True, spare=True)
                if not _is_same(now, (step.before, *step.midway)[-1]):
                    record.done[-1] = replace(step, midway=(*step.midway, replace(now, rules=())))

    def finish(self, baseline: Snapshot | None) -> Step:
        """Notes what the step has changed. One during which nothing changed is forgotten."""
        with self._snapshots.changing_steps(self._session) as record:
            if not record.done:
                raise SnapshotError("the snapshots were deleted")
            step = record.done.pop()
            after = self._snapshots.capture(self._session, baseline or step.before, quick=True)
            step = self._ended(step, after)
            record.done += [step] * bool(step.paths or step.midway)
            return step

    def plan(self, redo: bool, last_call: bool = False) -> Plan | None:
        """Returns what undoing the latest step would do, or with `redo` reversing the last undo.

        With `last_call`, what happened since the step's last snapshot becomes a step of its own.
        """
        with self._snapshots.changing_steps(self._session) as record:
            if last_call:
                self._split(record)
            steps = record.undone if redo else record.done
            if not (step := next((s for s in reversed(steps) if s.paths or not s.after), None)):
                return None
            return self._plan(step, self._snapshots.capture(self._session, step.before))

    def carry_out(self, plan: Plan, redo: bool) -> tuple[str, ...] | None:
        """Returns the paths left alone, or None if the files changed and the plan is outdated."""
        with self._snapshots.changing_steps(self._session) as record:
            present = self._snapshots.capture(self._session, plan.step.before)
            if self._plan(plan.step, present) != plan:
                return None
            paths = tuple(each.path for each in plan.changes)
            # The way back is saved before any file changes.
            reverse = replace(plan.step, before=present, after=plan.step.before, paths=paths)
            (record.done if redo else record.undone).extend([reverse] * bool(paths))
        left_alone = self._snapshots.restorer.restore(present, plan.step.before, only=set(paths))
        with self._snapshots.changing_steps(self._session) as record:
            steps = record.undone if redo else record.done
            steps[:] = (step for step in steps if step != plan.step)
        return left_alone

    def diffs(self, limit: int) -> dict[str, str]:
        """Returns the diff, since the first step, of each file that a step has changed."""
        with self._snapshots.changing_steps(self._session) as record:
            if not (steps := record.done):
                return {}
            now = self._snapshots.capture(self._session, steps[0].before).tree
        ends = ((step.before.tree, step.after.tree if step.after else now) for step in steps)
        paths = {change.path for pair in ends for change in self._snapshots.changes(*pair)}
        diffs = self._snapshots.diffs(steps[0].before.tree, now, limit)
        return {path: diff for path, diff in diffs.items() if path in paths}

    def title(self) -> str:
        """Returns the title of the first step since the user's latest commit."""
        steps, head = self._snapshots.steps(self._session).done, self._snapshots.head()
        titles = [step.title for step in steps if step.head == head] or [s.title for s in steps]
        return titles[0] if titles else ""

    def _ended(self, step: Step, after: Snapshot) -> Step:
        changes, midway = self._snapshots.restorer.changes, step.midway
        while midway and not changes(after, midway[-1]):
            midway = midway[:-1]
        paths = tuple(each.path for each in changes(after, step.before))
        return replace(step, after=after, paths=paths, midway=midway)

    def _split(self, record: SessionRecord) -> None:
        if record.done and (step := record.done[-1]).midway:
            middle = replace(step.midway[-1], rules=step.before.rules)
            early, late = self._ended(step, middle), replace(step, before=middle, midway=())
            record.done[-1:] = [early] * bool(early.paths or early.midway)
            record.done.append(self._ended(late, step.after) if step.after else late)

    def _plan(self, step: Step, present: Snapshot) -> Plan:
        restorer = self._snapshots.restorer
        changes = restorer.changes(present, step.before)
        later = {each.path for each in changes}  # after a crash, any change may be a later one
        if step.after:
            paths = set(step.paths)
            changes = tuple(each for each in changes if each.path in paths)
            later = {each.path for each in restorer.changes(present, step.after)}
        lost = (each.path for each in changes if each.path in later and each.path not in _KEPT)
        return Plan(step, changes, tuple(lost))


def _is_same(one: Snapshot, other: Snapshot) -> bool:
    return (one.tree, one.backup) == (other.tree, other.backup)
