"""The programs that are measured, and the scratch folder and server that each run gets."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from tests.support.harness import Workspace
from tests.support.strict_api import Reply, Request, StrictApi

MODEL = "claude-opus-5-6"


class CountingApi(StrictApi):
    connections = 0

    def process_request(self, *connection: Any) -> None:
        self.connections += 1
        super().process_request(*connection)


@dataclass(frozen=True)
class Goaltui:
    task_prefix = "/goal "
    one_shot = ("run",)

    def set_up(self, space: Workspace, url: str) -> None:
        del space.env["GOALTUI_PERMISSIONS"]  # the default, which is the sandbox
        space.env |= {"ANTHROPIC_BASE_URL": url, "GOALTUI_MAX_STEPS": "1000"}


@dataclass(frozen=True)
class Pi:
    path: str
    task_prefix = ""
    one_shot = ("--print",)

    def set_up(self, space: Workspace, url: str) -> None:
        provider = {
            "api": "anthropic-messages",
            "baseUrl": url,
            "apiKey": space.env.pop("ANTHROPIC_API_KEY"),
            "models": [{"id": MODEL, "contextWindow": 1_000_000}],
        }
        settings = space.home / ".pi/agent/models.json"
        settings.parent.mkdir(parents=True)
        settings.write_text(json.dumps({"providers": {"bench": provider}}))
        space.env["PI_OFFLINE"] = "1"
        space.program = [self.path, "--provider", "bench", "--model", MODEL]


Program = Goaltui | Pi


@contextmanager
def staged(
    program: Program, respond: Callable[[Request], Reply]
) -> Iterator[tuple[Workspace, CountingApi]]:
    """A small repository with a new HOME, and a server that must refuse no request."""
    with CountingApi(respond) as api, closing(Workspace()) as space:
        space.write("README.md", "# A project\n")
        space.commit_all()
        program.set_up(space, api.url)
        yield space, api
    assert not api.violations, api.violations
