"""The two models of a review: the judge, and the examiner who tries to break the work."""

from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from goaltui.agent.api import Answerer
from goaltui.agent.channel import Channel
from goaltui.agent.inquiry import Inquiry, Unreadable
from goaltui.checkout.copies import Copies, CopyError
from goaltui.config import Settings
from goaltui.goal.state import EXAMINATIONS, Examination, Objection, Verdict
from goaltui.model.api import ModelError
from goaltui.protocol import Event, ToolStarted
from goaltui.review import evidence, examiner, verdict
from goaltui.review.old_code import write_switch
from goaltui.review.original_files import with_originals
from goaltui.review.work import Work
from goaltui.sandbox.permissions import Permissions
from goaltui.snapshots.store import Snapshots
from goaltui.tools.file_tools import reading_tools
from goaltui.tools.registry import ToolRegistry
from goaltui.tools.shell_tools import foreground_bash
from goaltui.tools.tool import Tool
from goaltui.util.codec import BYTES_PER_TOKEN, estimate_tokens
from goaltui.util.records import replace
from goaltui.util.secrets import redact
from goaltui.util.text import clip, one_line
from goaltui.util.threads import to_the_end

OUTPUT_CHARACTERS = 4_000
HALVINGS = 5


class Panel(Struct, frozen=True):
    _judge: Answerer
    _channel: Channel
    _settings: Settings
    _reading: list[Tool]  # the judge's tools
    _workspace: Path
    _may_run_commands: bool

    async def examine(self, work: Work, copies: Copies) -> Work:
        """Has the examiner try to break the work. Only objections that reproduce are kept."""
        examination = work.goal.examination or Examination()
        if not (name := self._settings.examiner):
            examination = Examination(notes=("The examiner is turned off.",))
        elif not work.trees or not self._may_run_commands:
            cause = "its commands would need permission" if work.trees else "there is no snapshot"
            examination = replace(examination, notes=(f"The examiner did not run: {cause}.",))
        else:
            examination = await self._next_round(examination, name, work, work.trees[1], copies)
        return work.with_observation(replace(work.seen, examination=examination))

    async def judge(self, work: Work, snapshots: Snapshots) -> Verdict:
        """If the evidence does not fit the judge's window, it is halved until it does."""
        tools, name = ToolRegistry(self._reading), self._settings.judge_model
        if work.trees:
            read = next(tool for tool in self._reading if tool.name == "read")
            original = partial(snapshots.read, work.trees[0])
            tools.add([with_originals(read, self._workspace, original)])
        overhead = estimate_tokens([verdict.system_prompt(), tools.definitions()])
        tokens, halvings = evidence.MOST_TOKENS, 0
        while True:
            tokens = min(tokens, await self._judge.window(name) // 2)
            text = evidence.render(work.evidence, tokens - overhead)
            prompt, retry_for = verdict.prompt(name, text), self._settings.retry_for
            inquiry = Inquiry(
                "judge", "judging", prompt, verdict.read, tools, verdict.TOOL_CALLS, retry_for
            )
            try:
                return await self._judge.answer(inquiry, self._channel)
            except ModelError as error:
                if error.fault != "overflow" or halvings == HALVINGS:
                    raise
            halvings += 1
            tokens = overhead + min(tokens - overhead, len(text) // BYTES_PER_TOKEN) // 2

    async def _next_round(
        self, last: Examination, name: str, work: Work, tree: str, copies: Copies
    ) -> Examination:
        if work.subject == last.subject and not (work.seen.progressed and last.objections):
            return last
        report = examiner.Report((), last.summary, (), last.ran)
        if last.rounds >= EXAMINATIONS:
            used_up = (
                f"The examiner did not see the last changes: it runs {EXAMINATIONS} times at most."
            )
            report = replace(report, notes=(used_up,))
        else:
            try:
                report = await self._ask_examiner(name, work, tree, copies)
            except (CopyError, ModelError, Unreadable) as error:
                cause = "its answer could not be read" if isinstance(error, Unreadable) else error
                failed = one_line(redact(f"The examiner could not finish: {cause}"), 400)
                report = examiner.Report((), "", (failed,))

        by_command = {each.command: each for each in (*report.objections, *last.objections)}
        for accepted in last.accepted:
            by_command.pop(accepted.command, None)
        reproduced, fixed, notes = [], list(last.fixed), list(report.notes)
        for objection in by_command.values():
            is_old = objection in last.objections
            exit_code, objection = await self._reproduce(objection, tree, copies)
            if exit_code or (is_old and exit_code is None):
                reproduced.append(objection)
            elif is_old:
                fixed.append(objection)
            else:
                why = "did not finish" if exit_code is None else "did not fail"
                notes.append(
                    f"An objection was dropped, since its command {why}: {objection.problem}"
                )
        return Examination(
            last.rounds + 1,
            work.subject,
            report.summary,
            (*reproduced,),
            (*fixed,),
            last.accepted,
            (*notes,),
            report.ran,
        )

    async def _ask_examiner(
        self, name: str, work: Work, tree: str, copies: Copies
    ) -> examiner.Report:
        self._channel.busy("making a copy for the examiner")
        async with copies.open(tree) as copy:
            switch = await to_the_end(write_switch, copy.shell, copies.snapshots, work)
            confined = Permissions(copy.root, "sandbox", view=copy.shell.view)
            bash = foreground_bash(copy.shell, confined, self._settings.command_timeout)
            tools = ToolRegistry([bash, *reading_tools(copy.root, confined)])
            tokens = min(evidence.MOST_TOKENS, await self._judge.window(name) // 3)
            text = evidence.render(work.evidence, tokens, for_examiner=True)
            prompt = examiner.prompt(name, self._settings.effort, text, switch)
            inquiry = Inquiry(
                "examiner",
                "examining",
                prompt,
                examiner.read,
                tools,
                examiner.TOOL_CALLS,
                self._settings.retry_for,
                copy.shell,
            )
            watched = _Watched(self._channel)
            report = await self._judge.answer(inquiry, watched)
        if watched.ran_command:
            return report
        return replace(report, ran=False, notes=(*report.notes, "The examiner ran nothing."))

    async def _reproduce(
        self, objection: Objection, tree: str, copies: Copies
    ) -> tuple[int | None, Objection]:
        self._channel.busy(f"running an objection: {one_line(objection.command, 80)}")
        result = await copies.run(tree, objection.command)
        return result.exit_code, replace(objection, output=clip(result.output, OUTPUT_CHARACTERS))


class _Watched:
    """Passes everything on to the channel, and notes whether a command was run."""

    def __init__(self, channel: Channel) -> None:
        self.ran_command = False
        self._channel = channel

    def show(self, event: Event) -> None:
        self.ran_command |= isinstance(event, ToolStarted) and event.kind == "command"
        self._channel.show(event)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._channel, name)
