"""Assesses a piece of work: the judge's verdict, the proof by running, and the examination.

A goal's review and `goaltui verify --goal` both use it.
"""

import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path

from goaltui.agent.channel import Channel
from goaltui.agent.query import Unreadable
from goaltui.config import Settings
from goaltui.goal.decision import decide, is_ready_for_proof
from goaltui.goal.state import EXAMINATIONS, Examination, Objection, Verdict
from goaltui.judge import examiner
from goaltui.judge.original_files import with_originals
from goaltui.judge.work import Work
from goaltui.model.api import Model, ModelError
from goaltui.proof.copies import Copies, CopyError
from goaltui.proof.prover import Prover
from goaltui.tools.file_tools import reading_tools
from goaltui.tools.registry import ToolRegistry
from goaltui.tools.shell_tools import shell_tools
from goaltui.util.codec import to_json
from goaltui.util.secrets import redact
from goaltui.util.text import clip, one_line
from goaltui.workers.judge import Examine, Judge
from goaltui.workers.worker import Worker
from goaltui.workspace.permissions import Permissions
from goaltui.workspace.snapshots.store import Snapshots
from goaltui.workspace.tool import Tool

OUTPUT_CHARACTERS = 4_000


class Assessor:
    def __init__(
        self,
        judge: Worker[Model],
        channel: Channel,
        settings: Settings,
        reading: list[Tool],
        snapshots: Snapshots,
        workspace: Path,
    ) -> None:
        self._workspace = workspace
        self._judge = judge
        self._channel = channel
        self._settings = settings
        self._reading = reading
        self._snapshots = snapshots

    async def judge_and_prove(self, work: Work, prover: Prover) -> tuple[Verdict, Work]:
        """Asks the judge. After `done`, runs the proof, and asks again if that shows more."""
        verdict = await self._ask_judge(work)
        if work.trees and is_ready_for_proof(work.goal, verdict, work.seen):
            proof = await prover.prove(
                *work.trees, work.goal.checks, work.report, self._channel.busy
            )
            work = work.with_proof(proof)
            if _judge_should_see_proof(verdict, work):
                verdict = await self._ask_judge(work)
        return verdict, work

    async def examine(self, work: Work, copies: Copies, may_run_commands: bool) -> Work:
        """Has the examiner try to break the work. Only objections that reproduce are kept."""
        examination = work.goal.examination or Examination()
        if not (name := self._settings.examiner):
            examination = Examination(notes=("The examiner is turned off.",))
        elif not work.trees or not may_run_commands:
            cause = "its commands would need permission" if work.trees else "there is no snapshot"
            examination = replace(examination, notes=(f"The examiner did not run: {cause}.",))
        else:
            examination = await self._next_round(examination, name, work, work.trees[1], copies)
        return work.with_observation(replace(work.seen, examination=examination))

    async def _ask_judge(self, work: Work) -> Verdict:
        tools = ToolRegistry(self._reading)
        if work.trees:
            read = next(tool for tool in self._reading if tool.name == "read")
            original = partial(self._snapshots.read, work.trees[0])
            tools.add([with_originals(read, self._workspace, original)])
        return await self._judge.ask(Judge(self._channel, self._settings, tools, work.evidence))

    async def _next_round(
        self, last: Examination, name: str, work: Work, tree: str, copies: Copies
    ) -> Examination:
        subject = hashlib.sha256(to_json([tree, work.goal.criteria])).hexdigest()
        changed_unseen_files = work.seen.progressed and bool(last.objections)
        if subject == last.subject and not changed_unseen_files:
            return replace(last, rounds=last.rounds + bool(last.objections))
        report = examiner.Report((), last.summary, ())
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
            subject,
            report.summary,
            (*reproduced,),
            (*fixed,),
            last.accepted,
            (*notes,),
        )

    async def _ask_examiner(
        self, name: str, work: Work, tree: str, copies: Copies
    ) -> examiner.Report:
        self._channel.busy("making a copy for the examiner")
        async with copies.open(tree) as copy:
            confined = Permissions(copy.root, "sandbox", view=copy.shell.view)
            bash, _ = shell_tools(copy.shell, confined, self._settings.command_timeout)
            tools = ToolRegistry([bash, *reading_tools(copy.root, confined)])
            request = Examine(self._channel, self._settings, name, tools, work.evidence)
            return await self._judge.ask(request)

    async def _reproduce(
        self, objection: Objection, tree: str, copies: Copies
    ) -> tuple[int | None, Objection]:
        self._channel.busy(f"running an objection: {one_line(objection.command, 80)}")
        result = await copies.run(tree, objection.command)
        return result.exit_code, replace(objection, output=clip(result.output, OUTPUT_CHARACTERS))


def _judge_should_see_proof(verdict: Verdict, work: Work) -> bool:
    """Returns whether the proof found a change to approve, or a new test that proves nothing."""
    proof, review = work.seen.proof, decide(work.goal, verdict, work.seen)
    assert proof is not None
    may_approve = not work.seen.strict_tests and any(
        proof.change(finding.key).outcome == "behaviour"
        for finding in (*review.findings, *review.approved)
    )
    return may_approve or any(test.result == "passes_both_ways" for test in proof.new_tests)
