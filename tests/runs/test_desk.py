"""The desk alone, with no server: the test says in which order calls end, and what the time is."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from hourglass.errors import Lost, Stopped
from hourglass.models import Fault
from hourglass.runs.desk import Desk
from hourglass.runs.journal import Journal
from hourglass.runs.launch import configure
from hourglass.runs.plan import make_plan
from hourglass.state import CallKey, Reply, Request, Usage
from tests.helpers import write_tasks

STAGES = ("induce", "deduce", "implement")
THROTTLED = Fault(kind="throttled", message="Slow down.", status=429)
DROPPED = Fault(kind="transient", message="The connection was dropped.")


def costing(dollars):
    """A reply of GPT-5.5."""
    return Reply(text="", usage=Usage(calls=1, output_tokens=round(dollars / 30e-6), cost_usd=dollars))


class Sitting:
    """Samples of three calls each, at one desk."""

    def __init__(self, plan, journal, clock):
        self.desk, self.clock, (self.model,) = Desk(plan, journal), clock, plan.kit.models
        self.flying, self.finished, self.tasks = [], 0, []

    async def start(self, samples):
        self.tasks = [asyncio.create_task(self._draw(index)) for index in range(samples)]
        await self.wait(0)
        return self

    async def _draw(self, index):
        with self.desk.drawing("hourglass", "t0", index):
            for stage in STAGES:
                key = CallKey("hourglass", "t0", index, stage, 0, 0)
                while not await self.desk.admit(key, self.model, Request(parts=("Go.",))):
                    self.flying.append(outcome := asyncio.Future())
                    await self.desk.settle(key, await outcome)
            self.finished += 1

    async def end(self, outcome, position=0):
        self.flying.pop(position).set_result(outcome)
        await self.wait(0)

    async def wait(self, seconds):
        """Move the clock on, and let all that can happen by then happen."""
        self.clock.now += seconds
        for _ in range(20):
            await asyncio.sleep(0)


@pytest.fixture
async def sit(tmp_path, monkeypatch):
    clock, sittings, journals = SimpleNamespace(now=1000.0), [], []
    monkeypatch.setattr(asyncio.get_running_loop(), "time", lambda: clock.now)
    for module in ("gate", "throttle", "retries"):
        monkeypatch.setattr(f"hourglass.runs.desk.{module}.time", SimpleNamespace(monotonic=lambda: clock.now))

    async def sit(samples, **options):
        plan = make_plan(configure("arc", data=write_tasks(tmp_path / "tasks"), model="openai:gpt-5.5", **options))
        journals[:] = journals or [Journal.create(tmp_path / "run", plan.manifest, plan.problems.values())]
        sittings.append(Sitting(plan, journals[0], clock))
        return await sittings[-1].start(samples)

    yield sit
    tasks = [task for sitting in sittings for task in sitting.tasks]
    for task in tasks:
        task.cancel()
    ends = await asyncio.gather(*tasks, return_exceptions=True)
    journals[0].close()
    assert all(isinstance(end, Stopped | Lost | asyncio.CancelledError | None) for end in ends), ends


@pytest.mark.parametrize("seed", range(8))
async def test_replies_of_very_unequal_length_overshoot_by_less_than_one_call(sit, seed):
    rng, prices, widest = random.Random(seed), [], 0
    run = await sit(100, concurrency=100, budget=40)
    while run.flying:
        widest = max(widest, len(run.flying))
        prices.append(min(3.8, rng.lognormvariate(-1.2, 0.8)))
        await run.end(costing(prices[-1]), rng.randrange(len(run.flying)))
    assert 40 - 1.04 * max(prices) <= sum(prices) <= 40 + max(prices) and widest >= 10
    assert 3 * run.finished >= 0.95 * len(prices)  # The money went to samples that finished.


async def test_a_small_budget_starts_narrow_says_so_and_widens(sit):
    run = await sit(100)
    assert len(run.flying) == 2 and "2 in flight (a higher --budget" in run.desk.delay()
    for _ in range(40):
        await run.end(costing(0.01))
    assert len(run.flying) > 10


async def test_calls_that_are_cut_off_count_against_the_budget_in_later_sittings_too(sit):
    run = await sit(5, concurrency=1, patience=10**6)
    await run.end(costing(0.9))
    attempts = 0
    while run.flying:
        await run.wait(600)
        await run.end(DROPPED)
        attempts += 1
    assert attempts <= 10 / 0.9 and f"cut off ({attempts})" in str(run.desk.halted)
    assert run.desk.spent.cost_usd == 0.9
    again = await sit(5)
    assert not again.flying and "cut off" in str(again.desk.halted)


@pytest.mark.parametrize(("fault", "seconds"), [(DROPPED, 1), (DROPPED.model_copy(update={"status": 503}), 600)])
async def test_an_outage_costs_nothing(sit, fault, seconds):
    run = await sit(1, budget=0.5, patience=10**6)
    for _ in range(50):
        await run.wait(seconds)
        await run.end(fault)
        await run.wait(30)
    assert run.flying and not run.desk.halted


async def test_retry_after_holds_back_the_whole_run(sit):
    run = await sit(2)
    await run.end(THROTTLED.model_copy(update={"retry_after": 60}))
    await run.end(costing(0.01))
    await run.wait(59)
    assert not run.flying
    await run.wait(2)
    assert len(run.flying) == 2


async def test_concurrency_falls_to_what_the_provider_takes_and_rises_again(sit):
    run = await sit(100, concurrency=20, budget=1000)
    for _ in range(16):
        await run.end(THROTTLED)
    await run.wait(60)
    assert len(run.flying) == 4
    for _ in range(100):
        await run.end(costing(0.01))
    assert len(run.flying) == 20


async def test_a_flex_tier_that_sheds_every_other_call_does_not_narrow_the_run(sit):
    run = await sit(200, concurrency=20, budget=1000, tier="flex")
    for _ in range(60):
        await run.end(Fault(kind="shed", message="No room."))
        await run.end(costing(0.01))
        await run.wait(1)
    assert len(run.flying) == 20


@pytest.mark.parametrize("limit", [{"rpm": 6}, {"tpm": 6000}])
async def test_requests_and_tokens_a_minute_are_kept_to(sit, limit):
    run = await sit(100, concurrency=1, **limit)
    for _ in range(120):
        if run.flying:
            await run.end(costing(0.03))  # A thousand tokens.
        await run.wait(1)
    assert run.desk.spent.calls in (11, 12)
