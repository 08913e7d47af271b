"""Provides sample files, and a helper that records a goal in `.pantheon/`."""

from datetime import UTC, datetime, timedelta

from goaltui.goal.state import Goal, Review, Task, Verdict
from goaltui.hermes.facts import Fact
from goaltui.hermes.folder import Folder
from goaltui.hermes.progress import Progress
from goaltui.hermes.recorder import Recorder
from goaltui.hermes.status_report import StatusReport
from goaltui.util.records import replace

SAMPLE = """\
# PROGRESS
- **Project:** Crème shop
- **Phase:** 03-refunds
- **STATUS:** IN_PROGRESS
- **Last updated:** 2026-03-04T10:00:00Z

## Current State
- **Spec:** DONE
- **Plan:** APPROVED
- **Contract:** N/A
- **Verification:** PENDING
- **Total tasks:** 3
- **Completed tasks:** 1
- **Current task:** T-02 — Refund by card
- **Next pending task:** T-03 — Mail the receipt
- **Last commit:** `abc1234`

## Task List
| Task ID | Description | Status | Commit |
|---------|-------------|--------|--------|
| T-01 | Model cash\\|card | DONE | `abc1234` |
| T-02 | Refund by card | IN_PROGRESS | — |
| T-03 | Mail the receipt | TODO | — |

## Phase History

### Phase 2 — Orders (COMPLETE)
- Completed: 2026-03-01
- Tasks: 2/2 done
- Commits: `1111111`, `2222222`
- Notes: Amounts are in cents.
"""
TEMPLATE = """\
# PROGRESS - Crème shop

- **Current Phase**: 03-refunds
- **Phase Status**: IN_PROGRESS
- **Last Updated**: 2026-03-04

## Phase Tasks Progress

| Task ID | Task Description | Dependencies | Status | Commit |
| :--- | :--- | :--- | :--- | :--- |
| T1 | Model refunds | None | COMPLETED | abc1234 |
| T2 | Refund by card | T1 | IN_PROGRESS | - |
| T3 | Mail the receipt | T2 | PENDING | - |

## Phase Handoffs & State

- **Last Completed Task**: T1
- **Current Task**: T2 - Refund by card
- **Last Commit Hash**: abc1234
- **Pending Tasks**: T3, T4
- **Next Command**: `/pantheon:execute`

## Compact History

- Orders shipped in March.
"""
CONFLICT = f"<<<<<<< HEAD\n{SAMPLE}=======\n>>>>>>> theirs\n"
GOAL = Goal("g1", "Add up", ("Handle zero",), ("pytest -q",))
PHASE = "phases/01-add-up"


def plan(*statuses):
    return tuple(Task(f"T-{n:02}", f"Step {n}", status) for n, status in enumerate(statuses, 1))


def review(ruling, reason="Seen.", **rest):
    return Review(Verdict(ruling, reason), **rest)


class Recording:
    """Records a goal in a workspace, with a clock and a HEAD that the test controls."""

    def __init__(self, workspace):
        self.time = datetime(2026, 5, 1, tzinfo=UTC)
        self.head = "0000000"
        self.goal = GOAL
        self.folder = Folder(workspace, lambda: self.time)
        self.restart()

    def restart(self):
        self.recorder = Recorder(self.folder)

    def record(self, fact, **changes):
        """Records the fact a minute after the last."""
        self.time += timedelta(minutes=1)
        self.goal = replace(self.goal, **changes)
        return self.recorder.record(fact, self.goal, self.head)

    def begin(self, *statuses):
        self.record(Fact.GOAL_SET)
        self.record(Fact.PLAN_CHANGED, plan=plan(*statuses))

    def pause(self, reason="user", detail=""):
        return self.record(Fact.PAUSED, status="paused", reason=reason, detail=detail)

    def achieve(self):
        self.record(Fact.REVIEWED, review=review("done"))
        self.record(Fact.ACHIEVED, status="achieved")

    def another_goal(self, text):
        self.goal = Goal(f"id-{text}", text)
        return self.record(Fact.GOAL_SET)

    def read(self, name="PROGRESS.md"):
        return (self.folder.root / name).read_text()

    def write(self, name, content):
        file = self.folder.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new, 1))

    def files(self):
        found = (path for path in self.folder.root.rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder.root)): path.read_bytes() for path in found}

    def fields(self, *names):
        progress = Progress.require(self.folder)
        return [progress.value(name) for name in names]

    @property
    def data(self):
        return StatusReport.read(self.folder).as_data()

    @property
    def history(self):
        return self.read().partition("## Phase History")[2]

    @property
    def log(self):
        return self.read(f"{PHASE}/EXECUTION-SUMMARY.md")
