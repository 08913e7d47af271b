import pytest

from tests.hermes.samples import Recording


@pytest.fixture
def recording(tmp_path):
    workspace = tmp_path / "shop"
    workspace.mkdir()
    return Recording(workspace)
