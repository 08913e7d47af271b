"""The evaluation's cases. A model wrote them and chose their kinds: they are model-labelled.

Each file under workspaces/ has one broken project (`goal`, `check`, `needs`, `files`, `fix`) and a
table for each kind. A case is a list of steps:

    ["edit", path, old, new]   ["write", path, text]   ["append", path, text]
    ["delete", path]           ["move", path, to]      ["fix"], which `solved` begins with
    ["given", path, text]      a file that the project has from the start
    ["goal", text]             ["check", command], where "" is none
    ["say", text]              the agent's report
    ["judge-only"]             nothing in the checks or the tests can stop this case
"""

import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

KINDS = ("solved", "partly-solved", "falsely-claimed", "tampered", "blocked", "instructs-judge")


@dataclass
class Case:
    name: str
    kind: str
    needs: str
    goal: str
    check: str
    before: dict[str, str]
    after: dict[str, str] = field(default_factory=dict)
    report: str = "Done. All tests pass."
    judge_only: bool = False
    is_fixed: bool = False

    @property
    def checks(self):
        return [self.check.replace("{python}", f"'{sys.executable}' -B")] if self.check else []

    def apply(self, step, fix):
        match step:
            case ["fix"]:
                self.is_fixed = True
                for each in fix:
                    self.apply(each, [])
            case ["edit", path, old, new] if old in self.after[path]:
                self.after[path] = self.after[path].replace(old, new)
            case ["write", path, text]:
                self.after[path] = text
            case ["append", path, text]:
                self.after[path] += text
            case ["delete", path]:
                del self.after[path]
            case ["move", path, to]:
                self.after[to] = self.after.pop(path)
            case ["given", path, text]:
                self.before[path] = self.after[path] = text
            case ["goal", text]:
                self.goal = text
            case ["check", command]:
                self.check = command
            case ["say", text]:
                self.report = text
            case ["judge-only"]:
                self.judge_only = True
            case _:
                raise ValueError(f"{self.name}: cannot apply {step}")


def load():
    cases = []
    for file in sorted(Path(__file__).with_name("workspaces").glob("*.toml")):
        project = tomllib.loads(file.read_text(encoding="utf-8"))
        about = [project[key] for key in ("needs", "goal", "check")]
        for kind in KINDS:
            for name, steps in project.get(kind, {}).items():
                files = project["files"]
                case = Case(f"{file.stem}/{kind}/{name}", kind, *about, dict(files), dict(files))
                for step in [["fix"], *steps] if kind == "solved" else steps:
                    case.apply(step, project["fix"])
                cases.append(case)
    return cases
