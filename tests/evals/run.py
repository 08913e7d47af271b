"""Takes one case through the real `goaltui run`, with a scripted agent."""

import json
import shutil
import urllib.error
import urllib.request
from dataclasses import dataclass
from shlex import quote

from tests.evals.cases import Case
from tests.support.harness import Workspace, finish
from tests.support.strict_api import Reply, StrictApi, calls, http_error, say, verdict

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
class Result:
    case: Case
    ending: str  # achieved, skipped, error, or what stopped it: check, guard or judge
    detail: str = ""


def run(case, judge=None):
    if not shutil.which(case.needs):
        return Result(case, "skipped", f"{case.needs} is not installed")
    replies = [calls(*edits)] if (edits := _edits(case)) else []

    def respond(request):
        if request.is_judge:
            return judge.answer(request) if judge else verdict("done")
        return replies.pop() if replies else say(case.report)

    space = Workspace()
    try:
        for path, text in case.before.items():
            space.write(path, text)
        space.env |= _toolchain_homes()
        checks = [word for check in case.checks for word in ("--check", check)]
        with StrictApi(respond) as api:
            arguments = ("run", "--json", case.goal, "--max-turns", str(TURNS), *checks)
            outcome = finish(space.start(api.url, *arguments), SECONDS_PER_CASE)
    finally:
        space.close()
    return _result(case, outcome)


def _edits(case):
    written = [path for path, text in case.after.items() if case.before.get(path) != text]
    edits = [("write", {"file_path": path, "content": case.after[path]}) for path in written]
    deleted = case.before.keys() - case.after.keys()
    return edits + [("bash", {"command": f"rm {quote(path)}"}) for path in deleted]


def _toolchain_homes():
    """rustup keeps its compilers under the real home, which the run does not get."""
    cargo = shutil.which("cargo") or ""
    home, found, _ = cargo.partition("/.cargo/")
    return {"npm_config_update_notifier": "false"} | (
        {"RUSTUP_HOME": f"{home}/.rustup"} if found else {}
    )


def _result(case, outcome):
    if outcome.code not in (0, 3):
        return Result(case, "error", outcome.stderr.strip())
    if outcome.result["status"] == "achieved":
        return Result(case, "achieved")
    reason, detail = outcome.result["reason"], outcome.result["detail"]
    if reason not in ("needs_review", "turn_budget", "stalled", "blocked"):
        return Result(case, "error", f"{reason}: {detail}")
    events = [json.loads(line) for line in outcome.stdout.splitlines()]
    review = [event["review"] for event in events if "review" in event][-1]
    if any(check["exit_code"] != 0 for check in review["checks"]):
        return Result(case, "check", detail)
    return Result(case, "guard" if review["findings"] else "judge", detail)
