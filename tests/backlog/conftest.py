import pytest

from goaltui.backlog.api import Backlog
from tests.backlog.user import User, obedient


@pytest.fixture
def user(space, serve):
    space.write("shared.txt", "one\n")
    space.commit_all()
    return User(space, serve(obedient))


@pytest.fixture
def backlog(user, monkeypatch):
    """The user's queue, in this process."""
    monkeypatch.setenv("HOME", str(user.space.home))
    opened = Backlog(user.space.path)
    yield opened
    opened.store.close()
