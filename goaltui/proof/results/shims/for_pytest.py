"""A pytest plugin. It is not named in PYTEST_PLUGINS, which fails if PYTHONPATH is replaced."""

from __future__ import annotations

import os
from typing import Any, Iterator

from pluggy import HookimplMarker

from .record import Record, Selection, hide, wanted

hook = HookimplMarker("pytest")
NO_TESTS = 5
FINISHED = (0, 1, NO_TESTS)  # the other exit codes are for a run that was cut short


def join(module: Any) -> None:
    get_config = module.get_config

    def with_plugin(*arguments: Any, **options: Any) -> Any:
        config = get_config(*arguments, **options)
        if not Record.is_open:
            config.pluginmanager.register(Plugin(config), "goaltui")
            if (only := wanted()) is not None:
                is_old = int(__import__("_pytest").__version__.split(".")[0]) < 7
                narrower = OldNarrower if is_old else Narrower
                config.pluginmanager.register(narrower(Selection(only)), "goaltui-only")
        return config

    module.get_config = with_plugin


class Plugin:
    def __init__(self, config: Any) -> None:
        self._config = config
        self._record: Record | None = None
        self._hidden: dict[str, str] = {}
        self._running: dict[str, tuple[str, str]] = {}
        self._finished = False
        self._interrupted = False

    @hook(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Iterator[None]:
        outcome: Any = yield
        error = outcome.excinfo and outcome.excinfo[1]
        if type(error).__name__ == "ConftestImportFailure":
            record = Record()
            record.add(str(error.path), "", "failed", str(error))
            record.close()

    @hook(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        config.option.stepwise = config.option.stepwise_skip = False

    @hook(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if hasattr(self._config, "workerinput"):  # xdist hands a worker's results to the first
            Record.is_open = True
        else:
            self._record = Record()

    @hook(hookwrapper=True)
    def pytest_collection(self) -> Iterator[None]:
        self._hidden = hide()  # only now, since xdist's workers need the plugin too
        yield

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._add(report.nodeid, report.outcome, report.longreprtext)

    def pytest_runtest_logreport(self, report: Any) -> None:
        status = "skipped" if hasattr(report, "wasxfail") and not report.failed else report.outcome
        output = report.longreprtext if report.failed else ""
        if hasattr(report, "context") and hasattr(report.context, "kwargs"):
            self._add(f"{report.nodeid} {_subtest(report.context)}", status, output)
            if not report.failed:
                return
        earlier = self._running.get(report.nodeid, ("", ""))
        if status == "rerun":
            self._running.pop(report.nodeid, None)
        elif earlier[0] != "failed" and (status != "passed" or report.when == "call"):
            self._running[report.nodeid] = (status, output)
        if report.when == "teardown" and report.nodeid in self._running:
            self._add(report.nodeid, *self._running.pop(report.nodeid))

    def pytest_keyboard_interrupt(self) -> None:
        self._interrupted = True  # also by `pytest.exit`, which can choose any exit code

    @hook(tryfirst=True)
    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self._finished = exitstatus in FINISHED and not self._interrupted

    def pytest_unconfigure(self) -> None:
        for node, result in self._running.items():  # those whose worker crashed
            self._add(node, *result)
        if self._record:
            self._record.close(self._finished)
        os.environ.update(self._hidden)

    def _add(self, node: str, status: str, output: str) -> None:
        file, _, name = node.partition("::")
        root = getattr(self._config, "rootpath", None) or self._config.rootdir
        if self._record:
            self._record.add(os.path.join(root, file), name, status, output)


class _Narrowing:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection

    @hook(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [
            item
            for item in items
            if self._selection.has_test(
                str(getattr(item, "path", None) or item.fspath), item.nodeid.partition("::")[2]
            )
        ]

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == NO_TESTS:
            session.exitstatus = 0

    def _ignores(self, path: str) -> bool | None:
        is_plain = os.path.isfile(path) and os.path.basename(path) != "__init__.py"
        return (is_plain and not self._selection.has_file(path)) or None


class Narrower(_Narrowing):
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        return self._ignores(str(collection_path))


class OldNarrower(_Narrowing):
    def pytest_ignore_collect(self, path: Any) -> bool | None:
        return self._ignores(str(path))


def _subtest(context: Any) -> str:
    # xdist quotes each value once more.
    values = ", ".join(name + "=" + str(each).strip("'\"") for name, each in context.kwargs.items())
    parts = [f"[{context.msg}]" if context.msg else "", f"({values})" if values else ""]
    return " ".join(filter(None, parts)) or "(subtest)"
