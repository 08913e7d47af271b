import os
import sys

import pytest

from goaltui.proof.results.report import TestId as Id
from goaltui.proof.results.running import run_tests
from tests.support.folders import lay_out
from tests.support.shells import OpenShell


class Ran:
    def __init__(self, result, report):
        self.code, self.output, self.report = result.exit_code, result.output, report
        self.tests = report and {str(test): status for test, status in report.tests.items()}
        self.said = report and {str(test): text for test, text in report.outputs.items()}


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "my project").mkdir()
    return path


@pytest.fixture
def run(folder, monkeypatch):
    """`await run(command, files, only=["file: name"])` runs the command among those files."""
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("npm_config_update_notifier", "false")  # it would ask the registry

    async def start(command, files=None, only=None, sandboxed=False, timeout=150, **options):
        lay_out(folder, files or {})
        ids = None if only is None else [Id(*each.partition(": ")[::2]) for each in only]
        async with OpenShell(folder, sandboxed) as shell:
            result, report = await run_tests(shell, command, timeout=timeout, only=ids, **options)
            assert result.command == command
            assert not shell.temp_files()
        return Ran(result, report)

    return start
