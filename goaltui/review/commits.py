"""Reviews git commits outside any session, as `verify` and the backlog do."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from goaltui.checkout.copies import Copies
from goaltui.config import Settings
from goaltui.goal.state import Goal
from goaltui.proof.found import Finder
from goaltui.proof.starts import Starts
from goaltui.review.bench import Bench, Memory
from goaltui.review.review import Reviewed, review
from goaltui.sandbox.choice import sandbox_for_checks
from goaltui.sandbox.original import Original
from goaltui.sandbox.shell import Shell
from goaltui.snapshots.store import SnapshotError, Snapshots
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.threads import to_the_end


@asynccontextmanager
async def open_bench(
    workspace: Path,
    settings: Settings,
    on_progress: Callable[[str], None],
    original: Original | None = None,
    batch: str = "",
) -> AsyncIterator[Bench]:
    """Gives a bench with the workspace's dependencies, and no model.

    `original` is for a workspace that is a worktree. A bench never repeats a run, so use one for
    a whole series of reviews. Benches with the same `batch` share their runs, also between
    processes.
    """
    shell = Shell(workspace, await to_the_end(sandbox_for_checks, workspace, settings), original)
    try:
        copies = Copies(workspace, Snapshots(workspace), shell, settings)
        project = original.workspace if original else workspace
        starts = Starts(project, settings, batch=batch)
        memory = Memory(starts, Finder(project, workspace, copies.snapshots, starts))
        may_search = settings.auto_check and (shell.sandbox or settings.permissions == "full")
        yield Bench(copies, memory, on_progress, _yes if may_search else None)
    finally:
        await shell.close()


async def review_commit(bench: Bench, base: str, commit: str | None, goal: Goal) -> Reviewed:
    """Reviews `commit`, or with None the working tree, against `base`. It changes no file."""
    snapshots, name = bench.copies.snapshots, f"review-{os.urandom(8).hex()}"
    bench.on_progress("taking snapshots")
    try:
        start = await to_the_end(snapshots.take_baseline_from, name, base, bool(commit))
        if commit:
            tree = await to_the_end(snapshots.take_from, name, "now", commit)
        else:
            tree = await to_the_end(snapshots.take, name, "now")
        return await review(bench, start, tree, replace(goal, id=name))
    except SnapshotError as error:
        raise UserError(f"The files cannot be compared: {error}.") from None
    finally:
        with suppress(SnapshotError):
            snapshots.forget(name)


async def _yes(_: str) -> bool:
    return True
