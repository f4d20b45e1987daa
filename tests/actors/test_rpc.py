"""Two ends of a channel in one process, with the batches carried by hand."""

import asyncio
import random
import threading

import pytest

from hourglass.actors.rpc import Channel, Died
from hourglass.errors import Lost, Stopped, UserError


class Served:
    def __init__(self):
        self.begun, self.ended = [], []

    async def echo(self, value, turns=0):
        self.begun.append(value)
        try:
            for _ in range(turns):
                await asyncio.sleep(0)
            return value
        finally:
            self.ended.append(value)

    async def fail(self, error):
        raise error

    async def fail_oddly(self):
        raise ValueError(threading.Lock())


async def carry(source, target):
    while True:
        target.receive(await source.next_batch())


@pytest.fixture
async def ends():
    served = Served()
    near, far = Channel(), Channel(echo=served.echo, fail=served.fail, fail_oddly=served.fail_oddly)
    carriers = [asyncio.create_task(carry(near, far)), asyncio.create_task(carry(far, near))]
    yield near, far, served, carriers
    for carrier in carriers:
        carrier.cancel()


@pytest.mark.parametrize("seed", range(20))
async def test_wherever_a_channel_is_closed_each_call_ran_at_most_once_and_gets_its_own_answer_or_none(ends, seed):
    near, far, served, carriers = ends
    rng = random.Random(seed)
    calls = [asyncio.create_task(near.call("echo", number, rng.randrange(20))) for number in range(300)]
    for _ in range(rng.randrange(1, 40)):
        await asyncio.sleep(0)
    for carrier in carriers:
        carrier.cancel()
    await far.close()
    await near.close()
    for number, got in enumerate(await asyncio.gather(*calls, return_exceptions=True)):
        assert isinstance(got, Died) or got == number
    assert served.begun == list(range(len(served.begun))) == sorted(served.ended)
    with pytest.raises(Died):
        await near.call("echo", 0)


@pytest.mark.parametrize("kind", [UserError, Stopped, Lost])
async def test_our_errors_keep_their_kind_and_words(ends, kind):
    with pytest.raises(kind, match=r"^the cause$"):
        await ends[0].call("fail", kind("the cause"))


async def test_a_bug_keeps_its_kind_and_traceback_but_not_a_key(ends, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "very-secret")
    with pytest.raises(KeyError) as raised:
        await ends[0].call("fail", KeyError("very-secret"))
    assert "in fail\n" in raised.value.__notes__[0]
    assert "very-secret" not in raised.value.__notes__[0]


async def test_an_error_that_does_not_pickle_still_arrives(ends):
    with pytest.raises(RuntimeError, match=r"(?s)ValueError.*in fail_oddly"):
        await ends[0].call("fail_oddly")


async def test_a_cancelled_call_has_begun_and_ended_at_the_other_end(ends):
    near, _, served, _ = ends
    call = asyncio.create_task(near.call("echo", "paid reply", 10**9))
    await asyncio.sleep(0)
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert served.ended == ["paid reply"]
