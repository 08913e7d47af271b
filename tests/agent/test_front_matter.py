import pytest

from goaltui.agent.front_matter import split_front_matter


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("when_to_use: Use when: the C# build fails", "Use when: the C# build fails"),
        ("allowed-tools: *", "*"),
        ("paths: **/*.ts", "**/*.ts"),
        ("paths: {src,lib}/*.ts, docs/**", "{src,lib}/*.ts, docs/**"),
        ("paths:\n  - **/*.ts\n  - {a,b}/*.js\n  - 'c'", ["**/*.ts", "{a,b}/*.js", "c"]),
        ("paths:\n- *.ts", ["*.ts"]),
        ("paths: # sources\n  - src", ["src"]),
        ("user-invocable: false # for the agent", "false"),
    ],
)
def test_values_are_read_as_people_write_them(line, value):
    fields, _ = split_front_matter(f"---\n{line}\nmetadata:\n  version: 1\n---\nBody")
    assert fields == {line.partition(":")[0]: value, "metadata": {"version": "1"}}
