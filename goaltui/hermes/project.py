"""Sets up `.pantheon/` and reads its config.json. A "sensor" there is a command for a check."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from goaltui.hermes import summary
from goaltui.hermes.folder import CONFIG, HANDOFF, LESSONS, PROGRESS, Blocked, Folder
from goaltui.hermes.handoff import read_handoff
from goaltui.hermes.phase import PLAN, SPEC, SUMMARY, Phase
from goaltui.hermes.progress import Progress
from goaltui.util.text import encodable, printable

_SENSORS = ("test", "lint", "typecheck", "build")
_SENSOR_SHAPE = '"sensors": {"test": {"command": "pytest", "enabled": true}}'


def create_config(folder: Folder) -> None:
    if not folder.has(CONFIG):
        config = {
            "project": _folder_name(folder),
            "runtime": "goaltui",
            "commit_template": "",
            "sensors": {sensor: {"command": "", "enabled": False} for sensor in _SENSORS},
        }
        folder.write(CONFIG, json.dumps(config, indent=2, ensure_ascii=False) + "\n")


def blank_progress(folder: Folder) -> Progress:
    """Returns a PROGRESS.md with no phase. Also creates config.json if it is missing."""
    create_config(folder)
    name = _folder_name(folder)
    with suppress(Blocked):
        if isinstance(given := _config(folder).get("project"), str) and given.strip():
            name = given
    return Progress.blank(name, folder.now())


def sensors(folder: Folder) -> tuple[str, ...]:
    """Returns the commands of the enabled sensors."""
    given = _config(folder).get("sensors", {})
    if not isinstance(given, dict):
        raise Blocked.corrupt(CONFIG, ['"sensors" is not an object'], _SENSOR_SHAPE)
    commands = []
    for name, sensor in given.items():
        match sensor:
            case {"enabled": True, "command": str(command)} if _is_command(command):
                commands.append(command.strip())
            case dict() if sensor.get("enabled", False) is False:
                pass
            case _:
                found = (
                    f'"sensors.{name}" with no printable command, or "enabled" is not true or false'
                )
                raise Blocked.corrupt(CONFIG, [found], _SENSOR_SHAPE)
    return tuple(dict.fromkeys(commands))


def unusable(folder: Folder) -> dict[str, str]:
    """Returns the error message for each file that Hermes cannot use, by the file's name."""
    readers: dict[str, Callable[[], object]] = {
        PROGRESS: lambda: Progress.load(folder),
        HANDOFF: lambda: read_handoff(folder),
        CONFIG: lambda: sensors(folder),
        **{name: partial(folder.names, name) for name in ("phases", "checkpoints", "memory")},
        LESSONS: lambda: folder.read(LESSONS),
    }
    with suppress(Blocked):
        progress = Progress.load(folder)
        if phase := Phase.named(folder, progress.phase if progress else None):
            readers[phase.file(SPEC)] = phase.spec
            readers[phase.file(PLAN)] = phase.plan
            readers[phase.file(SUMMARY)] = lambda: summary.subjects(phase)
    reports: dict[str, str] = {}
    for name, read in readers.items():
        try:
            read()
        except Blocked as error:
            if name.partition("/")[0] not in reports:
                reports[name] = str(error)
    return reports


def _is_command(text: str) -> bool:
    """Rejects control characters, which could hide part of a command that the user confirms."""
    return bool(text.strip()) and printable(text) == text


def _folder_name(folder: Folder) -> str:
    return encodable(folder.workspace.resolve().name) or "workspace"


def _config(folder: Folder) -> dict[str, Any]:
    text = folder.read(CONFIG)
    try:
        config = {} if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Blocked.corrupt(CONFIG, [str(error)], "JSON") from None
    if not isinstance(config, dict):
        raise Blocked.corrupt(CONFIG, ["another JSON value"], "a JSON object")
    return config
