import pytest

from tests.hermes.studio import Studio


@pytest.fixture
def studio(tmp_path):
    workspace = tmp_path / "shop"
    workspace.mkdir()
    return Studio(workspace)
