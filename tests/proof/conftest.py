import pytest

from tests.proof.projects import Project


@pytest.fixture
def project(tmp_path):
    """`project(files)` writes the files, and takes them as the goal's start."""
    (folder := tmp_path / "my project").mkdir()
    return lambda files: Project(folder, files)
