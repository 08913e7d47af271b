from contextlib import asynccontextmanager

import pytest

from goaltui.config import Settings
from goaltui.ui.app import GoalApp
from tests.ui.seat import FakeCore, Seat, eventually


@pytest.fixture
def sit(tmp_path):
    """`async with sit() as seat` opens the app on `tmp_path`."""

    @asynccontextmanager
    async def opened(size=(120, 40), banner="", core=None, **settings):
        core = core or FakeCore()
        app = GoalApp(core, tmp_path, Settings(**settings), banner)
        async with app.run_test(size=size) as pilot:
            await eventually(lambda: core.emit)
            yield Seat(pilot, core)

    return opened
