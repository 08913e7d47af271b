"""Runs the user's `notify_command` when the goal needs them or is achieved."""

import asyncio
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from goaltui.goal.state import Goal
from goaltui.protocol import Event, GoalAchieved, GoalPaused, QuestionAsked
from goaltui.util.codec import Json, to_json
from goaltui.util.errors import UserError
from goaltui.util.secrets import clean_environment, redact

SECONDS = 10


def notification(event: Event, goal: Goal | None) -> Json | None:
    about = {"goal": goal.text if goal else None, "reason": None}
    match event:
        case GoalAchieved(achieved):
            detail = achieved.review.verdict.reason if achieved.review else ""
            return {"type": "goal_achieved", **about, "detail": detail}
        case GoalPaused(reason, detail) if reason != "reload":  # that one only follows a reopening
            return {"type": "goal_paused", **about, "reason": reason, "detail": detail}
        case QuestionAsked(_, question):
            return {"type": "question", **about, "detail": f"{question.title}\n{question.body}"}
    return None


async def notify(command: str, payload: Json, workspace: Path) -> None:
    process = await asyncio.create_subprocess_shell(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=workspace,
        env=clean_environment(),
        start_new_session=True,
    )
    data = redact(to_json(payload | {"workspace": str(workspace)}).decode()).encode()
    try:
        await asyncio.wait_for(process.communicate(data + b"\n"), SECONDS)
    except TimeoutError:
        raise UserError(f"notify_command was stopped after {SECONDS} seconds.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    if process.returncode:
        raise UserError(f"notify_command exited with code {process.returncode}.")
