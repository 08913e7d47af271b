"""What a long goal costs, with the whole core and a cache that expires."""

import pytest

from tests.bench.cost import CHECK_SECONDS, run_goal


@pytest.mark.slow
async def test_slow_checks_cost_little_more_and_quick_ones_nothing_more():
    slow, quick = await run_goal(CHECK_SECONDS), await run_goal(0)
    assert slow.usd <= 1.3 * quick.usd
    assert (slow.charged, quick.charged) == pytest.approx((slow.usd, quick.usd))
    assert not quick.api.refreshes and not any(usage.cache_write_1h for _, usage in quick.usages)
    for bill in (slow, quick):  # the conversation is written once, and never again
        assert sum(usage.cache_write > 50_000 for _, usage in bill.usages) == 1
