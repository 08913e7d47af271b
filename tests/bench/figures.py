"""The figures, their targets, and the table that shows them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from tests.bench import cost, scenarios
from tests.bench.scenarios import Readings

UNITS = {"ms": (1e3, 1), "s": (1, 2), "MiB": (2**-20, 0), "%": (100, 2), "USD": (1, 2), "": (1, 0)}
HEADINGS = ("Figure", "goaltui", "pi", "Ratio", "Target", "Result")
PEER_HEADINGS = ("pi", "Ratio")


@dataclass(frozen=True)
class Figure:
    reading: str
    label: str
    unit: str
    times_pi: float | None = None
    times_own: tuple[float, str] | None = None  # a multiple of another of goaltui's readings
    at_most: float | None = None
    at_least: float | None = None

    def show(self, value: float) -> str:
        scale, places = UNITS[self.unit]
        return f"{value * scale:.{places}f} {self.unit}".strip()

    def target(self, ours: Readings, peer: Readings) -> tuple[str, bool | None]:
        """Returns the target in words, and whether it is met (None if that cannot be said)."""
        value = ours[self.reading]
        if self.times_pi is not None:
            met = value <= self.times_pi * peer[self.reading] if peer else None
            return f"at most {self.times_pi:g}x pi", met
        if self.times_own is not None:
            most, other = self.times_own
            ratio = value / ours[other]
            return f"at most {most:g}x {self.show(ours[other])} (is {ratio:.2f}x)", ratio <= most
        if self.at_most is not None:
            return f"at most {self.show(self.at_most)}", value <= self.at_most
        if self.at_least is not None:
            return f"at least {self.show(self.at_least)}", value >= self.at_least
        return "", None


@dataclass(frozen=True)
class Benchmark:
    run: Callable[..., Readings]
    figures: tuple[Figure, ...]
    with_peer: bool = True
    once: bool = False  # it is exact, or takes its own median


_STEP = "End of a reply until the next request, one `echo`, at step 200"
_LONG = "at 10,000 messages, against 100"

BENCHMARKS = {
    "launch": Benchmark(
        scenarios.launch,
        (
            Figure("launch", "Launch until typing is echoed", "s", times_pi=0.8),
            Figure("first request", "Launch until a message sent at once arrives", "s", times_pi=1),
        ),
    ),
    "rest": Benchmark(
        scenarios.rest,
        (
            Figure("memory", "Memory after one reply", "MiB", times_pi=0.8),
            Figure("idle", "Idle CPU, of one core", "%", at_most=0.005),
        ),
    ),
    "stream": Benchmark(
        scenarios.stream,
        (Figure("stream", "CPU for 100 KB of Markdown in 20-character deltas", "s", times_pi=0.8),),
    ),
    "interrupt": Benchmark(
        scenarios.interrupt,
        (
            Figure("escape", "Esc until the stream closes", "ms", times_pi=1.5),
            Figure("ctrl+c", "Ctrl+C until the stream closes (pi: Esc)", "ms", times_pi=1.5),
        ),
    ),
    "steps": Benchmark(
        partial(scenarios.steps, mode="full"),
        (
            Figure("step", f"{_STEP}, `full` mode", "ms", times_pi=0.8),
            Figure("cache", "Prompt tokens read from cache over those steps", "%", at_least=0.95),
            Figure("connections", "Connections opened over those steps", "", at_most=1),
        ),
    ),
    "sandbox": Benchmark(
        partial(scenarios.steps, mode="sandbox"),
        (
            Figure("step", f"{_STEP}, `sandbox` mode (pi: no sandbox)", "ms", times_pi=2),
            Figure("memory", "Memory after those steps", "MiB"),
        ),
    ),
    "history": Benchmark(
        scenarios.history,
        (
            Figure("key", f"CPU for a keystroke {_LONG}", "ms", times_own=(1.5, "short key")),
            Figure("echo", f"Keystroke until echo {_LONG}", "ms", times_own=(1.5, "short echo")),
            Figure(
                "append",
                f"CPU to send a message and show its reply {_LONG}",
                "ms",
                times_own=(1.5, "short append"),
            ),
            Figure(
                "reopen",
                "Reopening 10,000 messages, against a new launch",
                "s",
                times_own=(2, "new"),
            ),
        ),
        with_peer=False,
    ),
    "workspace": Benchmark(
        scenarios.large_workspace,
        (
            Figure("start", "CPU before the first request, with 100,000 files", "s"),
            Figure("first turn", "CPU for the first turn there", "s"),
            Figure(
                "turn",
                "CPU for a later turn that changes one file, against `git status`",
                "s",
                times_own=(2, "git status"),
            ),
        ),
        with_peer=False,
        once=True,
    ),
    "undo": Benchmark(
        scenarios.undo,
        (
            Figure(
                "request",
                "Enter until a chat's first request with 30,000 files, against one file",
                "ms",
                times_own=(1.5, "tiny request"),
            ),
            Figure("command", "Its first command, which first saves the files", "s"),
            Figure("tiny command", "The same with one file", "s"),
        ),
        with_peer=False,
        once=True,
    ),
    "skills": Benchmark(
        scenarios.skills,
        tuple(
            Figure(
                name,
                f"{label} with 100 skills, against none",
                "s",
                times_own=(1.1, f"plain {name}"),
            )
            for name, label in (("launch", "Launch"), ("first request", "First request"))
        ),
        with_peer=False,
    ),
    "cost": Benchmark(
        cost.readings,
        (
            Figure(
                "slow",
                "20 turns with 10-minute checks, against a cache that never expires",
                "USD",
                times_own=(1.3, "quick"),
            ),
            Figure("extras", "Refreshes and one-hour entries with quick checks", "", at_most=0),
        ),
        with_peer=False,
        once=True,
    ),
    "imports": Benchmark(
        scenarios.imports,
        tuple(
            Figure(word, f"Modules of textual and anthropic in `goaltui {word}`", "", at_most=0)
            for word in ("--help", "status")
        ),
        with_peer=False,
        once=True,
    ),
}


def row(figure: Figure, ours: Readings, peer: Readings) -> dict[str, str]:
    value, theirs = ours[figure.reading], peer.get(figure.reading)
    target, met = figure.target(ours, peer)
    cells = (
        figure.label,
        figure.show(value),
        "" if theirs is None else figure.show(theirs),
        f"{value / theirs:.2f}x" if theirs else "",
        target,
        {True: "met", False: "**missed**", None: ""}[met],
    )
    return dict(zip(HEADINGS, cells, strict=True))


def table(rows: Iterator[dict[str, str]], with_peer: bool) -> Iterator[str]:
    headings = [heading for heading in HEADINGS if with_peer or heading not in PEER_HEADINGS]
    yield f"| {' | '.join(headings)} |"
    yield "|---" * len(headings) + "|"
    for cells in rows:
        yield f"| {' | '.join(cells[heading] for heading in headings)} |"
