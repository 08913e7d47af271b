import pytest

from goaltui.backlog.markdown import read_goals
from goaltui.util.errors import UserError

EXPECTED = [("Fix the café importer", ("Keep the API",)), ("Add export", ())]


def goals(text):
    return [(goal.text, goal.subgoals) for goal in read_goals(text)]


@pytest.mark.parametrize(
    "text",
    [
        "- Fix the café importer\n  - Keep the API\n- Add export",
        "1. Fix the café importer\n  - Keep the API\n2) Add export\n",
        " 9. Fix the café importer\n    * Keep the API\n10. Add export\n",
        "    + Fix the café importer\n        + Keep the API\n    + Add export\n",
        "•\tFix the café importer\n\t◦ Keep the API\n•Add export\n",
        "-\xa0Fix the café importer  \n\xa0\xa0-\xa0Keep\xa0the API\n\n\n-Add export\n",
        "- Fix the café\n  importer\n\n  - Keep\n    the API\n - Add\nexport\n",
        "- [ ] Fix the café importer\n  - [x] Old\n    - Older\n  - [] Keep the API\n"
        "- [X] Done\n  - Its subgoal\n-[ ] Add export\n- \n",
        "[ ] Fix the café importer\n  [ ] Keep the API\n[x] Done\n[ ] Add export\n",
        "---\ntags:\n  - work\n---\n# Tonight\n\nA note.\n- Fix the café importer\n"
        "  - Keep the API\n## Later\n  - Add export\n\nAnother note.\n* * *\n",
        "- Fix the café importer\n\x1b[32m  - Keep the API\x1b[0m\n- Add export\n\x1a",
        "(1) Fix the café importer\n    a. Keep the API\n(2) Add export\n",
        "☐ Fix the café importer\n  ☐ Keep the API\n☑ Done\n- ✅ Done\n- Add export\n",
        "- Fix the café importer\n  - Keep the API\n- ~~Old~~\n- [-] Off\n- Add export\n",
        "Backend:\n- Fix the café importer\n  - Keep the API\n**Frontend:**\n- Add export\n",
        "- Fix the café importer\n  - Keep the API\n<!--\n- Not this\n-->\n"
        "```\n- Nor this\n```\n- Add export\n",
    ],
)
def test_a_list_gives_the_same_goals_however_it_was_typed(text):
    assert goals(text) == EXPECTED


def test_paragraphs_and_code_stay_in_their_item():
    text = "- Accept this:\n  ```yaml\n  a:\n    - b\n  ```\n\n  Keep -v.\n- [a link](x) works\n"
    assert goals(text) == [
        ("Accept this:\n```yaml\na:\n  - b\n```\n\nKeep -v.", ()),
        ("[a link](x) works", ()),
    ]


def test_nested_items_can_name_checks_and_earlier_goals():
    first, second = read_goals(
        "- [x] Done\n- Parse\n  - check: `pytest -q`\n  - Check: that it is quick\n"
        "- Print\n  - after: 1, #2\n  - After: parse\n"
    )
    assert (first.checks, first.subgoals) == (("pytest -q",), ("Check: that it is quick",))
    assert set(second.after) == {first.line}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("Only prose.\n", "empty"),
        ("- [x] Done\n", "ticked"),
        ("- A\n  - after: 2\n- B\n  - after: 1\n", "circle"),
        ("- A\n  - after: 1\n", "circle"),
        ("- A\n  - after: 7\n", "Line 2"),
        ("- A\n  - check: pytest -q\n", "Line 2: write a check"),
        ("- A\n  - check: `a` and `b`\n", "Line 2: write a check"),
        ("2. A\n3. B\n4. C\n   - after: 2\n", "Line 4.*ambiguous"),
        ("- Fix a\n- Fix b\n- C\n  - after: Fix\n", "Line 4"),
    ],
)
def test_a_bad_list_names_its_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        read_goals(text)


@pytest.mark.parametrize(
    "nested",
    [
        "- **Check:** `pytest -q`\n  - **Depends on**: parse",
        "- Checks: `pytest -q`.\n  - after: “Parse it”",
        "check: `pytest -q`\n  after: 1",
        "- check:\n    ```sh\n    pytest -q\n    ```\n  - after: 1",
    ],
)
def test_a_check_and_a_dependency_are_found_however_they_were_typed(nested):
    _, goal = read_goals(f"1. **Parse** it\n1. Print\n  {nested}\n")
    assert (goal.text, goal.subgoals, goal.checks, goal.after) == (
        "Print",
        (),
        ("pytest -q",),
        (1,),
    )
