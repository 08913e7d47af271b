"""Every request is held to a cap, and only the user refills one."""

import pytest

from goaltui.protocol import AgentReplied, Noticed, ReplyStreamed, Resume, SendBack, StatusChanged
from goaltui.ui.footer import Footer
from goaltui.util.records import replace
from tests.support.driver import Driver, launch_for
from tests.support.harness import finish
from tests.support.strict_api import calls, say, verdict


def a_dollar(request):
    if request.is_judge:
        return verdict("continue")
    return calls(("glob", {"pattern": f"*.{len(request.text)}"}), output_tokens=50_000)


async def test_each_message_is_capped(serve, drive):
    api = serve(a_dollar)
    session = drive(api, max_cost=2.0)
    await session.chat("go")
    assert len(api.requests) == 2 and "of $2.00" in session.cards
    await session.chat("go on")
    assert len(api.requests) == 4


async def test_a_message_to_a_goal_at_its_cap_is_capped_and_shown(serve, drive):
    api = serve(a_dollar)
    session = drive(api, max_cost=2.0)
    assert await session.ending("/goal Spend") == "cost_budget"
    await session.chat("finish it off")
    assert len(api.requests) == 4
    assert session.status.session_cost == pytest.approx(4, abs=0.1)
    footer = Footer()
    footer._status = session.status
    assert any(item.text.startswith("Session $4.0") for item in footer._details(0))


async def test_a_draft_is_capped(serve, drive):
    api = serve(a_dollar)
    session = drive(api, max_cost=2.0)
    session.send("/draft Anything")
    await session.see("Stopped at the cost budget")
    assert len(api.requests) == 2


async def test_only_the_users_resume_refills_the_budget(serve, drive):
    api = serve(a_dollar)
    session = drive(api, max_cost=2.0)
    assert await session.ending("/goal Spend") == "cost_budget"
    for restart in (Resume(refill=False), SendBack("Merge it", refill=False)):
        assert await session.ending(restart) == "cost_budget"
    assert len(api.requests) == 2
    assert await session.ending(Resume()) == "cost_budget"
    assert len(api.requests) == 4


async def test_a_restart_may_finish_the_last_turn(serve, drive):
    api = serve([say("Working. " * 5000, delay=0.05), say("Done.")], [verdict("done")])
    session = drive(api, max_turns=1)
    session.send("/goal Answer")
    await session.until(lambda: session.status.activity == "replying")
    await session.close()
    assert await drive(api, reopen=True, max_turns=1).ending(Resume(refill=False)) == "achieved"


async def test_a_shared_cap_also_holds_for_a_message(serve, space):
    api = serve(a_dollar)
    launch = launch_for(space.path, api.url)
    session = Driver(replace(launch, over_budget=lambda: "All spent." if api.requests else None))
    await session.chat("go")
    await session.close()
    assert len(api.requests) == 1 and "All spent." in session.cards


async def test_an_unpriced_judge_is_announced_before_anything_is_spent(serve, drive):
    session = drive(serve([say("Done.")]), judge_model="home-made")
    await session.ending("/goal Answer")
    warning = next(each for each in session.of(Noticed) if "home-made has no" in each.text)
    before = session.events[: session.events.index(warning)]
    assert not any(each.session_cost for each in before if isinstance(each, StatusChanged))


async def test_a_message_from_the_queue_does_not_stretch_a_spent_budget(serve, space):
    api = serve(a_dollar)
    session = Driver(replace(launch_for(space.path, api.url, max_cost=2.0), unattended=True))
    assert await session.ending("/goal Spend") == "cost_budget"
    await session.chat("Problem: it conflicts")
    await session.close()
    assert len(api.requests) == 2


async def test_an_unpriced_model_is_announced_before_a_messages_first_request(serve, drive):
    session = drive(serve([say("Hello.")]), model="home-made")
    await session.chat("Hello")
    shown = session.of(Noticed | AgentReplied | ReplyStreamed)
    assert "home-made has no known price" in shown[0].text


def test_verify_announces_an_unpriced_judge(serve, space):
    space.commit_all()
    space.write("a", "new")
    options = ("--goal", "Add a", "--check", "true", "--judge-model", "home-made")
    outcome = finish(space.start(serve(lambda _: verdict("done")).url, "verify", *options))
    assert outcome.stderr.count("home-made has no known price") == 1
