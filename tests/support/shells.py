"""Fixtures and doubles for the tests of the shell, the sandbox and permissions."""

import asyncio
import sys

import pytest

from goaltui.sandbox.choice import Abilities, abilities
from goaltui.sandbox.policy import Sandbox
from goaltui.sandbox.shell import Shell
from tests.support.harness import until

NO_SANDBOX = abilities().problem
SECOND_BACK_END = Abilities("Seatbelt" if sys.platform == "darwin" else "Landlock", "Refused.")
needs_bubblewrap = pytest.mark.skipif(not abilities().mounts, reason="needs bubblewrap")
needs_sandbox = pytest.mark.skipif(bool(NO_SANDBOX), reason=str(NO_SANDBOX))
in_both_modes = pytest.mark.parametrize(
    "sandboxed",
    [pytest.param(False, id="full"), pytest.param(True, id="sandbox", marks=needs_sandbox)],
)


class FakeCaller:
    def __init__(self, *answers):
        self.answers = list(answers)
        self.requests = []
        self.streamed = ""

    def stream(self, text):
        self.streamed += text

    async def consent(self, request):
        self.requests.append(request)
        return self.answers.pop(0) if self.answers else "deny"


class OpenShell(Shell):
    """A shell for `async with`, whose commands have a generous timeout."""

    def __init__(self, workspace, sandboxed=True, original=None, **options):
        super().__init__(workspace, Sandbox(workspace, **options) if sandboxed else None, original)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.close()

    async def run(self, command, timeout=120, **options):
        return await super().run(command, timeout=timeout, **options)

    async def output(self, command):
        result = await self.run(command)
        assert result.exit_code == 0, result.output
        return result.output


async def eventually(condition, what):
    return await asyncio.to_thread(until, condition, what)
