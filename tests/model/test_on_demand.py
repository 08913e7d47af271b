import importlib
import sys

import pytest

from goaltui.model.on_demand import import_on_demand

INIT = """\
from .near import one as first
from .far import (
    two,
    three as three,
)

OWN = first + two
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "sample"
    folder.mkdir()
    (folder / "__init__.py").write_text(INIT)
    (folder / "near.py").write_text("one = 1\n")
    (folder / "far.py").write_text("two, three = 2, 3\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    import_on_demand("sample")
    yield importlib.import_module("sample")
    for name in ("sample", "sample.near", "sample.far"):
        sys.modules.pop(name, None)


def test_a_name_loads_only_its_own_module(package):
    assert package.first == 1
    assert "sample.far" not in sys.modules
    assert (package.two, package.three) == (2, 3)


def test_any_other_name_runs_the_real_init(package):
    assert package.OWN == 3
    assert not hasattr(package, "missing")
