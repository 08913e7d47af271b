import pytest

from goaltui.model.api import ModelError, Prompt, Reply
from goaltui.model.retry import complete_with_retries

GOOD = Reply([], "end_turn")


class FakeOutage:
    """The model, the listener and the clock in one, so that an hour takes no time."""

    def __init__(self, seconds, failure=None, has_answered=True):
        self.ends, self.has_answered = seconds, has_answered
        self.failure = failure or ModelError("transient", "Overloaded.")
        self.now, self.waits, self.prompts = 0.0, [], 0

    async def complete(self, prompt, listener):
        if self.now >= self.ends:
            return GOOD
        if isinstance(self.failure, Reply):
            return self.failure
        raise self.failure

    def discarded(self):
        pass

    async def wait_to_retry(self, cause, attempt, seconds):
        self.waits.append(seconds)
        self.now += seconds

    async def before_attempt(self):
        self.prompts += 1

    async def retry(self):
        return await complete_with_retries(
            self, Prompt("model", "", ()), self, 7200, lambda: self.now
        )


async def test_an_hours_outage_is_outlasted_with_budgets_checked_at_each_try():
    outage = FakeOutage(3600)
    assert await outage.retry() is GOOD
    assert max(outage.waits) <= 60 and outage.prompts == len(outage.waits) + 1 < 100


@pytest.mark.parametrize(("has_answered", "retry_for"), [(True, 7200), (False, 30)])
async def test_retries_run_out_with_the_apis_message(has_answered, retry_for):
    outage = FakeOutage(1e9, has_answered=has_answered)
    with pytest.raises(ModelError, match="Overloaded"):
        await outage.retry()
    assert outage.now == pytest.approx(retry_for)


async def test_retry_after_is_obeyed():
    outage = FakeOutage(1, ModelError("transient", "Slow down.", retry_after=90))
    await outage.retry()
    assert outage.waits == [90]


async def test_a_wait_of_days_is_reported_at_once():
    outage = FakeOutage(1e9, ModelError("transient", "Slow down.", retry_after=4e6))
    with pytest.raises(ModelError, match="asks for a wait of 1111h"):
        await outage.retry()
    assert not outage.waits


@pytest.mark.parametrize(
    ("stop_reason", "fault", "tries"),
    [
        ("refusal", "refusal", 1),
        ("model_context_window_exceeded", "overflow", 1),
        ("schema_enforcement_failed", "garbled", 5),
    ],
)
async def test_an_unusable_reply_is_never_returned(stop_reason, fault, tries):
    outage = FakeOutage(1e9, Reply([], stop_reason))
    with pytest.raises(ModelError) as raised:
        await outage.retry()
    assert (raised.value.fault, outage.prompts) == (fault, tries)


async def test_a_refusal_keeps_its_reason():
    with pytest.raises(ModelError, match="It may be malware"):
        await FakeOutage(1e9, Reply([], "refusal", stop_details="It may be malware.")).retry()
