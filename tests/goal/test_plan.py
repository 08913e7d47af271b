from goaltui.goal.plan import revise
from goaltui.goal.state import Task


def tasks(**statuses):
    return [Task("", description, status) for description, status in statuses.items()]


def test_ids_stay_with_their_tasks():
    first = revise((), tasks(parse="TODO", lint="TODO", emit="TODO"), None, None)
    second = revise(first, tasks(design="TODO", emit="TODO", parse="DONE"), None, None)
    assert [task.id for task in second] == ["T-04", "T-03", "T-01"]


def test_given_ids_are_tidied_and_never_repeated():
    given = [Task(name, "work") for name in ("t2", "2", "api", "a|b\n")]
    assert [task.id for task in revise((), given, None, None)] == ["T-02", "T-01", "api", "T-03"]


def test_a_task_gets_a_commit_only_if_head_moved_during_it():
    plan = revise((), tasks(a="IN_PROGRESS", b="TODO", c="TODO"), "aaa", "aaa")
    plan = revise(plan, tasks(a="IN_PROGRESS", b="TODO", c="TODO"), "bbb", "aaa")
    plan = revise(plan, tasks(a="DONE", b="IN_PROGRESS", c="TODO"), "bbb", "bbb")
    plan = revise(plan, tasks(a="DONE", b="DONE", c="TODO"), "bbb", "bbb")
    plan = revise(plan, tasks(a="DONE", b="DONE", c="DONE"), "ccc", "bbb")
    assert [task.commit for task in plan] == ["bbb", None, "ccc"]
