"""/agent and /model, and the offer of an installed agent to a user who has no key."""

from typing import Any

from goaltui import config
from goaltui.agent import choice
from goaltui.protocol import Choice, Emit, Noticed, Question
from goaltui.session import entries
from goaltui.session.session import Session, Switch
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.text import one_line

_LASTING = 'To make one the default, put agent = "NAME" in config.toml.'


async def agent(session: Session, argument: str) -> None:
    if not argument:
        from goaltui.agent.acp.profile import listing

        worker, judge = session.settings.agents
        rows = [f"Agent: {worker}", f"Judge: {judge}", "", *listing(session.project_folder)]
        session.emit(Noticed("\n".join([*rows, "", _LASTING])))
        return
    name = config.parse("agent", argument, "/agent")
    if problem := await choice.problem(session.project_folder, None, name):
        raise UserError(problem)
    journal = session.state.path if session.state.on_disk else None
    session.switch = Switch(journal, reload=True, flags={"agent": name})


async def offer(session: Session, no_key: str, show: Emit) -> str | None:
    """Says what is missing, and returns the installed agent that the user picks, if any."""
    from goaltui.agent.acp.profile import installed, known, listing

    rows = ["Or let an agent of your own do the work:", *listing(session.project_folder)]
    show(Noticed("\n".join([no_key, "", *rows]), "warning", "Not set up yet"))
    if not (names := installed(session.project_folder)):
        return None
    choices = [Choice(name, str(n), known()[name].title) for n, name in enumerate(names, 1)]
    body = "There is no Anthropic key. goaltui can start an agent that you have installed."
    options = (*choices, Choice("none", "n", "Not now"))
    answer = await session.questions.ask(
        Question("Use your agent?", body, options, remark=_LASTING)
    )
    return answer.choice if answer.choice in names else None


async def model(session: Session, argument: str) -> None:
    chosen: dict[str, Any] = {}
    match argument.split():
        case ["judge", name]:
            chosen = {"judge_model": name}
        case [name] if name != "judge":
            chosen = {"model": name}
        case [_, *_]:
            raise UserError("Use /model NAME or /model judge NAME.")
    conversation = session.roles.other and session.roles.other.conversation
    is_idle = conversation and conversation.link.is_alive and not session.job
    name = chosen.get("model", "")
    if conversation and is_idle and name and (refusal := await conversation.choose_model(name)):
        raise UserError(refusal)
    if chosen:
        session.roles.remember()
        session.write(entries.ModelsChosen(chosen))
        session.settings = replace(session.settings, **chosen)
    settings = session.settings
    is_own = conversation and settings.model == config.OWN_MODEL
    rows = [f"Agent: {session.roles.model_name if is_own else settings.model}"]
    rows.append(f"Judge: {settings.judge_model}")
    if conversation and conversation.models and not chosen:
        rows.append(f"It offers {one_line(', '.join(conversation.models), 2_000)}.")
    rows += ["This applies from the next turn."] if argument and session.job else []
    session.emit(Noticed("\n".join(rows)))
