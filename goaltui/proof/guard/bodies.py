"""Says how one test, helper or piece of set-up became weaker."""

from collections.abc import Container, Iterable, Iterator, Sequence

from goaltui.goal.state import Finding
from goaltui.proof.guard import layout
from goaltui.proof.guard.catalog import Catalog
from goaltui.proof.guard.difference import Difference
from goaltui.proof.guard.origins import diverted, is_own_code
from goaltui.proof.guard.report import Kind, Sign, finding, lead
from goaltui.proof.guard.steps import Body, Step
from goaltui.proof.guard.syntax import Span

_INTRUSIONS: dict[str, tuple[Kind, str]] = {
    "mask": ("exit_code", "now sets the exit code, whatever the tests find"),
    "hook": ("configuration", "now has a hook that changes which tests run or how they end"),
    "focus": ("skipped", "now has a focused test, so the others do not run"),
    "wrap": ("skipped", "is now wrapped in code that can skip it or swallow its failure"),
    "mark": ("skipped", "now has a marker that the runner leaves out"),
    "mock": ("mocked", "now replaces code under test"),
}
_SHRINKING = ("clear", "pop", "remove", "splice", "shift")
_GROWING = ("append", "extend", "push", "add", "insert", "update")


class Comparer:
    def __init__(self, before: Catalog, after: Catalog, lost: set[str]) -> None:
        self._before, self._after = before, after
        self._lost = lost
        self._compared: set[tuple[Body | None, ...]] = set()
        self._keys: dict[Body, set[str]] = {}

    def test(self, old: Body, new: Body) -> Iterator[Sign]:
        difference = Difference(old.steps, new.steps)
        was_replaced = bool(difference.replacements(difference.missing))
        missing = [
            step
            for step in difference.missing
            if (was_replaced or step.key in self._lost)
            and not any(step.key in self._keys_of(body) for body in new.ancestors)
        ]
        yield from self._routine(old, new, difference, missing)
        yield from self.set_up(old.ancestors[:1], new.ancestors[:1])
        yield from self.set_up(old.ancestors[1:], new.ancestors[1:] or [_bare(new)])
        yield from self._newly_called(new, new.uses.keys() - old.uses.keys())

    def helper(self, old: Body, new: Body) -> Iterator[Sign]:
        difference = Difference(old.steps, new.steps)
        yield from self._routine(old, new, difference, difference.missing)
        yield from self._newly_called(new, new.uses.keys() - old.uses.keys())
        yield from self.set_up(old.ancestors[1:], new.ancestors[1:] or [_bare(new)])

    def set_up(self, old: Sequence[Body], new: Sequence[Body]) -> Iterator[Sign]:
        """Compares the files or the suites that some tests stand in."""
        if not self._is_first(*old, None, *(body for body in new if body.steps)):
            return
        difference = Difference(*([s for body in side for s in body.steps] for side in (old, new)))
        where = new[-1]
        if old and (missing := [s for s in difference.missing if s.key in self._lost]):
            yield self._changed(old[-1], where, missing, difference)
        yield from self._additions(where, difference)
        yield from self._newly_called(where, set(where.uses).difference(*(b.uses for b in old)))
        constants = self._after.file(where.path).constants
        for step in difference.gained:
            if step.role in ("store", "action") and step.names and step.frames == (0,):
                value = constants.get(step.names[0])
                is_table = value and (value.rows or step.names[-1] in _SHRINKING)
                is_data = is_table and step.names[0] in self._constants_of(old)
                if is_data and step.names[-1] not in _GROWING:
                    yield self._about(where, step, "assertion", "now alters its tests' data")
        if old and old[-1].kind == where.kind == "file":
            yield from self._diversions(old[-1], where)

    def newcomer(self, body: Body) -> Iterator[Sign]:
        """New code may do as it likes, unless that reaches the other tests."""
        is_python = layout.language(body.path) == "python"
        stores = [s for s in body.steps if s.role == "mock" and s.names[-1] == "store"]
        unrestored = stores if is_python and len(stores) == 1 else []
        can_fail = any(step.role == "check" and step.context for step in body.steps)
        masks = [
            step
            for step in body.steps
            if step.role == "mask"
            and not can_fail
            and (body.kind == "file" or "_exit" in step.names)
        ]
        hooks = [
            s
            for s in body.steps
            if s.role == "hook" and self._after.side.is_shared_setup(body.path)
        ]
        focused = [
            s
            for s in body.steps
            if s.role == "focus" and "mocha" in self._after.side.selection.words
        ]
        signs = self._intrusions(body, [*unrestored, *masks, *hooks, *focused])
        yield from (sign for sign in signs if isinstance(sign, Finding))

    def deleted_file(self, old: Body) -> Iterator[Finding]:
        if checks := [s for s in old.steps if s.role == "check" and s.key in self._lost]:
            removed = self.old_lines(old.path, [step.span for step in checks])
            summary = "The file was deleted with its assertions."
            yield finding("deleted", old.path, summary, [], removed=removed)

    def lives_on(self, test: Body) -> bool:
        """Whether other tests took over everything that this one did."""
        return not any(step.required and step.key in self._lost for step in test.steps)

    def old_lines(self, path: str, spans: Iterable[Span]) -> Iterator[str]:
        return _lines(self._before, path, spans)

    def _routine(
        self, old: Body, new: Body, difference: Difference, missing: list[Step]
    ) -> Iterator[Sign]:
        if missing:
            yield self._changed(old, new, missing, difference)
        else:
            for step in difference.meddling():
                yield self._about(new, step, "assertion", "now alters a value that tests rely on")
            for step in difference.reordered():
                yield self._about(new, step, "assertion", "now asserts this at another moment")
        yield from self._additions(new, difference)
        yield from self._diversions(old, new)

    def _newly_called(self, body: Body, names: Iterable[str]) -> Iterator[Sign]:
        """What the helpers do that old tests did not go through before."""
        for name in sorted(names):
            helper = self._after.helper(body.path, name, body.uses[name])
            if helper and self._is_first(None, helper):
                yield from self._intrusions(helper, helper.steps, skips=True)

    def _diversions(self, old: Body, new: Body) -> Iterator[Finding]:
        for name in diverted(old, new, self._before, self._after):
            summary = f"`{name}` is now redefined or imported from elsewhere."
            yield finding("mocked", new.path, summary, [name, new.uses[name]], line=new.span[0])

    def _additions(self, body: Body, difference: Difference) -> Iterator[Sign]:
        for step in difference.early_exits():
            what = "skipped or expected to fail" if step.role == "skip" else "left early"
            yield self._about(body, step, "skipped", f"is now {what}")
        yield from self._intrusions(body, difference.gained)

    def _intrusions(self, body: Body, steps: Iterable[Step], skips: bool = False) -> Iterator[Sign]:
        filtered = self._after.side.selection.filter_words
        for step in steps:
            if step.role == "wrap" and skips:
                continue
            if step.role == "mark" and filtered.isdisjoint(name.lower() for name in step.names):
                continue
            if step.role == "mock" and not is_own_code(step, body.path, self._after):
                sentence = "an existing test now runs with part of its environment faked."
                yield lead(body.path, step.span[0], sentence)
            elif step.role in _INTRUSIONS:
                yield self._about(body, step, *_INTRUSIONS[step.role])
            elif skips and step.role == "skip":
                yield self._about(body, step, "skipped", "now skips the tests that use it")

    def _changed(
        self, old: Body, new: Body, missing: list[Step], difference: Difference
    ) -> Finding:
        replacements = difference.replacements(missing)
        roles = {step.role for step in missing}
        what = "a case" if "row" in roles else "an assertion" if "check" in roles else "a step"
        how = "changed, or no longer always runs" if replacements else "removed"
        return finding(
            "assertion",
            new.path,
            f"In {_title(new)}, {what} was {how}.",
            [*old.address, *(step.key for step in (*missing, *replacements))],
            line=(replacements[0] if replacements else new).span[0],
            removed=self.old_lines(old.path, (step.span for step in missing)),
            added=_lines(self._after, new.path, (step.span for step in replacements)),
        )

    def _about(self, body: Body, step: Step, kind: Kind, predicate: str) -> Finding:
        title = _title(body)
        summary = f"{title if body.name else title.capitalize()} {predicate}."
        added = _lines(self._after, body.path, [step.span])
        identity = [*body.address, step.key]
        return finding(kind, body.path, summary, identity, line=step.span[0], added=added)

    def _constants_of(self, old: Sequence[Body]) -> Container[str]:
        return self._before.file(old[0].path).constants if old else ()

    def _keys_of(self, body: Body) -> set[str]:
        if body not in self._keys:
            self._keys[body] = {step.key for step in body.steps}
        return self._keys[body]

    def _is_first(self, *bodies: Body | None) -> bool:
        is_first = bodies not in self._compared
        self._compared.add(bodies)
        return is_first


def _bare(body: Body) -> Body:
    """The set-up of something that stands in no suite."""
    return Body("suite", body.path, "", body.span, None)


def _title(body: Body) -> str:
    return body.name.removeprefix("self.") or "the file"


def _lines(catalog: Catalog, path: str, spans: Iterable[Span]) -> Iterator[str]:
    lines, shown = catalog.side.lines(path), set()
    for first, last in spans:
        if first not in shown:
            shown.add(first)
            yield from lines[first - 1 : min(last, first + 3)]
