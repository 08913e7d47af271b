"""Remembers what a server allows for each model, from its listing and from its errors."""

from collections import defaultdict
from collections.abc import Iterator

import anthropic

from goaltui.model.api import Prompt
from goaltui.model.features import Feature
from goaltui.model.listing import find_listing
from goaltui.model.names import claude_in
from goaltui.model.rejection import Rejection
from goaltui.model.traits import Traits, traits_of
from goaltui.util import debug_log
from goaltui.util.records import replace


class Catalog:
    def __init__(self, client: anthropic.AsyncAnthropic | None, context_window: int | None) -> None:
        """With no client, everything is assumed from the model's name."""
        self._client = client
        self._context_window = context_window
        self._listed: dict[str, Traits] = {}
        self._refused: dict[str, frozenset[Feature]] = defaultdict(frozenset)
        self._given_notices: set[str] = set()

    async def traits(self, model: str) -> Traits:
        if not (traits := self._listed.get(model)):
            listing = await find_listing(self._client, model) if self._client else None
            traits = self._listed[model] = traits_of(model, listing, self._context_window)
            debug_log.write("model", model=model, window=traits.window, server=traits.server)
        return replace(traits, unsupported=traits.unsupported | self._refused[model])

    def forget_listings(self) -> None:
        """Forgets the listings. A server that was down may come back with another window."""
        self._listed.clear()

    def learn_from(self, model: str, rejection: Rejection) -> None:
        if rejection.status == 503:
            self.forget_listings()
        elif rejection.window and model in self._listed:
            self._listed[model] = _with_window(self._listed[model], rejection.window)

    def remember_refused(self, model: str, features: frozenset[Feature]) -> None:
        self._refused[model] |= features

    def new_notices(self, prompt: Prompt, traits: Traits) -> tuple[str, ...]:
        new = tuple(n for n in self._notices(prompt, traits) if n not in self._given_notices)
        self._given_notices.update(new)
        return new

    def _notices(self, prompt: Prompt, traits: Traits) -> Iterator[str]:
        model, refused = prompt.model, self._refused[prompt.model]
        for feature in refused:
            yield f"The server refuses {feature.description} for {model}. Requests now omit this."
        if prompt.effort and Feature.EFFORT in traits.unsupported - refused:
            yield f"{model} has no effort levels, so the effort setting is not sent."
        if traits.window_warning and (traits.server or not claude_in(model)):
            yield f"{model}: {traits.window_warning}"


def ways_to_send_less(traits: Traits, rejection: Rejection) -> Iterator[Traits]:
    """Yields traits that leave out something that the error names, the smallest change first."""
    if rejection.window and Feature.LONG_REPLIES.is_named_in(rejection.message):
        yield _with_window(traits, rejection.window)  # this also lowers `max_tokens`
    for feature in Feature:
        if rejection.blames_request and feature.is_named_in(rejection.message):
            yield replace(traits, unsupported=traits.unsupported | {feature})


def _with_window(traits: Traits, window: int) -> Traits:
    return replace(traits, window=min(window, traits.window), window_is_assumed=False)
