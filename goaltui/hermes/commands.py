"""Carries out the /pantheon: commands. Each function returns the text to show."""

from collections.abc import Collection

from goaltui import limits
from goaltui.goal.state import Goal
from goaltui.hermes import checkpoints, lessons, project
from goaltui.hermes.facts import Fact
from goaltui.hermes.folder import IGNORE_FILE, IGNORE_RULES, LESSONS, PROGRESS, Folder
from goaltui.hermes.status_report import StatusReport
from goaltui.hermes.writer import Writer
from goaltui.util.errors import UserError

_LATEST_FACT = {"active": Fact.RESUMED, "paused": Fact.PAUSED, "achieved": Fact.ACHIEVED}


def init(writer: Writer, unusable: Collection[str], goal: Goal | None, share: bool) -> str:
    """Renames the `unusable` files, then creates whatever is missing from the folder."""
    folder = writer.folder
    lines = [f"Moved {name} to {folder.move_aside(name)}." for name in unusable]
    is_new = not folder.has(PROGRESS)
    if unusable or is_new:
        writer.reset()
        if goal:
            writer.record(_LATEST_FACT[goal.status], goal)
    project.create_config(folder)
    if not folder.has(PROGRESS):
        project.blank_progress(folder).save(folder)
    lines.append(f"Created .pantheon/{PROGRESS}." if is_new else ".pantheon/ is set up.")
    return "\n".join([*lines, _share(folder)] if share else lines)


def checkpoint(writer: Writer, name: str) -> str:
    saved = checkpoints.save(writer.folder, name, writer.head())
    return f"Saved checkpoint {saved.name}. /jump {saved.name} restores it."


def _share(folder: Folder) -> str:
    rules = folder.read(IGNORE_FILE) or ""
    ours = IGNORE_RULES.splitlines()
    if others := [line for line in rules.splitlines() if line.strip() and line not in ours]:
        folder.write(IGNORE_FILE, "\n".join([*others, ""]))
    else:
        folder.remove(IGNORE_FILE)
    return "Git can now see .pantheon/. Commit it to share the handoff."


def status(folder: Folder) -> str:
    report = StatusReport.read(folder)
    return "\n\n".join(filter(None, (report.as_text(), report.handoff_problem)))


def list_checkpoints(folder: Folder) -> str:
    lines = [
        "  ".join(filter(None, (m.name, m.created_at, m.git_sha, m.phase, m.status)))
        for m in checkpoints.listing(folder)
    ]
    return "\n".join(lines) or "There are no checkpoints. /checkpoint [NAME] saves one."


def jump(writer: Writer, argument: str) -> str:
    name = argument.removeprefix("--force ").removesuffix(" --force")
    if name == "--force":
        raise UserError("Usage: /jump NAME [--force]")
    before = checkpoints.jump(writer.folder, name.strip(), writer.head(), force=name != argument)
    writer.reset()
    undo = f" The state before it is in checkpoint {before}." if before else ""
    return f"Restored checkpoint {name.strip()}; no source file changed.{undo}"


def learn(folder: Folder, text: str) -> str:
    if text:
        found = [limits.require_text(text, "lesson", lessons.LESSON_CHARACTERS)]
    elif not (found := lessons.from_failures(folder)):
        return "This phase has no recorded failure to learn from. /learn TEXT adds a lesson."
    if not (new := lessons.add(folder, found)):
        return f".pantheon/{LESSONS} already has that lesson."
    return "\n".join([f"Added to .pantheon/{LESSONS}:", *(f"- {lesson}" for lesson in new)])
