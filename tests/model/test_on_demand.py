import importlib
import subprocess
import sys

import pytest

from goaltui.model.on_demand import import_on_call, import_on_demand
from tests.support.strict_api import http_error, say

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
    (folder / "near.py").write_text("one = 1\ndef double(n): return 2 * n\n")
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


def test_a_submodule_is_imported_alone(package):
    from sample import near

    assert near.one == 1 and "sample.far" not in sys.modules


def test_any_other_name_runs_the_real_init(package):
    assert package.OWN == 3
    assert not hasattr(package, "missing")


def test_a_function_loads_its_module_only_when_called(package):
    import_on_call("sample.near", "double")
    from sample.near import double

    assert "one" not in vars(sys.modules["sample.near"])
    assert (double(4), sys.modules["sample.near"].one) == (8, 1)


LOAD = """
import asyncio, sys
from goaltui.model.lazy import LazyModel
from tests.model.wire import PROMPT, FakeListener, failure

async def main():
    model = LazyModel(sys.argv[1], 30)
    await model.complete(PROMPT, FakeListener())
    print(sum(name.startswith("anthropic.types.") for name in sys.modules))
    print((await failure(model)).fault)
asyncio.run(main())
"""


def test_a_request_loads_none_of_the_sdks_types_and_errors_still_work(serve):
    api = serve([say("Hi"), http_error(429, "rate_limit_error", "Slow")])
    printed = subprocess.check_output([sys.executable, "-c", LOAD, api.url], text=True)
    assert printed.split() == ["0", "transient"]
