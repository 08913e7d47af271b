import pytest

from goaltui.agent.front_matter import InvalidFields, split_front_matter


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("when_to_use: For when the C# build fails", "For when the C# build fails"),
        ("paths: '**/*.ts'", "**/*.ts"),
        ("paths:\n  - src/**/*.ts\n  - '{a,b}/*.js'", ["src/**/*.ts", "{a,b}/*.js"]),
        ("paths: # sources\n  - src", ["src"]),
        ("user-invocable: false # for the agent", "false"),
    ],
)
def test_values_are_read_as_text(line, value):
    fields, _ = split_front_matter(f"---\n{line}\nmetadata:\n  version: 1\n---\nBody")
    assert fields == {line.partition(":")[0]: value, "metadata": {"version": "1"}}


@pytest.mark.parametrize(
    "line", ["when: Use when: asked", "tools: *", "paths: **/*.ts", "paths: {src,lib}/*.ts"]
)
def test_a_value_that_needs_quotes_is_named_by_its_line(line):
    with pytest.raises(InvalidFields, match=r"line 3\. Put quotes") as caught:
        split_front_matter(f"---\nname: a\n{line}\n---\nBody")
    assert caught.value.body == "Body"
