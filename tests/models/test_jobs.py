from contextlib import aclosing

import pytest

from hourglass.models import ModelSpec
from hourglass.models.jobs import connect_jobs
from hourglass.state import Request
from tests.loopback import Answer, Failure
from tests.loopback.batches import BatchLoopback

SCRIPT = {
    "fine": Answer("Done.", thinking="Hmm.", input_tokens=10_000, output_tokens=1_000),
    "cut": Answer(finish="truncated"),
    "broken": Failure("server"),
    "long": Failure("too_long"),
}
REQUESTS = {name: Request(parts=(name,)) for name in SCRIPT}


async def test_a_job_answers_each_request_by_name_at_half_price(wire):
    states = iter(["running", "completed"])
    with BatchLoopback(SCRIPT.get, ending=lambda job: next(states)) as server:
        async with aclosing(connect_jobs(ModelSpec(**server.model(wire), tier="batch", effort="high"))) as jobs:
            assert await jobs.find("label", 0) is None
            job = await jobs.submit("label", REQUESTS)
            assert await jobs.find("label", 0) == job
            assert await jobs.collect(job, REQUESTS) is None
            answers = await jobs.collect(job, REQUESTS)
    assert (answers["fine"].text, answers["fine"].served["tier"]) == ("Done.", "batch")
    assert answers["fine"].usage.cost_usd == pytest.approx(0.016 if wire == "gemini" else 0.04)
    assert (answers["cut"].finish, answers["broken"].kind, answers["long"].kind) == (
        "truncated",
        "transient",
        "rejected",
    )
    assert "high" in str(server.requests[0]).lower()


@pytest.mark.parametrize(("ending", "kind"), [("expired", "transient"), ("cancelled", "quota")])
async def test_a_job_that_ends_early_keeps_the_replies_that_it_reached(wire, ending, kind):
    with BatchLoopback(lambda prompt: prompt, ending=lambda job: ending) as server:
        async with aclosing(connect_jobs(ModelSpec(**server.model(wire), tier="batch"))) as jobs:
            answers = await jobs.collect(await jobs.submit("label", REQUESTS), REQUESTS)
    assert [answers[name].text for name in ("fine", "cut")] == ["fine", "cut"]
    assert [answers[name].kind for name in ("broken", "long")] == [kind, kind]
