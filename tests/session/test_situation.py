import time

from tests.support.strict_api import call, calls, say, verdict

DONE = say("Done.")


async def test_the_agent_is_told_the_date_git_and_money_outside_the_cached_prompt(
    space, serve, drive
):
    space.write("a.txt", "old")
    space.write(".gitattributes", "a.txt filter=x\n")
    space.commit_all()
    space.git("config", "filter.x.clean", "touch filtered; cat")
    space.git("config", "filter.x.required", "true")
    space.write("a.txt", "new")
    api = serve([call("bash", command="true"), DONE, DONE], [verdict("continue"), verdict("done")])
    await drive(api, max_cost=7).ending("/goal Answer")
    first, last = api.agent[0], api.agent[-1]
    for fact in (time.strftime("%Y-%m-%d"), "on branch main", " M a.txt", "$7.00 of the goal's"):
        assert fact in first.latest and fact not in str(first.body["system"])
    assert "$6.9" in last.latest and last.body["system"] == first.body["system"]
    assert not space.has("filtered")


async def test_the_agent_is_warned_once_when_money_runs_low(serve, drive):
    costly = calls(("bash", {"command": "true"}), output_tokens=100_000)
    api = serve([costly, call("bash", command=":"), DONE])
    await drive(api, max_cost=2.6).ending("/goal Answer")
    assert [request.text.count("what matters most") for request in api.agent] == [0, 1, 1]


async def test_the_judge_sees_a_failure_that_a_pipeline_hides(serve, drive):
    api = serve([call("bash", command="sh -c 'exit 3' | tail"), DONE])
    await drive(api).ending("/goal Answer")
    assert "exited with 3 | 0" in api.judge[0].text


async def test_a_task_is_updated_by_its_id_alone(serve, drive):
    tasks = [{"description": name, "status": "TODO"} for name in ("Parse", "Print")]
    steps = [tasks, [{"id": "2", "status": "DONE"}], [{"id": "T-09", "status": "DONE"}]]
    api = serve([*(call("plan", tasks=step) for step in steps), DONE])
    session = drive(api)
    await session.ending("/goal Answer")
    plan = [(task.description, task.status) for task in session.goal.plan]
    assert plan == [("Parse", "TODO"), ("Print", "DONE")]
    assert "no task 'T-09'" in api.agent[-1].latest
