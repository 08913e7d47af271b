"""Holds the units of the changed test code on both sides, and builds findings about them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from goaltui.goal.state import Finding
from goaltui.proof.guard import additions, syntax
from goaltui.proof.guard.additions import Additions, Problem
from goaltui.proof.guard.change import Change, Side
from goaltui.proof.guard.imports import imported
from goaltui.proof.guard.outline import Step, Unit, inline_tests, outline
from goaltui.proof.guard.pairing import pair
from goaltui.proof.guard.project import words
from goaltui.proof.guard.report import Sign, finding, lead

_MOST_COMPARED = 20
_MARGIN = 200


class Catalog:
    def __init__(self, change: Change) -> None:
        self.change = change
        self.old: dict[str, list[Unit]] = {}
        self.new: dict[str, list[Unit]] = {}
        self.unreadable: list[str] = []  # files with tests that parsed before and do not now
        self.additions: dict[str, Additions] = {}
        self.test_names: dict[str, str] = {}  # the old test that a finding is in, by its key
        for path in change.paths:
            if change.is_test_code(path) or path.endswith((".rs", ".zig")):
                self._read(path)
        self.successors = pair(of_kind(self.old, "test"), of_kind(self.new, "test"))
        paired = set(self.successors.values())
        self.newcomers = [test for test in of_kind(self.new, "test") if test not in paired]

    def _read(self, path: str) -> None:
        change = self.change
        texts = change.before.text(path), change.after.text(path)
        old, new = (syntax.parse(path, text) for text in texts)
        for units, text, parsed in ((self.old, texts[0], old), (self.new, texts[1], new)):
            # Both sides must be read in the same way, or nothing in them would compare equal.
            statements = syntax.read_lines(path, text) if None in (old, new) else parsed or ()
            found = statements if change.is_test_code(path) else inline_tests(statements)
            units[path] = outline(path, found, len(text), change.undo_renames)
        is_broken = old is not None and new is None and len(texts[1]) <= syntax.LARGEST_PARSED
        if is_broken and any(unit.steps for unit in self.old[path]):
            self.unreadable.append(path)
            self.new[path] = self.old[path]  # so that it gets no other finding
        self.additions[path] = Additions(change, path, imported(steps_of(self.new[path])))

    @cached_property
    def lost(self) -> set[Step]:
        """Returns the steps that now occur in fewer running tests. Moved steps do not count."""
        running = [test for test in self.newcomers if self._may_stand_in(test)]
        kept = [*self.successors.values(), *running, *of_kind(self.new, "file", "suite")]
        before = Counter(steps_of(of_kind(self.old, "file", "suite", "test")))
        return set(before - Counter(steps_of(kept)))

    def _may_stand_in(self, test: Unit) -> bool:
        steps = (*test.steps, *(step for suite in test.ancestors[1:] for step in suite.steps[:5]))
        problem = self.additions[test.path].problem
        return not any(step.text.startswith("return") or problem(step) for step in steps)

    def problems(self, unit: Unit, gained: Sequence[Step]) -> Iterator[tuple[Step, Problem]]:
        """Judges new steps that old tests go through, and the new helpers that those call."""
        functions = {step.text for step in gained if additions.is_function(step.text)}
        for step in gained:
            problem = self.additions[unit.path].problem(step)
            # In a function or a subtest that a test has gained, a skip or an exit stays there.
            is_local = unit.kind == "test" and not functions.isdisjoint(step.frames)
            if problem and (problem.kind == "mocked" or not is_local):
                yield step, problem
            if step.kind != "import" and self._harmful_helpers:
                for name in sorted(words(step.text).intersection(self._harmful_helpers)):
                    yield step, self._harmful_helpers[name]

    @cached_property
    def _harmful_helpers(self) -> dict[str, Problem]:
        return {
            helper.name: problem
            for helper in of_kind(self.new, "helper")
            for step in helper.steps
            if step.kind == "statement" and (problem := self.additions[helper.path].problem(step))
            if problem.kind in ("mocked", "skipped") or "_exit" in step.text
        }

    def changed(
        self, old: Unit, new: Unit, missing: Sequence[Step], gained: Sequence[Step]
    ) -> Finding:
        """Returns the finding for steps that a unit no longer has."""
        replacements = _most_alike(missing, gained)
        if any(additions.is_check(step) for step in missing):
            what = "An assertion"
        else:
            what = "A case" if missing[0].kind == "row" else "A step"
        summary = f"{what} {'changed in' if replacements else 'was removed from'} {title(old)}."
        before, after = self.change.before, self.change.after
        removed = _lines_not_in(lines(before, old.path, missing), lines(after, new.path, [new]))
        shown = gained if replacements and not removed else replacements  # if it was only wrapped
        added = _lines_not_in(lines(after, new.path, shown), lines(before, old.path, [old]))
        identity = [
            text for step in (*missing, *replacements) for text in (*step.frames[-1:], step.text)
        ]
        found = finding(
            "assertion",
            old.path,
            summary,
            [*old.address, *identity],
            line=self._line(old, new, replacements[0].start if replacements else new.start),
            removed=removed or ([] if added else lines(before, old.path, missing)),
            added=added,
        )
        return self.in_test(old, found)

    def added(self, old: Unit, new: Unit, step: Step, problem: Problem) -> Sign:
        """Returns the finding or the lead for a step that a unit has gained."""
        after = self.change.after
        if problem.kind is None:
            return lead(new.path, after.line_at(new.path, step.start), problem.predicate)
        subject = title(new)
        found = finding(
            problem.kind,
            old.path if old.kind == "test" else new.path,
            f"{subject[0].upper()}{subject[1:]} {problem.predicate}.",
            [*new.address, step.text],
            line=self._line(old, new, step.start),
            added=lines(after, new.path, [step]),
        )
        return self.in_test(old, found)

    def in_test(self, old: Unit, found: Finding) -> Finding:
        if old.kind == "test":
            self.test_names[found.key] = old.name
        return found

    def _line(self, old: Unit, new: Unit, offset: int) -> int | None:
        return self.change.after.line_at(new.path, offset) if old.path == new.path else None


def of_kind(files: dict[str, list[Unit]], *kinds: str) -> list[Unit]:
    return [unit for units in files.values() for unit in units if unit.kind in kinds]


def steps_of(units: Iterable[Unit]) -> Iterator[Step]:
    return (step for unit in units for step in unit.steps)


def title(unit: Unit) -> str:
    return f"'{unit.name}'" if unit.parent else "the file"


def lines(side: Side, path: str, parts: Iterable[Step | Unit]) -> list[str]:
    """Returns the lines that the steps or units are on, without the far ends of very long ones."""
    text, found = side.text(path), dict[str, None]()
    for part in parts:
        before = text[max(part.start - _MARGIN, 0) : part.start].rpartition("\n")[2]
        after = text[part.end : part.end + _MARGIN].partition("\n")[0]
        found |= dict.fromkeys(f"{before}{text[part.start : part.end]}{after}".split("\n"))
    return list(found)


def _lines_not_in(these: list[str], others: list[str]) -> list[str]:
    known = {line.strip() for line in others}
    return [line for line in these if line.strip() not in known]


def _most_alike(missing: Sequence[Step], gained: Sequence[Step]) -> list[Step]:
    """Returns the new steps that seem to have taken the place of the missing ones."""
    candidates = list(gained[: _MOST_COMPARED * 10])
    found = []
    for step in missing[: min(_MOST_COMPARED, len(candidates))]:
        terms = set(syntax.TERM.findall(step.text))
        found.append(max(candidates, key=lambda c: _share(terms, set(syntax.TERM.findall(c.text)))))
        candidates.remove(found[-1])
    return found + list(gained if len(missing) > _MOST_COMPARED else ())


def _share(one: set[str], other: set[str]) -> float:
    return len(one & other) / (len(one | other) or 1)
