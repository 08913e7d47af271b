from contextlib import asynccontextmanager

import pytest

from goaltui.config import Settings
from goaltui.ui.app import NEVER_DETACHING, GoalApp
from tests.ui.user import FakeCore, User, eventually


@pytest.fixture
def open_app(tmp_path):
    """`async with open_app() as user` opens the app on `tmp_path`."""

    @asynccontextmanager
    async def opened(
        size=(120, 40), banner="", core=None, detaching=NEVER_DETACHING, on_board=False, **settings
    ):
        core = core or FakeCore()
        app = GoalApp(
            core, tmp_path, Settings(**settings), banner, detaching=detaching, on_board=on_board
        )
        async with app.run_test(size=size) as pilot:
            await eventually(lambda: core.emit)
            yield User(pilot, core)

    return opened
