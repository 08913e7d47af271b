"""Sets the demo up in a temporary folder, and leaves nothing behind."""

import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from goaltui.config import Settings
from goaltui.demo import script
from goaltui.demo.model import AGENT, JUDGE, ScriptedModel
from goaltui.protocol import Emit, Event, StartGoal, StatusChanged
from goaltui.session.host import Host, Launch
from goaltui.workspace.commands import sandbox

BANNER = "Demo: the model is scripted. Tools, checks, guard and Hermes are real."
WORD_SECONDS = 0.04


class _DemoHost(Host):
    """Its session is deleted on exit, so the screen must not offer to resume it."""

    async def run(self, emit: Emit) -> None:
        def without_resume(event: Event) -> None:
            emit(replace(event, resumable=False) if isinstance(event, StatusChanged) else event)

        await super().run(without_resume)


def run(as_json: bool) -> int:
    with tempfile.TemporaryDirectory(prefix="goaltui-demo-", ignore_cleanup_errors=True) as folder:
        launch = _set_up(Path(folder).resolve(), 0 if as_json else WORD_SECONDS)
        if as_json:
            from goaltui.cli import run

            return run.run(launch, script.GOAL, as_json=True)
        from goaltui.ui.launch import run_app

        host = _DemoHost(launch)
        host.send(StartGoal(script.GOAL))
        return run_app(host, launch.workspace, launch.settings, banner=BANNER)


def _set_up(folder: Path, word_seconds: float) -> Launch:
    workspace = folder / "bill-splitter"
    no_bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(script.__file__).with_name("project"), workspace, ignore=no_bytecode)
    for path in (workspace, *workspace.iterdir()):  # an installed copy may be read-only
        path.chmod(path.stat().st_mode | 0o200)
    os.environ["XDG_STATE_HOME"] = str(folder / "state")
    # The check's `python3` is then the interpreter that runs goaltui, which surely exists.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    settings = Settings(
        model=AGENT,
        judge_model=JUDGE,
        permissions="full" if sandbox.unavailable(workspace) else "sandbox",
    )
    model = ScriptedModel(workspace, word_seconds)
    return Launch(
        workspace, settings, subgoals=(script.SUBGOAL,), checks=(script.CHECK,), model=lambda: model
    )
