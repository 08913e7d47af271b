"""Tells what kind of failure an agent reported, and waits until it is worth trying again."""

import asyncio
import hashlib
import re
import shlex
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any, TypeVar

from acp import schema

from goaltui.agent.acp.link import Broken
from goaltui.agent.acp.profile import Profile
from goaltui.agent.channel import Channel
from goaltui.model.api import ModelError
from goaltui.model.retry import FIRST_DELAY, LONGEST_DELAY, SHORT_RETRY_SECONDS
from goaltui.util import paths
from goaltui.util.codec import Json
from goaltui.util.errors import UserError
from goaltui.util.secrets import redact
from goaltui.util.text import one_line

T = TypeVar("T")

TRIES = 3  # in a row, for a process that breaks or an agent that has never answered
LIMIT_DELAYS = (60, 120, 300, *[900] * 96)  # for a day, if the end of a usage limit is not known
FAILURE_CHARACTERS = 600
CLOCK_SECONDS = 30  # a sleep stands still while the machine is suspended

# Some agents report a failure as an ordinary reply.
_ONLY_A_FAILURE = re.compile(
    r"\W*(API (call |request )?(error|failed)|(Error\W+)?(HTTP |code\W+)[45]\d\d\b"
    r"|You.ve (hit|reached) your .{0,20}limit)",
    re.IGNORECASE,
)
_LIMIT = re.compile(r"\b429\b|(usage|rate|your).limit|quota|too many requests", re.IGNORECASE)
_SIGNED_OUT = re.compile(r"\b401\b|authentication|unauthori[sz]ed", re.IGNORECASE)
_OVERFLOW = re.compile(r"prompt is too long|context.(window|length)", re.IGNORECASE)
_FINAL = re.compile(r"\b40[0234]\b|invalid.request", re.IGNORECASE)
_TRY_AGAIN_AT = re.compile(r"again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)")


class UsageLimit(ModelError):
    def __init__(self, message: str, ends: float | None) -> None:
        super().__init__("final", message)
        self.ends = ends  # in seconds since the epoch


def is_one(reply: str) -> bool:
    return len(reply) < FAILURE_CHARACTERS and bool(_ONLY_A_FAILURE.match(reply))


def failure(
    profile: Profile, code: Any, message: str, data: Any, ends: float | None = None
) -> ModelError:
    """`ends` is the end of a usage limit, if the agent announced one before it failed."""
    details = data if isinstance(data, dict) else {}
    said = one_line(redact(f"{message} {details.get('details', '')}"), 400).rstrip(".")
    evidence = f"{code} {said} {details.get('errorKind', '')}"
    if code == -32000 or (code != -32003 and _SIGNED_OUT.search(evidence)):
        return ModelError("final", f"{profile.title} is not signed in ({said}). {profile.sign_in}")
    if code == -32003 or _LIMIT.search(evidence):
        ends = _timestamp(details.get("resetsAt")) or ends or _time_in(message)
        return UsageLimit(f"{profile.title} is at its usage limit: {said}.", ends)
    text = f"{profile.title} failed: {said}."
    if _OVERFLOW.search(evidence):
        return ModelError("overflow", text)
    return ModelError("final" if _FINAL.search(evidence) else "transient", text)


def end_of_limit(status: Json) -> float | None:
    """Reads a `quota/status_update`. One pool that is usable again may be enough."""
    ends = []
    for pool in schema.QuotaStatusUpdateNotification.model_validate(status).pools:
        spent = [meter for meter in pool.meters if meter.status == "exceeded"] or pool.meters
        if pool.state == "exhausted" and (times := [m.resets_at for m in spent if m.resets_at]):
            ends.append(max(times).timestamp())
    return min(ends, default=None)


def _timestamp(text: object) -> float | None:
    with suppress(ValueError):
        return datetime.fromisoformat(str(text)).timestamp()
    return None


def _time_in(message: str) -> float | None:
    """Reads the local time in "try again at 1:46 AM", which is rounded down to the minute."""
    if found := _TRY_AGAIN_AT.search(message):
        day = f"{found[1]} {found[2]}" if found[1] else time.strftime("%b %d %Y")
        with suppress(ValueError):
            moment = datetime.strptime(f"{day} {found[3]}", "%b %d %Y %I:%M %p")
            return (moment + timedelta(minutes=1)).timestamp()
    return None


class Persistence:
    """Repeats attempts on one agent. Every goaltui that uses the agent shares its usage limit."""

    def __init__(self, profile: Profile) -> None:
        self.has_answered = False
        self._title = profile.title
        self._fix = f"Check that `{one_line(shlex.join(profile.command), 200)}` starts an ACP agent"
        self._fix += f"; `{profile.install}` installs it again." if profile.package else "."
        name = hashlib.sha256(repr(profile.command).encode()).hexdigest()[:16]
        self._limit_file = paths.state_folder() / "agents" / f"limit-{name}"

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Turns a failed start into a UserError. A usage limit is left for the first prompt."""
        try:
            yield
        except UsageLimit:
            pass
        except Broken as broken:
            raise UserError(f"{self._title} {broken}. {self._fix}") from None
        except ModelError as error:
            raise UserError(str(error)) from None

    async def run(
        self, attempt: Callable[[], Awaitable[T]], channel: Channel, retry_for: float
    ) -> T:
        """With a short `retry_for` the user is waiting, so a usage limit is an error."""
        is_patient, limit_delays = retry_for > SHORT_RETRY_SECONDS, iter(LIMIT_DELAYS)
        failures, crashes, since = 0, 0, 0.0
        while True:
            if is_patient:
                await self._wait_out_limit(channel)
            channel.check_budgets()
            try:
                result = await attempt()
            except UsageLimit as limit:
                is_known = limit.ends is not None and limit.ends > time.time()
                if not is_patient or not (is_known or (delay := next(limit_delays, 0))):
                    raise
                paths.make_private(self._limit_file.parent)
                self._limit_file.write_text(str(limit.ends if is_known else time.time() + delay))
                failures = 0
                continue
            except Broken as broken:
                cause, crashes = f"{self._title} {broken}.", crashes + 1
            except ModelError as caught:
                if caught.fault != "transient":
                    raise
                cause = str(caught)
            else:
                self.has_answered = True
                return result
            failures, since = failures + 1, since if failures else time.monotonic()
            is_hopeless = TRIES in (crashes, 0 if self.has_answered else failures)
            if is_hopeless or time.monotonic() - since >= retry_for:
                raise ModelError("final", f"{cause} {self._fix}" if crashes else cause)
            pause = min(FIRST_DELAY * 2 ** min(failures, 10), LONGEST_DELAY)
            channel.busy(f"retry {failures}: {one_line(cause, 200)}", pause)
            await asyncio.sleep(pause)

    async def _wait_out_limit(self, channel: Channel) -> None:
        try:
            ends = float(self._limit_file.read_text())
        except (OSError, ValueError):
            return
        if (left := ends - time.time()) > 0:
            until = time.strftime("%a %H:%M" if left > 43_200 else "%H:%M", time.localtime(ends))
            channel.busy(f"{self._title} is at its usage limit until {until}", left)
        try:
            while (left := ends - time.time()) > 0:
                await asyncio.sleep(min(left, CLOCK_SECONDS))
        except asyncio.CancelledError:
            self._limit_file.unlink(missing_ok=True)  # whoever resumes may have bought more
            raise
