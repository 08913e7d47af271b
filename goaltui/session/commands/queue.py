"""/queue and /plan, and the start screen's word on what is waiting.

A session that never uses the queue does not import it.
"""

from goaltui import limits
from goaltui.goal import events
from goaltui.protocol import Noticed, board
from goaltui.session.session import Session
from goaltui.util import paths
from goaltui.util.errors import UserError
from goaltui.workspace.repository import find_repository


async def queue(session: Session, text: str) -> None:
    if text:
        from goaltui.session.commands import queueing

        await queueing.add_and_tell(session, text)
    else:
        session.emit(board.BoardOpened())


async def plan(session: Session, argument: str) -> None:
    if not argument:
        raise UserError("Say what to plan: your notes, a file's name, #ISSUE or --label LABEL.")
    text = limits.require_text(argument, "text to plan", limits.MESSAGE_CHARACTERS)
    if session.is_pursuing:
        raise UserError("Pause the running goal first, or use `goaltui queue plan` in a shell.")
    session.emit(Noticed(text, title="Planning; nothing is queued until you approve"))
    session.dispatch(events.JobWanted(events.PlanBacklog(text)))


def waiting_notice(session: Session) -> Noticed | None:
    """Blocks."""
    repository = find_repository(session.project_folder)
    if not repository or not (paths.workspace_state(repository.top) / "queue").is_dir():
        return None
    from goaltui.session.commands import queueing

    return queueing.waiting(session)
