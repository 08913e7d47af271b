"""Laying out a folder of files, and running file tools in it."""

import os
import subprocess

from goaltui.sandbox.permissions import Permissions
from goaltui.tools.file_tools import agent_file_tools
from goaltui.tools.registry import ToolRegistry
from goaltui.tools.seen_files import SeenFiles


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def state_of(folder):
    """Each file's bytes and mode, each link's target and each folder."""
    return {
        str(path.relative_to(folder)): (
            os.readlink(path)
            if path.is_symlink()
            else path.is_dir() or (path.read_bytes(), path.stat().st_mode)
        )
        for path in folder.rglob("*")
    }


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    return os.fsdecode(subprocess.check_output(["git", *identity, *arguments], cwd=folder))


def commit_all(folder):
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Work")


class FileTools:
    """The five tools under `ask`, and a user who gives every prompt the same answer.

    Unless the original contents are given, every file counts as unchanged since the session began.
    """

    def __init__(self, workspace, answer="deny", originals=None, bash=None):
        def is_original(path, data):
            return originals is None or originals.get(path.name) == data

        seen = SeenFiles(workspace, "session", is_original)
        tools = agent_file_tools(workspace, Permissions(workspace, "ask"), seen)
        tools += [bash] if bash else []
        self._toolbox = ToolRegistry(tools)
        self._answer = answer
        self.asked = []

    async def consent(self, request):
        self.asked.append(request.subject)
        return self._answer

    async def run(self, name, **arguments):
        return await self._toolbox.run(name, arguments, self)

    async def text(self, name, **arguments):
        result = await self.run(name, **arguments)
        assert result.ok, result.text
        return result.text

    async def error(self, name, **arguments):
        result = await self.run(name, **arguments)
        assert not result.ok and result.text.startswith("Error: "), result.text
        assert "unexpectedly" not in result.text
        return result.text
