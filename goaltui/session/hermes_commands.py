"""The /pantheon: commands."""

from collections.abc import Awaitable, Callable

from goaltui import limits
from goaltui.goal.state import Goal
from goaltui.hermes import checkpoints, lessons, project
from goaltui.hermes.desk import Desk
from goaltui.hermes.facts import Fact
from goaltui.hermes.folder import IGNORE_FILE, IGNORE_RULES, LESSONS, PROGRESS, Folder
from goaltui.hermes.snapshot import Snapshot
from goaltui.protocol import Answer, Choice, Noticed, Question
from goaltui.session.keeper import Keeper
from goaltui.util.errors import UserError

Ask = Callable[[Question], Awaitable[Answer]]
_MOVE = Choice("move", "m", "Move them aside")
_LATEST_FACT = {"active": Fact.RESUMED, "paused": Fact.PAUSED, "achieved": Fact.ACHIEVED}
_KEEP = Choice("keep", "k", "Keep them as they are")


async def run_command(
    keeper: Keeper, name: str, argument: str, goal: Goal | None, ask: Ask
) -> Noticed:
    argument = argument.strip()
    match name, argument:
        case "pantheon:init", "" | "--share":
            text = await _init(keeper, bool(argument), goal, ask)
        case "pantheon:init", _:
            raise UserError("Usage: /pantheon:init [--share]")
        case "pantheon:status", "":
            text = await keeper.read(_status)
        case "pantheon:resume", "":
            text = await keeper.read(_status)
            if await keeper.snapshot_text() and not (goal and goal.status == "active"):
                text += "\n\n/goal resume takes the work up from here."
        case "pantheon:checkpoint", _:
            saved = await keeper.change(lambda d: checkpoints.save(d.folder, argument, d.head()))
            text = f"Saved checkpoint {saved.name}. /jump {saved.name} restores it."
        case "pantheon:jump", "":
            text = await keeper.read(_list_checkpoints)
        case "pantheon:jump", _:
            text = await keeper.change(lambda desk: _jump(desk, argument))
        case "pantheon:learn", _:
            text = await keeper.change(lambda desk: _learn(desk.folder, argument))
        case _:
            raise UserError(f"/{name} takes no argument.")
    return Noticed(text, title="Hermes")


async def _init(keeper: Keeper, share: bool, goal: Goal | None, ask: Ask) -> str:
    reports = await keeper.read(project.unusable)
    if reports:
        body = "\n\n".join(reports.values())
        answer = await ask(Question("Move aside the files Hermes can't use?", body, (_MOVE, _KEEP)))
        if answer.choice != _MOVE.id:
            return "Nothing was changed."

    def set_up(desk: Desk) -> list[str]:
        folder = desk.folder
        lines = [f"Moved {name} to {folder.move_aside(name)}." for name in reports]
        is_new = not folder.has(PROGRESS)
        if reports or is_new:
            desk.start_afresh()
            if goal:
                desk.record(_LATEST_FACT[goal.status], goal)
        project.create_config(folder)
        if not folder.has(PROGRESS):
            project.blank_progress(folder).save(folder)
        lines.append(f"Created .pantheon/{PROGRESS}." if is_new else ".pantheon/ is set up.")
        return [*lines, _share(folder)] if share else lines

    return "\n".join(await keeper.change(set_up))


def _share(folder: Folder) -> str:
    rules = folder.read(IGNORE_FILE) or ""
    ours = IGNORE_RULES.splitlines()
    if others := [line for line in rules.splitlines() if line.strip() and line not in ours]:
        folder.write(IGNORE_FILE, "\n".join([*others, ""]))
    else:
        folder.remove(IGNORE_FILE)
    return "Git can now see .pantheon/. Commit it to share the handoff."


def _status(folder: Folder) -> str:
    snapshot = Snapshot.read(folder)
    return "\n\n".join(filter(None, (snapshot.as_text(), snapshot.handoff_report)))


def _list_checkpoints(folder: Folder) -> str:
    lines = [
        "  ".join(filter(None, (m.name, m.created_at, m.git_sha, m.phase, m.status)))
        for m in checkpoints.listing(folder)
    ]
    return "\n".join(lines) or "There are no checkpoints. /checkpoint [NAME] saves one."


def _jump(desk: Desk, argument: str) -> str:
    name = argument.removeprefix("--force ").removesuffix(" --force")
    if name == "--force":
        raise UserError("Usage: /jump NAME [--force]")
    before = checkpoints.jump(desk.folder, name.strip(), desk.head(), force=name != argument)
    desk.start_afresh()
    undo = f" The state before it is in checkpoint {before}." if before else ""
    return f"Restored checkpoint {name.strip()}; no source file changed.{undo}"


def _learn(folder: Folder, text: str) -> str:
    if text:
        found = [limits.require_text(text, "lesson", lessons.LESSON_CHARACTERS)]
    elif not (found := lessons.draw(folder)):
        return "This phase has no recorded failure to learn from. /learn TEXT adds a lesson."
    if not (new := lessons.add(folder, found)):
        return f".pantheon/{LESSONS} has that already."
    return "\n".join([f"Added to .pantheon/{LESSONS}:", *(f"- {lesson}" for lesson in new)])
