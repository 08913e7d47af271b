import asyncio
import errno
import os

import pytest

from goaltui.sandbox.output import RESULT_CHARACTERS
from goaltui.tools.registry import ToolRegistry
from goaltui.tools.tool import Tool, ToolResult
from goaltui.util.errors import ToolError

TASK = {
    "type": "object",
    "properties": {"status": {"type": "string", "enum": ["TODO", "IN_PROGRESS"]}},
    "required": ["status"],
}
SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "count": {"type": "integer", "minimum": 1, "maximum": 9},
        "seconds": {"type": "number"},
        "all": {"type": "boolean"},
        "tasks": {"type": "array", "items": TASK},
    },
    "required": ["name"],
}


def toolbox(outcome, received=None, summary_key="name"):
    async def run(arguments, caller):
        if received is not None:
            received.append(arguments)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    return ToolRegistry([Tool("demo", "Shows.", SCHEMA, run, summary_key)])


def test_definitions_have_the_shape_of_the_api():
    expected = {"name": "demo", "description": "Shows.", "input_schema": SCHEMA}
    assert toolbox(None).definitions() == [expected | {"eager_input_streaming": True}]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"count": None}, {}),
        ({"count": "5"}, {"count": 5}),
        ({"count": 5.0}, {"count": 5}),
        ({"seconds": "1.5"}, {"seconds": 1.5}),
        ({"all": "False"}, {"all": False}),
        ({"all": 1}, {"all": True}),
        ({"name": 7}, {"name": "7"}),
        ({"name": ""}, {"name": ""}),
        ({"tasks": '[{"status": "in progress"}]'}, {"tasks": [{"status": "IN_PROGRESS"}]}),
    ],
)
async def test_input_with_a_plain_meaning_is_taken(given, meant):
    received = []
    result = await toolbox(ToolResult("ok"), received).run("demo", {"name": "x"} | given, None)
    assert (result.text, repr(received)) == ("ok", repr([{"name": "x"} | meant]))


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"name": None}, "`name` must be given"),
        ({"name": ["a"]}, '`name` must be a string, not ["a"]'),
        ({"name": True}, "`name` must be a string"),
        ({"count": "many"}, "`count` must be a whole number"),
        ({"count": 1.5}, "`count` must be a whole number"),
        ({"count": True}, "`count` must be a whole number"),
        ({"count": 0}, "at least 1"),
        ({"count": 10}, "at most 9"),
        ({"seconds": "NaN"}, "`seconds` must be a number"),
        ({"all": "perhaps"}, "true or false"),
        ({"tasks": [{"status": "TODO"}, {}]}, "`tasks[1].status` must be given"),
        ({"tasks": [{"status": "LATER"}]}, "one of TODO, IN_PROGRESS"),
        ({"tasks": [None]}, "`tasks[0]` must be an object"),
    ],
)
async def test_unfit_input_runs_nothing_and_says_what_fits(given, complaint):
    received = []
    result = await toolbox(ToolResult("ok"), received).run("demo", {"name": "x"} | given, None)
    assert (result.ok, received) == (False, [])
    assert complaint in result.text and "demo(name, count?, seconds?, all?, tasks?)" in result.text


async def test_unknown_input_is_dropped_and_named():
    received = []
    result = await toolbox(ToolResult("ok"), received).run("demo", {"name": "x", "-i": True}, None)
    assert received == [{"name": "x"}] and result.text.startswith("ok\n[Ignored -i:")


async def test_an_unknown_tool_gets_the_list():
    result = await toolbox(None).run("bash", {}, None)
    assert result == ToolResult("Error: There is no tool named 'bash'. Use one of: demo.", False)


@pytest.mark.parametrize(
    ("error", "start"),
    [
        (ToolError("Try less."), "Error: Try less."),
        (OSError(errno.ENOSPC, "No space left", "a.txt"), "Error: No space left: a.txt."),
        (KeyError("x"), "Error: The tool failed unexpectedly (KeyError: 'x')"),
    ],
)
async def test_exceptions_become_results(error, start):
    result = await toolbox(error).run("demo", {"name": "x"}, None)
    assert not result.ok and result.text.startswith(start)


async def test_cancellation_passes_through():
    with pytest.raises(asyncio.CancelledError):
        await toolbox(asyncio.CancelledError()).run("demo", {"name": "x"}, None)


async def test_results_are_bounded_encodable_and_free_of_the_key():
    key = os.environ["ANTHROPIC_API_KEY"]
    given = ToolResult(f"\udce9{key}" * 10_000, exit_code=3, diff=f"+{key}")
    result = await toolbox(given).run("demo", {"name": "x"}, None)
    assert len(result.text) <= RESULT_CHARACTERS and result.text.startswith("\ufffd[redacted]")
    assert "made" not in result.text and (result.diff, result.exit_code) == ("+[redacted]", 3)


async def test_a_result_is_never_empty():
    assert (await toolbox(ToolResult(" \n")).run("demo", {"name": "x"}, None)).text == "(no output)"


@pytest.mark.parametrize(
    ("name", "arguments", "summary"),
    [
        ("demo", {"name": "ls \x1b[31m-l"}, "ls -l"),
        ("demo", {"name": "echo made-up-key-for-tests"}, "echo [redacted]"),
        ("demo", {"name": 5}, "5"),
        ("demo", {}, ""),
        ("demo", ["x"], ""),
        ("other", {"name": "x"}, ""),
    ],
)
def test_summary(name, arguments, summary):
    assert toolbox(None).summary(name, arguments) == summary


def test_a_list_is_summarised_by_its_length():
    assert toolbox(None, summary_key="tasks").summary("demo", {"tasks": [{}, {}]}) == "2 tasks"
