"""Reports the status of the work in three forms: as JSON data, as text and for the sidebar."""

from typing import Any

from msgspec import Struct

from goaltui.hermes.folder import HANDOFF, Blocked, Folder
from goaltui.hermes.handoff import HandoffNotes, read_handoff
from goaltui.hermes.history import read_history
from goaltui.hermes.progress import Progress
from goaltui.hermes.view import HermesView
from goaltui.util.text import one_line

_PHASES_SHOWN = 5


class StatusReport(Struct, frozen=True):
    progress: Progress
    handoff: HandoffNotes | None
    handoff_problem: str | None  # why HANDOFF.md could not be read, if it exists

    @classmethod
    def read(cls, folder: Folder) -> "StatusReport":
        progress = Progress.require(folder)
        try:
            return cls(progress, read_handoff(folder), None)
        except Blocked as error:
            return cls(progress, None, str(error))

    @property
    def gaps(self) -> tuple[str, ...]:
        lacks_command = self.handoff and self.handoff.command is None
        return (*self.progress.gaps(), *([f"{HANDOFF}: Command to run"] if lacks_command else []))

    def as_data(self) -> dict[str, Any]:
        progress, handoff = self.progress, self.handoff
        return {
            "project": progress.project,
            "phase": progress.phase,
            "status": progress.status,
            "last_commit": progress.last_commit,
            "tasks": [
                {"id": r.id, "description": r.description, "status": r.status, "commit": r.commit}
                for r in progress.rows
            ],
            "last_completed_task": progress.last_completed,
            "current_task": progress.task_id("Current task"),
            "next_task": progress.task_id("Next pending task"),
            "handoff": handoff
            and {
                "next_action": handoff.command,
                "blockers": list(handoff.blockers),
                "notes": list(handoff.notes),
            },
            "gaps": list(self.gaps),
        }

    def as_view(self) -> HermesView:
        progress, handoff = self.progress, self.handoff
        return HermesView(
            project=progress.project,
            phase=progress.phase,
            status=progress.status,
            tasks=tuple(task for row in progress.rows if (task := row.task)),
            blockers=handoff.blockers if handoff else (),
            next_action=handoff.command if handoff else progress.text("Next Command"),
            history=read_history(progress.document),
            gaps=self.gaps,
            problem=self.handoff_problem,
        )

    def as_text(self, most_tasks: int | None = None) -> str:
        """Formats the report. With more than `most_tasks` tasks, lists only the first open ones."""
        progress, handoff = self.progress, self.handoff
        labels = {row.id: one_line(row.label, 200) for row in progress.rows if row.id}
        tasks = {
            "Last completed": progress.last_completed,
            "Current task": progress.task_id("Current task"),
            "Next task": progress.task_id("Next pending task"),
        }
        facts = {"Project": progress.project, "Phase": progress.phase, "Status": progress.status}
        facts |= {name: labels.get(task, task) if task else None for name, task in tasks.items()}
        facts["Last commit"] = progress.last_commit
        if handoff:
            facts |= {"Next action": handoff.command, "Reason": handoff.reason}
        else:
            state = "was not read" if self.handoff_problem else "not found"
            facts["Handoff"] = f"{HANDOFF} {state}; this is from PROGRESS.md alone"
        done = sum(row.status == "DONE" for row in progress.rows)
        rows = progress.rows
        if most_tasks and len(rows) > most_tasks:
            rows = [row for row in rows if row.status != "DONE"][:most_tasks]
        past = read_history(progress.document)
        lists = {
            "Summary": [handoff.summary] if handoff and handoff.summary else [],
            "Open blockers": [f"- {text}" for text in handoff.blockers] if handoff else [],
            f"Tasks ({done}/{len(progress.rows)} done)": [
                f"{row.status or '?':<12}{row.label}" + (f" ({row.commit})" if row.commit else "")
                for row in rows
            ],
            "Notes": [f"- {text}" for text in handoff.notes] if handoff else [],
            "Added by hand": list(handoff.remarks) if handoff else [],
            f"History ({min(len(past), _PHASES_SHOWN)} of {len(past):,})": [
                ", ".join(filter(None, (phase.title, phase.status, phase.tasks)))
                for phase in past[-_PHASES_SHOWN:]
            ],
            "Gaps (missing or unreadable)": [f"- {gap}" for gap in self.gaps],
        }
        lines = [
            f"{name + ':':<16}{one_line(value or 'none', 500)}" for name, value in facts.items()
        ]
        for title, items in lists.items():
            if items:
                lines += ["", title, *("  " + item.replace("\n", "\n    ") for item in items)]
        return "\n".join(lines)
