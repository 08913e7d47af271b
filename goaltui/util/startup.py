"""Makes the start quicker."""

import dataclasses
import functools
import sys
from collections.abc import Callable
from typing import Any


def defer_dataclass_methods() -> None:
    """Makes dataclasses compile each method but `__init__` when it is first called.

    Before Python 3.13, a frozen dataclass compiles six methods one by one, and most are never
    called. For the 300 classes that goaltui and its libraries define, that is a tenth of the time
    until the first request. Those Python versions no longer change, so the private name is safe.
    """
    if sys.version_info >= (3, 13):
        return
    compile_method = vars(dataclasses)["_create_fn"]

    def defer(name: str, *source: Any, **options: Any) -> Callable[..., Any]:
        method = functools.cache(lambda: compile_method(name, *source, **options))

        def call(*arguments: object) -> object:
            return method()(*arguments)

        call.__name__ = name
        return method() if name == "__init__" else call

    vars(dataclasses)["_create_fn"] = defer
