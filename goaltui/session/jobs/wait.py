"""The job that follows a `wait` verdict: it sleeps until a background command ends."""

import asyncio
from contextlib import suppress

from goaltui.session.jobs.channel import JobChannel
from goaltui.session.session import Session

FIRST_WAIT = 60.0
LONGEST_WAIT = 900.0
EMPTY_WAIT = 5.0  # when no command is running; a few such waits end in a stall


async def wait(session: Session, channel: JobChannel) -> None:
    running = session.shell.running_jobs()
    doublings = min(session.machine_state.waits - 1, 8)
    seconds = min((FIRST_WAIT if running else EMPTY_WAIT) * 2**doublings, LONGEST_WAIT)
    channel.busy("waiting for a background job" if running else "waiting", seconds)
    with suppress(TimeoutError):
        await asyncio.wait_for(session.shell.wait_for_job_end(session.commands_ended), seconds)
