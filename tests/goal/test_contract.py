import pytest
from hypothesis import given
from hypothesis import strategies as st

from goaltui.goal.contract import Contract, from_text, to_text
from goaltui.util.errors import UserError

PIECES = st.sampled_from(["Checks:", "Plan", "- ", "rm -rf x", "\n", "  ", "#", "a"])
ITEM = st.lists(PIECES, max_size=8).map(lambda pieces: "".join(pieces).strip()).filter(bool)
ITEMS = st.lists(ITEM, max_size=3).map(tuple)


@given(st.builds(Contract, ITEM, ITEMS, ITEMS, ITEMS))
def test_any_contract_survives_the_editor(contract):
    assert from_text(to_text(contract)) == contract


def test_a_loosely_edited_contract_is_read():
    edited = "goal:\nShip it\n\n## Checks\n* pytest\nruff check\n-\n"
    assert from_text(edited) == Contract("Ship it", checks=("pytest", "ruff check"))


def test_text_before_any_heading_is_refused():
    with pytest.raises(UserError, match="Line 2"):
        from_text("\nShip it")
