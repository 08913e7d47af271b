"""`goaltui doctor`: checks the set-up, and says how to mend what is wrong."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from goaltui import config
from goaltui.config import Settings
from goaltui.model import prices
from goaltui.model.api import Model, ModelError, Prompt, Usage
from goaltui.model.content import user_message
from goaltui.model.lazy import LazyModel
from goaltui.util import paths
from goaltui.util.errors import SUCCESS, WRONG_USAGE, UserError
from goaltui.util.secrets import redact
from goaltui.util.text import printable
from goaltui.workspace.commands import sandbox

LIVE_SECONDS = 60
_MARKS = {"good": "✓", "limited": "!", "broken": "✗"}


@dataclass(frozen=True, slots=True)
class Diagnosis:
    subject: str
    state: Literal["good", "limited", "broken"]
    text: str


class _Unheard:
    def streamed(self, text: str, thinking: bool) -> None: ...

    def composing(self, tool: str) -> None: ...

    def used(self, model: str, usage: Usage) -> None: ...


def examine(workspace: Path, flags: Mapping[str, Any], live: bool) -> int:
    """Exits 2 if something stops goaltui from working, and 0 if it is only limited."""

    async def report() -> bool:
        broken = False
        async for found in _diagnoses(workspace, flags, live):
            line = f"{_MARKS[found.state]} {found.subject:<12}{found.text}"
            print(redact(printable(line)).replace("\n", "\n" + " " * 14), flush=True)
            broken |= found.state == "broken"
        return broken

    return WRONG_USAGE if asyncio.run(report()) else SUCCESS


async def _diagnoses(
    workspace: Path, flags: Mapping[str, Any], live: bool
) -> AsyncIterator[Diagnosis]:
    file = paths.config_file()
    try:
        settings = config.load(flags)
        yield Diagnosis("config", "good", f"{file}{'' if file.exists() else ' (none: defaults)'}")
    except UserError as error:
        settings = Settings(**flags)
        yield Diagnosis("config", "broken", str(error))
    yield _state_folder()
    for found in _programs(workspace):
        yield found
    model = LazyModel(settings.base_url, min(settings.stream_idle_timeout, LIVE_SECONDS))
    problem = await model.problem()
    yield Diagnosis("credentials", "broken" if problem else "good", problem or "found")
    for role, flag, name in (
        ("agent", "--model", settings.model),
        ("judge", "--judge-model", settings.judge_model),
    ):
        if live and not problem:
            yield await _tried(model, role, flag, name)
        else:
            yield Diagnosis(role, "limited", f"{name} was not tried. `doctor --live` tries it.")
        if prices.cost(name, Usage(), settings.prices) is None:
            unknown = f"{name} has none, so max_cost does not count it. Add it to `prices`."
            yield Diagnosis("price", "limited", unknown)
    await model.close()


def _state_folder() -> Diagnosis:
    folder = paths.state_folder()
    try:
        tempfile.TemporaryFile(dir=paths.make_private(folder)).close()
    except OSError as error:
        mend = "Make it writable, or point XDG_STATE_HOME at another folder."
        return Diagnosis("state", "broken", f"{folder}: {error.strerror}. {mend}")
    return Diagnosis("state", "good", str(folder))


def _programs(workspace: Path) -> Iterator[Diagnosis]:
    for subject, program, without in (
        ("git", "git", "there is no test guard, no diff for the judge and no /rewind"),
        ("ripgrep", "rg", "searches are slower"),
    ):
        found = shutil.which(program)
        mend = f"not found, so {without}. Install it: apt-get install {subject}"
        yield Diagnosis(subject, "good" if found else "limited", found or mend)
    if missing := sandbox.unavailable(workspace):
        effect = "Until then the app asks before each command, and `run` needs --permissions full."
        yield Diagnosis("sandbox", "limited", f"{missing} {effect}")
    else:
        yield Diagnosis("sandbox", "good", "bubblewrap works")


async def _tried(model: Model, role: str, flag: str, name: str) -> Diagnosis:
    tool = {"name": "noop", "description": "Does nothing.", "input_schema": {"type": "object"}}
    question = (user_message("Say OK."),)  # with a tool, since some servers refuse only those
    prompt = Prompt(name, "This is a connection test.", question, (tool,), max_tokens=32)
    try:
        await model.complete(prompt, _Unheard())
    except ModelError as error:
        mend = f"Check the key and the base URL, or pick another model with {flag}."
        return Diagnosis(role, "broken", f"{name}: {error} {mend}")
    window = await model.window(name)
    return Diagnosis(role, "good", f"{name} answered; its window is {window:,} tokens")
