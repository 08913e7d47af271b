"""One session of a running agent: opening it, and choosing its model."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, RequestError, schema
from pydantic import ValidationError

from goaltui import __version__
from goaltui.agent.acp import faults
from goaltui.agent.acp.link import Broken, Link
from goaltui.agent.acp.profile import Profile, Purpose
from goaltui.config import OWN_MODEL, Settings
from goaltui.model.api import ModelError
from goaltui.sandbox.shell import Shell
from goaltui.util.codec import Json
from goaltui.util.records import replace
from goaltui.util.tasks import uninterrupted
from goaltui.util.text import duration, one_line

START_SECONDS = 60.0
LOGIN_SECONDS = 5.0
_CLIENT = {
    "protocolVersion": PROTOCOL_VERSION,
    "clientInfo": {"name": "goaltui", "version": __version__},
    "clientCapabilities": {"_meta": {"terminal_output": True}},  # for commands' exit codes
}


class Conversation:
    def __init__(self, profile: Profile, purpose: Purpose, settings: Settings) -> None:
        self.profile = profile
        self.settings = settings
        self.link = Link()
        self.id = ""
        self.is_restored = False
        self.takes_images = False
        self.model = ""
        self.models: list[str] = []
        self.cost: float | None = None  # the total that the agent last reported
        self.unsent: list[str] = []  # text to put before the next prompt
        self._purpose = purpose
        self._own_model = ""
        self._model_option = ""

    async def open(
        self, shell: Shell, words: list[str], folder: Path, system: str, earlier_id: str = ""
    ) -> None:
        """Starts the agent, with the earlier session if it can restore that one."""
        try:
            grant = await asyncio.to_thread(self.profile.grant, self._purpose, bool(shell.sandbox))
            if self._purpose in ("examine", "answer"):  # its empty folder is among goaltui's own
                grant = replace(grant, readable=(*grant.readable, folder))
            await self.link.start(shell, grant, words, folder)
            greeting = await self._ask("initialize", **_CLIENT)
            if (version := greeting.get("protocolVersion")) != PROTOCOL_VERSION:
                raise Broken(f"speaks version {version} of the protocol, and goaltui speaks 1")
            abilities = schema.InitializeResponse.model_validate(greeting).agent_capabilities
            await self._open_session(
                abilities or schema.AgentCapabilities(), folder, system, earlier_id
            )
        except BaseException as error:
            await uninterrupted(self.link.stop())
            if isinstance(error, ValidationError):
                raise Broken("gave an answer that is not the Agent Client Protocol") from None
            raise

    async def require_login(self) -> None:
        """Some agents open a session while they are signed out, but say so if they are asked."""
        with suppress(RequestError, TimeoutError):
            async with asyncio.timeout(LOGIN_SECONDS):
                if (await self.link.request("auth/status")).get("state") == "unauthenticated":
                    raise faults.failure(self.profile, -32000, "it found no login", None)

    async def choose_model(self, name: str) -> str:
        """Returns a warning if the agent refuses the model."""
        name = self._own_model if name == OWN_MODEL else name
        if name == self.model:
            return ""
        method, given = "session/set_model", {"modelId": name}
        if self._model_option:
            method = "session/set_config_option"
            given = {"configId": self._model_option, "value": name}
        try:
            await self._ask(method, sessionId=self.id, **given)
        except ModelError:
            offered = f" It offers {one_line(', '.join(self.models), 400)}." * bool(self.models)
            return f"{self.profile.title} has no model {name}, so it keeps its own.{offered}"
        self.model = name
        return ""

    async def _open_session(
        self, abilities: schema.AgentCapabilities, folder: Path, system: str, earlier_id: str
    ) -> None:
        stance = self.profile.stance(self._purpose)
        can = abilities.session_capabilities or schema.SessionCapabilities()
        self.takes_images = bool((kinds := abilities.prompt_capabilities) and kinds.image)
        given: Json = {"cwd": str(folder), "mcpServers": [], "_meta": stance.meta}
        if can.system_prompt:
            replaces = self._purpose in ("examine", "answer") and can.system_prompt.mode
            content = [{"type": "text", "text": system}]
            mode = "override" if replaces else "append"
            given["systemPrompt"] = {"mode": mode, "content": content}
        if earlier_id and (can.resume or abilities.load_session):
            with suppress(ModelError):  # the session may be gone
                method = "session/resume" if can.resume else "session/load"
                opened = await self._ask(method, sessionId=earlier_id, **given)
                opened["sessionId"], self.is_restored = earlier_id, True
        if not self.is_restored:
            opened = await self._ask("session/new", **given)
            self.unsent = [] if can.system_prompt else [system]
        session = schema.NewSessionResponse.model_validate(opened)
        self.id = session.session_id
        self._list_models(session, opened.get("models"))
        if stance.mode:
            await self._ask("session/set_mode", sessionId=self.id, modeId=stance.mode)

    def _list_models(self, session: schema.NewSessionResponse, older_form: Any) -> None:
        match older_form:
            case {"currentModelId": str(current), "availableModels": list(listed)}:
                self.model, self.models = current, [str(each.get("modelId")) for each in listed]
        for option in session.config_options or ():
            if option.category == "model" and option.type == "select":
                self._model_option, self.model = option.id, option.current_value
                values = (v for each in option.options for v in getattr(each, "options", [each]))
                self.models = [each.value for each in values]
        self._own_model = self.model

    async def _ask(self, method: str, **params: Any) -> Json:
        try:
            async with asyncio.timeout(START_SECONDS):
                return await self.link.request(method, **params)
        except RequestError as error:
            raise faults.failure(self.profile, error.code, str(error), error.data) from None
        except TimeoutError:
            silent = f"did not answer in {duration(START_SECONDS)}"
            raise Broken(self.link.not_the_protocol() if self.link.noise else silent) from None
