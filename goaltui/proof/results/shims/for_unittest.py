"""Listens to unittest's text runner, which Django's is built on."""

from __future__ import annotations

import os
import sys
import traceback
from functools import partial
from typing import Any, Iterator
from unittest.loader import TestLoader
from unittest.runner import TextTestRunner

from .record import Record, Selection, hide, wanted

STATUSES = {
    "addSuccess": "passed",
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def join(_: Any) -> None:
    runner_class: Any = TextTestRunner
    loader_class: Any = TestLoader
    run, matches = runner_class.run, loader_class._match_path
    selection = None if (only := wanted()) is None else Selection(only)

    def recorded_run(runner: Any, test: Any) -> Any:
        if Record.is_open:
            return run(runner, test)
        if selection:
            _narrow(test, selection)
        runner.failfast = False
        if hasattr(test, "failfast"):  # Django's parallel suite
            test.failfast = False
        listener, hidden, result = Listener(test), hide(), None
        make_result = runner._makeResult
        runner._makeResult = lambda: listener.listen_to(make_result())
        try:
            result = run(runner, test)
            return result
        finally:
            del runner._makeResult
            listener.close(finished=result is not None and not result.shouldStop)
            os.environ.update(hidden)

    def matches_wanted(loader: Any, name: str, path: str, pattern: str) -> bool:
        is_wanted = Record.is_open or not selection or selection.has_file(path)
        return is_wanted and bool(matches(loader, name, path, pattern))

    runner_class.run, loader_class._match_path = recorded_run, matches_wanted


class Listener:
    def __init__(self, suite: Any) -> None:
        self._record = Record()
        # The tests of each class and module, for when its set-up fails and they never start.
        self._groups: dict[str, list[tuple[str, str]]] = {}
        self._running: dict[tuple[str, str], tuple[str, str]] = {}
        for test in _tests(suite):
            module = type(test).__module__
            for group in (module, f"{module}.{type(test).__qualname__}"):
                self._groups.setdefault(group, []).append(_identify(test))

    def listen_to(self, result: Any) -> Any:
        listeners: dict[str, Any] = {
            method: partial(self._ended, status) for method, status in STATUSES.items()
        }
        listeners.update(addSubTest=self._subtest_ended, stopTest=self._flush)
        for method, listener in listeners.items():
            if hasattr(result, method):
                setattr(result, method, partial(_call_both, listener, getattr(result, method)))
        return result

    def close(self, finished: bool) -> None:
        self._flush()
        self._record.close(finished)

    def _ended(self, status: str, test: Any, detail: Any = None) -> None:
        output = _described(detail)
        if type(test).__name__ == "_ErrorHolder":
            step, _, group = test.id().rstrip(")").partition(" (")
            members = self._groups.get(group, [("", "")])
            for file, name in members if step.startswith("setUp") else [(members[0][0], "")]:
                self._record.add(file, name, status, output)
        elif hasattr(test, "_subDescription"):
            file, name = _identify(test.test_case)
            self._record.add(file, f"{name} {test._subDescription()}", status, output)
            self._ended(status, test.test_case, detail)
        else:
            key = _identify(test)
            earlier = self._running.get(key, ("skipped", ""))[0]
            if earlier == "skipped" or (earlier == "passed" and status == "failed"):
                self._running[key] = (status, output)

    def _subtest_ended(self, _: Any, subtest: Any, error: Any) -> None:
        self._ended("failed" if error else "passed", subtest, error)

    def _flush(self, _: Any = None) -> None:
        for key, result in self._running.items():
            self._record.add(*key, *result)
        self._running.clear()


def _call_both(listener: Any, method: Any, *arguments: Any, **options: Any) -> Any:
    listener(*arguments, *options.values())
    return method(*arguments, **options)


def _described(detail: Any) -> str:
    return "".join(traceback.format_exception(*detail)) if isinstance(detail, tuple) else ""


def _tests(suite: Any) -> Iterator[Any]:
    if hasattr(suite, "id") or not hasattr(suite, "__iter__"):
        yield suite
    else:
        for child in suite:
            yield from _tests(child)


def _narrow(suite: Any, selection: Selection) -> None:
    if isinstance(getattr(suite, "_tests", None), list):
        for child in suite._tests:
            _narrow(child, selection)
        suite._tests = [
            test
            for test in suite._tests
            if not hasattr(test, "id") or _is_wanted(selection, *_identify(test))
        ]


def _is_wanted(selection: Selection, file: str, name: str) -> bool:
    return selection.has_test(file, name) if name else selection.has_file(file)


def _identify(test: Any) -> tuple[str, str]:
    module = type(test).__module__
    if module == "unittest.loader":  # it stands for a module that did not load, or was skipped
        stem = test._testMethodName.replace(".", os.sep)
        places = (os.path.join(top, stem + end) for top in sys.path for end in (".py", ""))
        return os.path.abspath(next(filter(os.path.exists, places), stem + ".py")), ""
    name = test.id() if hasattr(test, "id") else str(test)
    if hasattr(test, "_dt_test"):
        return os.path.abspath(test._dt_test.filename or ""), name
    file = getattr(sys.modules.get(module), "__file__", None)
    name = name[len(module) + 1 :] if name.startswith(module + ".") else name
    return os.path.abspath(file) if file else "", name
