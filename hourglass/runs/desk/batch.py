"""The batch tier: each wave of ready calls leaves as a provider's job, at half price."""

import asyncio
import math
import secrets
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import aclosing
from itertools import count
from typing import Any, Protocol, TypeVar

from hourglass.errors import UserError
from hourglass.models import Fault, ModelSpec, faults
from hourglass.models.jobs import Jobs, connect_jobs
from hourglass.models.network import CALL_SECONDS
from hourglass.runs.desk.pending import Ledger, Pending
from hourglass.runs.desk.retries import Retries, backoff, outage, refuse_lasting
from hourglass.runs.replay import Reuse
from hourglass.state import CallKey, Reply, Request

T = TypeVar("T")
Answers = dict[str, Reply | Fault]
WIDTH = 5000
"""Samples that wait in memory for their jobs."""
QUIET, LONGEST_GATHERING = 0.2, 120.0
FIRST_POLL, SLOWEST_POLL = 0.2, 60.0
MOST_CALLS = 50_000
CLOCK_ERROR = 86_400


class Office(Protocol):
    """What batches need of the desk."""

    retries: Retries

    def all_waiting(self) -> bool: ...
    def reserve(self, call: Pending) -> None: ...
    def deliver(self, call: Pending, answer: Reply | Fault) -> None: ...
    def halt(self, cause: Exception) -> Exception: ...


class Batches:
    def __init__(self, ledger: Ledger, desk: Office) -> None:
        self._ledger, self._desk = ledger, desk
        self.out: dict[CallKey, asyncio.Future[Reply | Fault | None]] = {}
        """The answer to each call that is in a job or waits for one. It is None once the run has halted."""
        self._ready: dict[ModelSpec, deque[Pending]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._room, self._enqueued = math.inf, 0
        """Bytes of prompts that the provider's queue has been seen to take, and those now in it."""
        self._inherited: dict[str, asyncio.Task[Answers | Fault]] = {}
        self._reached: set[ModelSpec] = set()
        self.trouble: Fault | None = None
        """Why the last step of the batch API failed, if it did."""

    def adopt(self) -> None:
        """Follow the jobs of an earlier sitting, whatever the tier is now: they are paid for."""
        for label, job, calls in self._ledger.jobs():
            for call in calls:
                self._desk.reserve(call)
                self.out[call.key] = asyncio.Future()
            self._spawn(self._follow(label, job, calls, maybe_sent=True))

    def inherit(self, call: Pending, name: str, earlier: Reuse, label: str) -> None:
        """Take the reply of that name from a job of the reused run. If there is none, the call is made as usual."""

        async def collect() -> Answers | Fault:
            job, requests = earlier.contents(label)
            model = call.model.model_copy(update={"tier": None})  # So a job that is gone or was never made is given up.
            return await self._outcome(model, label, job, requests, maybe_sent=True)

        async def take() -> None:
            answers = await self._inherited[label]
            answer = answers if isinstance(answers, Fault) else answers[name]
            self._answer(call, answer if isinstance(answer, Reply) else Fault(kind="transient", message=answer.message))

        if label not in self._inherited:
            self._inherited[label] = self._spawn(collect())
        self.out[call.key] = asyncio.Future()
        self._spawn(take())

    def add(self, call: Pending) -> None:
        self.out[call.key] = asyncio.Future()
        if call.model not in self._ready:
            self._ready[call.model] = deque()
            self._spawn(self._gather(call.model))
        self._ready[call.model].append(call)

    def stop(self) -> None:
        """Jobs go on at the provider, and `resume` collects them."""
        for task in self._tasks:
            task.cancel()
        for answer in self.out.values():
            answer.set_result(None)
        self.out.clear()

    async def aclose(self) -> None:
        self.stop()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        def ended(task: asyncio.Task[T]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self._desk.halt(error)

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)
        return task

    def _answer(self, call: Pending, answer: Reply | Fault) -> None:
        self._desk.deliver(call, answer)
        self.out.pop(call.key).set_result(answer)

    async def _gather(self, model: ModelSpec) -> None:
        """A wave is complete when every sample waits for a call. One slow check does not hold it up for long."""
        ready, deadline = self._ready[model], time.monotonic() + LONGEST_GATHERING
        while ready:
            before = len(ready)
            await asyncio.sleep(QUIET)
            if (len(ready) == before and self._desk.all_waiting()) or time.monotonic() > deadline:
                while calls := self._take(ready, connect_jobs(model).max_bytes):
                    label = f"hourglass-{secrets.token_hex(8)}-{time.time():.0f}"
                    self._ledger.add(calls, label)  # First, so that a crash while submitting leaves a trace.
                    self._spawn(self._follow(label, None, calls, maybe_sent=False))
                    await asyncio.sleep(0)
        del self._ready[model]

    def _take(self, ready: deque[Pending], most: int) -> list[Pending]:
        calls: list[Pending] = []
        room = min(most, self._room - self._enqueued)
        while ready and len(calls) < MOST_CALLS:
            room -= _size(ready[0])
            if room < 0 and (calls or self._enqueued):
                break
            calls.append(ready.popleft())
        return calls

    async def _follow(self, label: str, job: str | None, calls: list[Pending], *, maybe_sent: bool) -> None:
        model, size = calls[0].model, sum(map(_size, calls))
        requests = {call.name: call.request for call in calls}
        self._enqueued += size
        outcome = await self._outcome(model, label, job, requests, maybe_sent=maybe_sent)
        answers: Answers = dict.fromkeys(requests, outcome) if isinstance(outcome, Fault) else outcome
        self._enqueued -= size
        if all(isinstance(answer, Fault) and answer.kind == "throttled" for answer in answers.values()):
            self._room = max(self._enqueued, size / 2)
        for call in calls:
            self._answer(call, answers[call.name])
        self._ledger.close(label)

    async def _outcome(
        self, model: ModelSpec, label: str, job: str | None, requests: dict[str, Request], *, maybe_sent: bool
    ) -> Answers | Fault:
        """Find or make the job if its id is not known, and wait for it to end."""
        async with aclosing(connect_jobs(model.model_copy(update={"tier": "batch"}))) as jobs:
            found = job or await self._submit(jobs, model, label, requests, maybe_sent)
            if isinstance(found, Fault):
                return found
            self._ledger.submitted(label, found)  # A reused run's label matches none of our rows.
            return await self._collect(jobs, model, found, requests)

    async def _submit(
        self, jobs: Jobs, model: ModelSpec, label: str, requests: dict[str, Request], maybe_sent: bool
    ) -> str | Fault:
        """The job's id, or why none was made, such as a queue with no room for it."""

        async def once() -> str | Fault:
            nonlocal maybe_sent
            since = int(label.rpartition("-")[2]) - CLOCK_ERROR
            if maybe_sent and (found := await jobs.find(label, since)):
                return found
            if model.tier != "batch":
                return Fault(kind="transient", message="its batch job was never made")
            maybe_sent = True  # A request can fail after the job was made.
            try:
                return await jobs.submit(label, requests)
            except Exception as error:
                if (fault := faults.from_exception(error)).kind != "throttled" and fault.status != 413:
                    raise
                await asyncio.sleep(min(fault.retry_after or 0, SLOWEST_POLL))
                return fault.model_copy(update={"kind": "throttled"})

        return await self._persist(model, once)

    async def _collect(self, jobs: Jobs, model: ModelSpec, job: str, requests: dict[str, Request]) -> Answers | Fault:
        pause = FIRST_POLL
        while (answers := await self._persist(model, lambda: jobs.collect(job, requests))) is None:
            await asyncio.sleep(pause := min(1.3 * pause, SLOWEST_POLL))
        return answers

    async def _persist(self, model: ModelSpec, step: Callable[[], Awaitable[T]]) -> T | Fault:
        """Try a step of the batch API until it works, the job is given up, or the run must stop."""
        began, strikes = time.monotonic(), count(1)
        while True:
            try:
                async with asyncio.timeout(CALL_SECONDS):
                    done = await step()
                self._reached.add(model)
                self.trouble = None
                return done
            except Exception as error:
                fault = faults.from_exception(error)
            fault = fault.model_copy(update={"message": f"{model.name}, batch API: {fault.message}"})
            if fault.status == 404 and model.tier != "batch":  # Leaving the tier gives up a job that is gone.
                return Fault(kind="transient", message=fault.message)
            if fault.status == 404:
                raise UserError(f"{fault.message.rstrip('.')}. To go on without it, resume with --tier standard.")
            refuse_lasting(fault)
            self.trouble, unreached = fault, model not in self._reached and fault.kind == "transient"
            if (failing := time.monotonic() - began) >= self._desk.retries.patience(model, unreached=unreached):
                raise outage(failing, fault)
            await asyncio.sleep(max(min(fault.retry_after or 0, SLOWEST_POLL), backoff(next(strikes))))


def _size(call: Pending) -> int:
    return len(call.request.model_dump_json().encode())
