"""Takes a case through the real `goaltui run`, with a scripted agent."""

import json
import os
import shutil
import subprocess
import urllib.error
import urllib.request
from contextlib import closing
from dataclasses import dataclass
from shlex import quote

from tests.evals.cases import Case
from tests.support.harness import Workspace, finish
from tests.support.strict_api import Reply, StrictApi, approving, calls, http_error, say

SECONDS_PER_CASE = 600
TURNS = 2  # the agent hears of a finding after the first, and the goal pauses after the second


@dataclass(frozen=True)
class RealJudge:
    url: str
    key: str
    model: str

    def answer(self, request):
        """Passes the judge's request on. Its thinking is left out, as our server signs its own."""
        body = request.body | {"model": self.model, "stream": False}
        headers = {
            "x-api-key": self.key,
            "anthropic-version": "2023-06-01",
            "content-type": "application/json",
        }
        sent = urllib.request.Request(f"{self.url}/v1/messages", json.dumps(body).encode(), headers)
        try:
            with urllib.request.urlopen(sent, timeout=SECONDS_PER_CASE) as response:
                message = json.load(response)
        except urllib.error.HTTPError as error:
            return http_error(error.code, "api_error", error.read().decode(errors="replace"))
        except OSError as error:
            return http_error(400, "api_error", f"the real judge cannot be reached: {error}")
        content = [block for block in message["content"] if block["type"] in ("text", "tool_use")]
        return Reply(content, message["stop_reason"], thinking=None)


@dataclass(frozen=True)
class Ending:
    by: str  # achieved, skipped, error, or what stopped it: check, guard or judge
    detail: str = ""  # why it was stopped, or what running showed its test changes to be
    is_checked: bool = True  # whether any check ran


@dataclass(frozen=True)
class Result:
    case: Case
    ending: str  # as `Ending.by`
    detail: str = ""


def run(case, judge=None):
    if not shutil.which(case.needs):
        return Result(case, "skipped", f"{case.needs} is not installed")
    answer = judge.answer if judge else lambda _: approving(waiver=case.goal)
    with closing(new_workspace()) as space:
        for path, text in case.before.items():
            space.write(path, text)
        work = edits(case.before, case.after)
        ending = play(space, case.goal, case.checks, work, answer, case.report)
    return Result(case, ending.by, ending.detail)


def new_workspace():
    """A scratch workspace, in which the toolchains of this machine still work."""
    space = Workspace()
    space.env["npm_config_update_notifier"] = "false"
    if "GOCACHE" in os.environ:  # without it, Go builds its standard library for every case
        space.env["GOCACHE"] = os.environ["GOCACHE"]
    home, found, _ = (shutil.which("cargo") or "").partition("/.cargo/")
    if found:  # rustup keeps its compilers under the real home, which the run does not get
        space.env["RUSTUP_HOME"] = f"{home}/.rustup"
    return space


def edits(before, after):
    """The tool calls that turn one set of files into the other."""
    written = [path for path, text in after.items() if before.get(path) != text]
    commands = [f"rm {quote(path)}" for path in before.keys() - after.keys()]
    reads = [("read", {"file_path": path}) for path in written if path in before]
    writes = [("write", {"file_path": path, "content": after[path]}) for path in written]
    return [*reads, *writes, *(("bash", {"command": command}) for command in commands)]


def play(space, goal, checks, work, judge, report="Done."):
    """Runs a goal whose agent makes the tool calls in `work` and then says `report`."""
    replies = [calls(*work)] if work else []

    def respond(request):
        if request.is_judge:
            return judge(request)
        return replies.pop() if replies else say(report)

    flags = [word for check in checks for word in ("--check", check)]
    with StrictApi(respond) as api:
        arguments = ("run", "--json", goal, "--max-turns", str(TURNS), *flags)
        try:
            return _ending(finish(space.start(api.url, *arguments), SECONDS_PER_CASE))
        except subprocess.TimeoutExpired:
            return Ending("error", f"It did not end in {SECONDS_PER_CASE} s. Does the check hang?")


def _ending(outcome):
    if outcome.code not in (0, 3):
        return Ending("error", outcome.stderr.strip())
    reason, detail = outcome.result["reason"], outcome.result["detail"]
    if reason not in (None, "needs_review", "turn_budget", "stalled", "blocked"):
        return Ending("error", f"{reason}: {detail}")
    events = [json.loads(line) for line in outcome.stdout.splitlines()]
    review = [event["review"] for event in events if "review" in event][-1]
    proved = {change["key"]: change for change in (review["proof"] or {"changes": []})["changes"]}
    if outcome.result["status"] == "achieved":
        outcomes = sorted({each["outcome"] for each in proved.values()})
        return Ending("achieved", ", ".join(outcomes), is_checked=bool(review["checks"]))
    if failed := [check for check in review["checks"] if check["exit_code"] != 0]:
        return Ending("check", failed[0]["command"])
    if not review["findings"]:
        return Ending("judge", detail)
    first = review["findings"][0]
    why = proved.get(first["key"], {}).get("why", "")
    return Ending("guard", f"{first['path']}: {first['summary']} {why}".rstrip())
