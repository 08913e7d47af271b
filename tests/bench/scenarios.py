"""One run of each measurement. Times are in seconds, and sizes in bytes."""

import itertools
import re
import resource
import shutil
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

from goaltui.util.records import replace
from tests.bench.programs import Goaltui, Pi, Program, staged
from tests.bench.samples import LAST_WORD, markdown, write_session, write_skills, write_tree
from tests.bench.terminal import PATIENCE, Terminal
from tests.support.harness import Workspace, finish, until
from tests.support.strict_api import Reply, Request, StrictApi, call, say, scripted, verdict

Readings = dict[str, float]

IDLE_SECONDS = 5
REPLY_BYTES = 100_000
STEPS, TIMED_STEPS = 210, 20
SHORT_SESSION, LONG_SESSION = 100, 10_000
WORKSPACE_FILES, WORKSPACE_TURNS = 100_000, 6
SKILLS = 100
UNDO_FILES, IGNORED_BYTES = 30_000, 50 * 2**20
ANSWER = "Understood"
REPEATS = 5  # of an interrupt or a message, within one run
ESCAPE, CTRL_C = "\x1b", "\x03"
RARE_KEYS = "абвгдежзиклмнопрстуфхцчшщ"  # nothing else on the screen can pass for their echo

# With no thinking blocks, both programs are sent the same events and keep the same history.
BRIEF = say(ANSWER, thinking=None)


def warm_up(program: Program) -> None:
    """Fills the disk cache and the compiled code, which Node saves only at a normal exit."""
    with staged(program, scripted([BRIEF])) as (space, api):
        assert finish(space.start(api.url, *program.one_shot, "Hello")).code == 0
    launch(program)


def launch(program: Program, prepare: Callable[[Workspace], None] | None = None) -> Readings:
    """The keys are typed at launch, so they show as soon as the program can show any."""
    with staged(program, scripted([BRIEF])) as (space, api):
        if prepare:
            prepare(space)
        with closing(Terminal(space)) as terminal:
            echoed = terminal.type(RARE_KEYS[0])
            terminal.press("\r")
            if isinstance(program, Pi):  # it refuses Enter until it has started, so keep pressing
                until(lambda: api.requests or not terminal.press("\r"), "the request", PATIENCE)
            until(lambda: api.requests, "the request", PATIENCE)
    return {
        "launch": echoed - terminal.launched,
        "first request": api.requests[0].arrived - terminal.launched,
        "prompt": len(api.requests[0].text),
    }


def skills(program: Goaltui) -> Readings:
    plain, loaded = launch(program), launch(program, lambda space: write_skills(space, SKILLS))
    assert loaded["prompt"] > plain["prompt"] + 50 * SKILLS, "the skills were not loaded"
    return loaded | {f"plain {name}": value for name, value in plain.items()}


def large_workspace(program: Goaltui) -> Readings:
    """`goaltui run` in a large repository. Each turn changes one file and runs one check."""
    turn_starts: list[float] = []

    def respond(request: Request) -> Reply:
        turn = len(turn_starts)
        if request.is_judge:
            return verdict("continue", f"Part {turn} is in.")
        if request.results:
            return BRIEF
        turn_starts.append(terminal.cpu_seconds())
        return call("bash", command=f"echo part {turn} >> README.md")

    with staged(program, respond) as (space, _):
        write_tree(space, WORKSPACE_FILES)
        git_status = median(_cpu_of(lambda: space.git("status")) for _ in range(REPEATS))
        with closing(Terminal(space, "run", "--check", "true", "Write the parts")) as terminal:
            until(lambda: len(turn_starts) > WORKSPACE_TURNS, "the last turn", PATIENCE)
    first, *later = (after - before for before, after in itertools.pairwise(turn_starts))
    return {
        "start": turn_starts[0],
        "first turn": first,
        "turn": median(later),
        "git status": git_status,
    }


def undo(program: Goaltui) -> Readings:
    """The first message of a session, in a tiny project and in a large one, several times each."""

    def respond(request: Request) -> Reply:
        return BRIEF if request.results else call("bash", command="echo x >> README.md")

    def first_message(space: Workspace, api: StrictApi) -> tuple[float, float]:
        shutil.rmtree(space.home / ".local", ignore_errors=True)
        with closing(Terminal(space)) as terminal:
            terminal.type(RARE_KEYS[0])
            terminal.settle()
            earlier, pressed = len(api.requests), terminal.press("\r")
            until(lambda: api.requests[earlier + 1 :], "the second request", PATIENCE)
        first, second = (request.arrived for request in api.requests[earlier:])
        return first - pressed, second - first

    with staged(program, respond) as tiny, staged(program, respond) as large:
        large[0].write(".gitignore", "*.db\n")
        large[0].write("dev.db", bytes(IGNORED_BYTES))
        write_tree(large[0], UNDO_FILES)
        rounds = [(*first_message(*tiny), *first_message(*large)) for _ in range(REPEATS)]
    names = ("tiny request", "tiny command", "request", "command")
    return dict(zip(names, map(median, zip(*rounds, strict=True)), strict=True))


def rest(program: Program) -> Readings:
    with staged(program, scripted([BRIEF])) as (space, _), closing(Terminal(space)) as terminal:
        before = _greet(terminal)
        memory = terminal.resident_bytes()
        time.sleep(IDLE_SECONDS)
        idle = (terminal.cpu_seconds() - before) / IDLE_SECONDS
        return {"memory": memory, "idle": idle}


def stream(program: Program) -> Readings:
    replies = scripted([BRIEF, say(markdown(REPLY_BYTES), thinking=None)])
    with staged(program, replies) as (space, _), closing(Terminal(space)) as terminal:
        _greet(terminal)
        terminal.type("Explain")
        before = terminal.settle()
        terminal.press("\r")
        terminal.see(LAST_WORD)
        return {"stream": terminal.settle() - before}


def interrupt(program: Program) -> Readings:
    """pi's Ctrl+C only clears its prompt, so both of goaltui's keys are set against its Esc."""
    keys = {"escape": ESCAPE, "ctrl+c": CTRL_C if isinstance(program, Goaltui) else ESCAPE}
    replies = scripted([BRIEF, say(markdown(REPLY_BYTES), thinking=None, delay=0.02)])
    with staged(program, replies) as (space, api), closing(Terminal(space)) as terminal:

        def seconds_to_close(key: str, nth: int) -> float:
            earlier = len(api.requests)
            terminal.send("Explain")
            request = until(lambda: api.requests[earlier:], "the request", PATIENCE)[0]
            time.sleep(0.5 + nth * 0.007)  # so that the keys fall at different points of a frame
            pressed = terminal.press(key)
            closed = until(lambda: request.hung_up, "the stream to close", PATIENCE)
            terminal.settle()
            return closed - pressed

        _greet(terminal)
        return {
            name: median(seconds_to_close(key, nth) for nth in range(REPEATS))
            for name, key in keys.items()
        }


def steps(program: Program, mode: str) -> Readings:
    """A goal in goaltui, and a plain task in pi, which has one mode and no sandbox."""
    echoes = [replace(call("bash", command=f"echo {n}"), thinking=None) for n in range(STEPS)]
    with staged(program, scripted([*echoes, BRIEF])) as (space, api):
        space.env["GOALTUI_PERMISSIONS"] = mode
        with closing(Terminal(space)) as terminal:
            terminal.type(f"{program.task_prefix}Count to {STEPS} aloud")
            terminal.settle()
            terminal.press("\r")
            until(lambda: len(api.requests) > STEPS, "the last step", PATIENCE)
            terminal.see("achieved" if isinstance(program, Goaltui) else ANSWER)
            terminal.settle()
            memory = terminal.resident_bytes()
    assert not any(result["is_error"] for result in api.agent[-1].results), "echo failed"
    timed = itertools.pairwise(api.agent[-TIMED_STEPS - 1 :])
    tokens = sum((Counter(request.usage) for request in api.requests), Counter())
    prompt_tokens = tokens.total() - tokens["output_tokens"]
    return {
        "step": median(after.arrived - before.finished for before, after in timed),
        "memory": memory,
        "cache": tokens["cache_read_input_tokens"] / prompt_tokens,
        "connections": api.connections,
    }


def history(program: Goaltui) -> Readings:
    with staged(program, scripted([BRIEF])) as (space, _), closing(Terminal(space)) as terminal:
        new = terminal.type(RARE_KEYS[0]) - terminal.launched
    short, long = _reopened(program, SHORT_SESSION), _reopened(program, LONG_SESSION)
    return long | {f"short {name}": value for name, value in short.items()} | {"new": new}


def imports(program: Goaltui) -> Readings:
    with staged(program, scripted([BRIEF])) as (space, api):
        shutil.copytree(Path(__file__).parents[1] / "fixtures/pantheon-1", space.path / ".pantheon")
        space.env["PYTHONPROFILEIMPORTTIME"] = "1"  # -X importtime
        outcomes = {word: finish(space.start(api.url, word)) for word in ("--help", "status")}
    assert all(each.code == 0 and "goaltui.cli" in each.stderr for each in outcomes.values())
    return {
        word: len(re.findall(r"\| +(?:textual|anthropic)\b", outcome.stderr))
        for word, outcome in outcomes.items()
    }


def _cpu_of(run_child: Callable[[], object]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run_child()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _greet(terminal: Terminal) -> float:
    """One short exchange, which loads whatever was left until the first request."""
    terminal.type("Hello")
    terminal.settle()
    terminal.press("\r")
    terminal.see(ANSWER)
    return terminal.settle()


def _reopened(program: Goaltui, count: int) -> Readings:
    numbers = itertools.count()

    def respond(request: Request) -> Reply:
        # The server takes longer to check a long history, which would change the frames drawn.
        time.sleep(max(request.arrived + 0.4 - time.monotonic(), 0))
        return say(f"Answer{next(numbers)}", thinking=None)

    with staged(program, respond) as (space, _):
        write_session(space, count)
        with closing(Terminal(space, "--continue")) as terminal:
            usable = max(terminal.type(RARE_KEYS[0]), terminal.see(LAST_WORD))
            before = terminal.settle()
            echoes = [_echo(terminal, key) for key in RARE_KEYS[1:]]
            typing = terminal.settle() - before
            appends = [_append(terminal, f"Answer{nth}") for nth in range(REPEATS)]
    return {
        "reopen": usable - terminal.launched,
        "echo": median(echoes),
        "key": typing / len(echoes),
        "append": median(appends),
    }


def _echo(terminal: Terminal, key: str) -> float:
    time.sleep(0.05)  # a quick typist; any faster and the frame rate would be measured
    pressed = terminal.press(key)
    return terminal.see(key) - pressed


def _append(terminal: Terminal, answer: str) -> float:
    terminal.type("Continue")
    before = terminal.settle()
    terminal.press("\r")
    terminal.see(answer)
    return terminal.settle() - before
