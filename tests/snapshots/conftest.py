import pytest

from goaltui.snapshots.store import Snapshots


@pytest.fixture
def work(tmp_path):
    (tmp_path / "my work").mkdir()
    return tmp_path / "my work"


@pytest.fixture
def snapshots(work):
    return Snapshots(work)
