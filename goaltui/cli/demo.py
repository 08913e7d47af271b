"""`goaltui demo`: one goal and then a small backlog, in a temporary folder that is removed."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from goaltui.config import Settings
from goaltui.demo import script
from goaltui.demo.model import AGENT, EXAMINER, JUDGE, ScriptedModel
from goaltui.protocol import Emit, Event, GoalAchieved, Noticed, StartGoal, StatusChanged, Submit
from goaltui.sandbox.choice import abilities
from goaltui.session.host import Host, Launch
from goaltui.util.records import replace

BANNER = "Demo: the model is scripted. Tools, checks, proof and Hermes are real."
WORD_SECONDS = 0.04
RECEIPT_SECONDS = 8  # to read the receipt before the board opens
_NEXT = (
    "Next, three more goals run at once from the backlog. Their changelog lines conflict, and they "
    "settle that by themselves. Then M on the board merges them all, and Esc comes back here."
)


class _DemoHost(Host):
    def __init__(self, launch: Launch, start_backlog: Callable[[], None] | None) -> None:
        super().__init__(launch)
        self._start_backlog = start_backlog

    async def run(self, emit: Emit) -> None:
        def on_event(event: Event) -> None:
            # The session is deleted on exit, so the screen must not offer to resume it.
            emit(replace(event, resumable=False) if isinstance(event, StatusChanged) else event)
            if isinstance(event, GoalAchieved) and (start := self._start_backlog):
                self._start_backlog = None
                emit(Noticed(_NEXT))
                later = asyncio.get_running_loop().call_later
                later(RECEIPT_SECONDS - 1, start)
                later(RECEIPT_SECONDS, self.send, Submit("/queue"))

        await super().run(on_event)


def run(as_json: bool) -> int:
    with tempfile.TemporaryDirectory(prefix="goaltui-demo-", ignore_cleanup_errors=True) as folder:
        launch = _set_up(Path(folder).resolve(), 0 if as_json else WORD_SECONDS)
        if as_json:
            from goaltui.cli import run

            return run.run(launch, script.TOUR.goal, as_json=True)
        with _backlog_process(launch) as start_backlog:
            from goaltui.ui.launch import run_app

            host = _DemoHost(launch, start_backlog)
            host.send(StartGoal(script.TOUR.goal))
            return run_app(host, launch.workspace, launch.settings, banner=BANNER)


def _set_up(folder: Path, word_seconds: float) -> Launch:
    workspace = folder / "bill-splitter"
    no_bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(script.__file__).with_name("project"), workspace, ignore=no_bytecode)
    for path in (workspace, *workspace.iterdir()):  # an installed copy may be read-only
        path.chmod(path.stat().st_mode | 0o200)
    for name in [name for name in os.environ if name.startswith(("GOALTUI_", "GIT_", "XDG_"))]:
        del os.environ[name]
    os.environ["HOME"] = str(folder / "home")  # so the user's own set-up plays no part
    (folder / "home").mkdir()
    (folder / "home/.gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.com\n")
    # The check's `python3` is then the interpreter that runs goaltui, which surely exists.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    flags: dict[str, Any] = {
        "model": AGENT,
        "judge_model": JUDGE,
        "examiner_model": EXAMINER,
        "prices": {name: {"input": 0, "output": 0} for name in (AGENT, JUDGE, EXAMINER)},
        "permissions": "sandbox" if abilities(workspace).confines else "full",
    }
    model = ScriptedModel(word_seconds)
    return Launch(
        workspace,
        Settings(**flags),
        flags,
        subgoals=script.TOUR.criteria[1:],
        checks=(script.CHECK,),
        model=lambda: model,
    )


@contextmanager
def _backlog_process(launch: Launch) -> Iterator[Callable[[], None] | None]:
    """Forks now, while there are no threads. The child runs the backlog when it is told to."""
    if not shutil.which("git"):
        yield None
        return
    _git(launch.workspace, "init", "-q")
    _commit(launch.workspace, "Add the bill splitter")
    waiting, start = os.pipe()
    if (child := os.fork()) == 0:
        os.close(start)
        try:
            if os.read(waiting, 1):
                _run_backlog(launch)
        finally:
            os._exit(0)

    def start_backlog() -> None:
        os.write(start, b"!")

    try:
        yield start_backlog
    finally:
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGTERM)
        os.waitpid(child, 0)


def _run_backlog(launch: Launch) -> None:
    from goaltui.backlog.api import Backlog
    from goaltui.cli.queue_run import work_through
    from goaltui.runner.goal_process import RunOptions
    from goaltui.runner.scheduler import CostCap, Runner

    (launch.workspace / "CHANGES").write_text("Unreleased\n")
    _commit(launch.workspace, script.TOUR.goal)
    backlog = Backlog(launch.workspace)
    for each in script.BACKLOG:
        backlog.add(each.goal, checks=[script.CHECK])
    cap = CostCap(backlog.store, None)
    options = RunOptions(cap, launch.flags, lambda _: ScriptedModel(WORD_SECONDS))
    work_through(backlog, Runner(backlog, len(script.BACKLOG), cap), options)


def _commit(workspace: Path, message: str) -> None:
    _git(workspace, "add", "-A")
    _git(workspace, "commit", "-q", "--allow-empty", "-m", message)


def _git(workspace: Path, *arguments: str) -> None:
    subprocess.run(["git", *arguments], cwd=workspace, check=True, capture_output=True)
