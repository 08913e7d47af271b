"""What the scripted model says, and the sessions, skills and workspaces that are opened."""

import os
import time
from unittest.mock import patch

from goaltui import protocol
from goaltui.model.content import Message, Text, tool_output, user_message
from goaltui.session import entries
from goaltui.session.state import SessionState
from tests.support.harness import Workspace

LAST_WORD = "Finis"
COMPACTED_AT = 150_000  # tokens; under the default, so that no timed message sets one off

_SECTION = """\
## Step {n}: the parser

The **reader** splits record {n} at each `,` and hands the *fields* to the checker, which
compares them with [the schema](https://example.com/{n}) and reports the first that differs.

- Quoted fields keep their commas, as in case {n}.
- An empty line ends the record.

```python
def parse_{n}(line: str) -> list[str]:
    fields = [field.strip() for field in line.split(",")]
    return fields[:{n}]  # the rest is padding
```

| Field | Type | Limit |
|---|---|---|
| name | text | {n} |
| size | number | none |

"""


def markdown(size: int) -> str:
    """Whole sections, each different from the others, then `LAST_WORD`."""
    text = ""
    while len(text) < size:
        text += _SECTION.format(n=len(text))
    return text + LAST_WORD


def write_skills(space: Workspace, count: int) -> None:
    for n in range(count):
        file = space.home / f".claude/skills/parser-{n}/SKILL.md"
        file.parent.mkdir(parents=True)
        description = f"Explains record {n} of the parser. Use it when the user asks about fields."
        file.write_text(f"---\nname: parser-{n}\ndescription: {description}\n---\n{markdown(3000)}")


def write_tree(space: Workspace, count: int) -> None:
    """Commits `count` small files, 50 in each folder."""
    for n in range(count):
        name = f"src/package{n // 2500}/module{n // 50}/file{n}.py"
        space.write(name, f"VALUE = {n}\n" * 20)
    time.sleep(2)  # git reads a file again for as long as it is as new as the index
    space.git("config", "gc.auto", "0")  # or it would pack the objects during the measurement
    space.git("add", "-A")
    space.git("commit", "-qm", "Add the files")


def write_session(space: Workspace, count: int) -> None:
    """A journal of `count` messages, compacted as it grew. Its last reply ends in `LAST_WORD`."""
    with patch.dict(os.environ, space.env, clear=True):
        record = SessionState.new(space.path)
    for n in reversed(range(count // 4)):
        if record.conversation.tokens > COMPACTED_AT:
            summary = user_message("A summary of the work so far.")
            record.write(entries.HistoryStored.of((summary,)))
        _add_four_messages(record, n, _SECTION.format(n=n) + ("" if n else LAST_WORD))
    record.journal.close()


def _add_four_messages(record: SessionState, n: int, reply: str) -> None:
    call, command, output = f"toolu_{n}", f"pytest -q -k step_{n}", "14 passed in 0.31s"
    use = {"type": "tool_use", "id": call, "name": "bash", "input": {"command": command}}
    record.write(entries.Queued(f"Explain step {n}, and run its tests.", from_user=True))
    record.write(entries.Delivered())
    record.write(entries.MessageStored("assistant", (use,)))
    record.show(protocol.ToolStarted(call, "bash", command))
    record.show(protocol.ToolFinished(call, True, output, 0.4, 0))
    record.write(entries.MessageStored.of(Message("user", (tool_output(call, output, ok=True),))))
    record.show(protocol.AgentReplied(reply))
    record.write(entries.MessageStored.of(Message("assistant", (Text(reply),))))
