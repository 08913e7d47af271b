"""Stores how the checks did at a goal's start, so that a restart forgets nothing."""

import hashlib
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import msgspec

from goaltui.checkout.checks import shortened
from goaltui.config import Settings
from goaltui.goal.state import CheckResult
from goaltui.proof.results.report import Report, Status, TestId
from goaltui.proof.runs import Run
from goaltui.sandbox.scratch import remove_tree
from goaltui.util import locks, paths
from goaltui.util.atomic import write_atomically
from goaltui.util.codec import to_json
from goaltui.util.records import replace
from goaltui.util.threads import to_the_end
from goaltui.workspace.repository import project_state

KEPT_DAYS = 30  # a start that is no longer kept is run again


class _Stored(msgspec.Struct):
    result: CheckResult
    tests: list[tuple[str, str, Status]] | None


class Starts:
    """Results are never shared beyond a goal or a `batch`, since the machine changes with time."""

    def __init__(
        self, workspace: Path, settings: Settings, goal: str = "", batch: str = ""
    ) -> None:
        home = project_state(workspace) / "starts"
        self._own = home / _hash(goal) if goal else None
        reach = settings.permissions, settings.allow_network, settings.allowed_hosts
        self._shared = home / _hash(batch, reach) if batch else None
        self._known: dict[str, Run] = {}

    async def get(
        self,
        tree: str,
        command: str,
        run: Callable[[], Awaitable[Run]],
        keep_if: Callable[[Run], bool] = bool,
    ) -> Run:
        """Returns the stored run, or else runs it, while the batch's other goals wait."""
        name = _hash(tree, command)
        async with AsyncExitStack() as held:
            found = self._known.get(name) or await to_the_end(_load, self._own, name, command)
            if found is None and self._shared:
                await held.enter_async_context(locks.waiting_for(self._shared / f"{name}.lock"))
                found = await to_the_end(_load, self._shared, name, command)
            found = found or await run()
            if keep_if(found):
                await self.keep(tree, found)
        return found

    async def keep(self, tree: str, run: Run) -> None:
        name = _hash(tree, run.result.command)
        if self._known.get(name) is run or not run.finished:
            return
        self._known[name] = run
        for folder in filter(None, (self._own, self._shared)):
            await to_the_end(_save, folder, name, run)


def _load(folder: Path | None, name: str, command: str) -> Run | None:
    with suppress(OSError, ValueError):  # what cannot be read is run again
        if folder:
            stored = msgspec.json.decode((folder / name).read_bytes(), type=_Stored)
            tests = {TestId(file, test): status for file, test, status in stored.tests or ()}
            result = replace(stored.result, command=command)
            return Run(result, None if stored.tests is None else Report(tests, {}))
    return None


def _save(folder: Path, name: str, run: Run) -> None:
    rows = [(*test, status) for test, status in run.tests.items()] if run.report else None
    result = replace(shortened(run.result), command="")  # which may hold a password
    with suppress(OSError):
        if not folder.exists():
            _remove_old(paths.make_private(folder).parent)
        write_atomically(folder / name, to_json(_Stored(result, rows)), 0o600)


def _remove_old(home: Path) -> None:
    for folder in home.iterdir():
        if time.time() - os.path.getmtime(folder) > KEPT_DAYS * 86400:
            remove_tree(folder)


def _hash(*parts: object) -> str:
    return hashlib.sha256(to_json(parts)).hexdigest()[:24]
