"""Where a review runs its commands, who looks at the work, and what earlier reviews have run."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from goaltui.checkout.copies import Copies
from goaltui.proof.found import Consent, Finder
from goaltui.proof.runs import Run, Runs
from goaltui.proof.starts import Starts

if TYPE_CHECKING:  # `verify` seldom needs a model
    from goaltui.review.panel import Panel


@dataclass(slots=True)
class Memory:
    starts: Starts
    finder: Finder
    done: dict[bytes, Run] = field(default_factory=dict)  # the runs of the latest snapshot's review
    tree: str = ""


@dataclass(frozen=True, slots=True)
class Bench:
    copies: Copies
    memory: Memory
    on_progress: Callable[[str], None]
    may_try: Consent | None = None  # a command that goaltui found; None: it looks for none
    panel: "Panel | None" = None  # None: no model is asked, and running alone decides
    # Runs one of the user's checks in the workspace. Without it, they run in a copy.
    run_here: Callable[[str], Awaitable[Run]] | None = None
    proves: bool = True  # False: the changes to tests were ruled on before, so only the checks run

    def runs_on(self, tree: str) -> Runs:
        if tree != self.memory.tree:
            self.memory.done, self.memory.tree = {}, tree
        return Runs(self.copies, tree, self.on_progress, self.memory.done)
