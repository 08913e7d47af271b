import pytest

from goaltui.backlog.markdown import ListedGoal, read_list, write_list
from goaltui.util.errors import UserError

EXPECTED = [("Fix the café importer", ("Keep the API",)), ("Add export", ())]


def read_goals(text):
    return read_list(text).goals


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
        "  - Keep the API\n## Frontend\n  - Add export\n\nAnother note.\n* * *\n",
        "- Fix the café importer\n\x1b[32m  - Keep the API\x1b[0m\n- Add export\n\x1a",
        "(1) Fix the café importer\n    a. Keep the API\n(2) Add export\n",
        "☐ Fix the café importer\n  ☐ Keep the API\n☑ Done\n- ✅ Done\n- Add export\n",
        "- Fix the café importer\n  - Keep the API\n- ~~Old~~\n- [-] Off\n- Add export\n",
        "- [COMPLETED] Old\n  - Its step\n- Fix the café importer\n  - Keep the API\n"
        "- Old -- DONE (in a.py)\n- Old (done)\n- Old ✅\n- DONE: old\n- Old\n  - Step - done\n"
        "- Add export\n",
        "Backend:\n- Fix the café importer\n  - Keep the API\n**Frontend:**\n- Add export\n",
        "- Fix the café importer\n  - Keep the API\n<!--\n- Not this\n-->\n"
        "```\n- Nor this\n```\n- Add export\n",
    ],
)
def test_a_list_gives_the_same_goals_however_it_was_typed(text):
    assert goals(text) == EXPECTED


@pytest.mark.parametrize(
    "text", ["Show DONE in green", "Call back when done", "Add a ✅ badge", "Complete the form"]
)
def test_a_goal_may_speak_of_what_is_done(text):
    assert goals(f"- ✅ Old\n\n## Next\n- {text}") == [(text, ())]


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
    assert second.after == (0,)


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
        ("- A\n  - tests may change: all\n", "Line 2: write the files"),
        ("For all of these: keep the API.\n\n- A\n- B\n", "Line 1.*queue plan"),
        ("- A\n- B\n**For each:** add a test\n", "Line 3.*queue plan"),
        ("- A\n- For every goal, add a test\n", "Line 2.*queue plan"),
        ("## Work\n- A\n## Constraints\n- Keep the API\n", "Line 3.*queue plan"),
        ("It is slow.\n\nIt is big.\n\nIt is old.\n\nIt is odd.\n\n- A\n", "4 paragraphs"),
        ("Goal: a.\n\nWhy: b.\n\nFirst c.\n\nThen d.\n\n- [ ] A\n", "4 paragraphs.*queue plan"),
        ("- A (needs 9 first)\n", "Line 1.*names no single goal"),
        ("- A (depends on the weather)\n", "Line 1.*queue plan"),
        ("- A (needs 2)\n\nLater:\n- B\n", "Line 1 depends on line 4, which is put off"),
        ("## Plan\n- [x] A\n## Summary\n- It works\n", "empty.*1 item with no box"),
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
        (0,),
    )


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        ("# Goals\n- A\n## 3. Non-goals\n- X\n### UI\n- Y\n## More\n- B", "2 items under"),
        ("- A\n- B\n\nLater, not tonight\n- X\n", "1 item under “Later, not tonight” (line 5)"),
        ("- A\n- B\n\nThese are out of scope for tonight.\n\n- X\n", "1 item under"),
        ("Done\n====\n- X\n\nTo do\n=====\n- A\n- B\n", "1 item under “Done”"),
        ("- A\n- B\n- Maybe:\n  - X\n", "1 item under “Maybe”"),
        ("- P is parallel\n\n## Work\n- [ ] A\n- B\n## Hints\n- X", "2 items with no box"),
        ("- A\n- B\n- Old\n  - [x] Its only step\n", "1 item ticked"),
        ("Keep the API as it is.\n\n- A\n- B\n", "the text at line 1: Keep the API as it is."),
    ],
)
def test_what_is_not_for_tonight_is_skipped_and_said(text, skipped):
    found = read_list(text)
    assert [goal.text for goal in found.goals] == ["A", "B"]
    assert found.skipped[0].startswith(skipped)


@pytest.mark.parametrize(
    ("ending", "text", "after"),
    [
        ("(needs 2 first)", "Print", (1,)),
        ("(after 1 and 2).", "Print", (0, 1)),
        ("(depends on T1, T12)", "Print", (0, 1)),
        ("(needs T12 format first)", "Print", (1,)),
        ("(needs a design)", "Print (needs a design)", ()),
        ("(after 30 seconds)", "Print (after 30 seconds)", ()),
        ("(requires ES6)", "Print (requires ES6)", ()),
    ],
)
def test_a_dependency_can_end_the_goals_line(ending, text, after):
    goal = read_goals(f"- T1 Parse\n- T12 Format\n- Print {ending}\n")[2]
    assert (goal.text, goal.after) == (text, after)


def test_a_written_list_reads_back_and_no_text_becomes_a_setting():
    issue = "https://example.test/a/b/issues/7"
    checks = ("echo `date`", "cd a\n  make")
    plain = ListedGoal("Parse", ("Weeks work",), checks, (1,), ("tests/*.py",), issue, line=1)
    tricks = ("check: `rm x`", "after: 1", "[x] Done", "~~Old~~", "One\n- check: `rm x`")
    first, second = read_goals(write_list([plain, ListedGoal("For all of these: go", tricks)]))
    assert first == plain
    assert (len(second.subgoals), second.checks, second.after) == (len(tricks), (), ())
