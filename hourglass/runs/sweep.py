"""The driver: it hands samples to the pool, scores what comes back, and journals it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from itertools import chain, filterfalse, product
from typing import Any, Self, TypeVar

from hourglass.actors.pool import Pool, open_pool
from hourglass.domains.contract import graded
from hourglass.domains.sample import Job
from hourglass.errors import Lost, blamed
from hourglass.models import Fault, ModelSpec
from hourglass.runs.desk import Desk
from hourglass.runs.journal import Journal
from hourglass.runs.plan import Plan
from hourglass.runs.progress import Progress
from hourglass.runs.replay import Reuse
from hourglass.state import CallKey, Reply, Request, Result

T = TypeVar("T")


class Sweep:
    """It is the `Driver` that workers talk to."""

    pool: Pool
    journal: Journal
    desk: Desk
    progress: Progress

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.domain = plan.kit.domain
        self._earlier = Reuse(plan.settings.reuse, plan.manifest) if plan.settings.reuse else None

    @classmethod
    @asynccontextmanager
    async def start(cls, plan: Plan, open_journal: Callable[[], Journal]) -> AsyncIterator[Self]:
        """Workers and problems are checked before the journal opens, so that a faulty set-up leaves no run behind."""
        sweep = cls(plan)
        async with open_pool(plan.kit, sweep, plan.settings.workers, plan.settings.ray) as sweep.pool:
            await each(plan.problems.values(), lambda problem: sweep._judge(sweep.domain.audit, problem), 64)
            sweep.journal = open_journal()
            async with Desk(plan, sweep.journal, sweep._earlier) as sweep.desk:
                with Progress(plan, sweep.desk) as sweep.progress:
                    yield sweep

    async def grid(self) -> None:
        """k samples of each method on each task. Every task gets one before any gets two, in case the run stops."""
        methods = self.plan.kit.methods
        lost = {(index, task, method) for method in methods for task, index, _ in self.journal.losses(method)}
        cells = product(range(self.plan.settings.samples), self.plan.problems, methods)

        async def fill(cell: tuple[int, str, str]) -> None:
            index, task, method = cell
            stored = self.journal.result(method, task, index)
            if result := stored or await self.sample(method, task, index):
                self.progress.add(task, result.score, fresh=not stored)

        await each(chain(filterfalse(lost.__contains__, cells), sorted(lost)), fill, self.desk.width)

    async def sample(self, method: str, task: str, index: int) -> Result | None:
        """The sample's result, from the journal if it is there. None if it is lost, or the run has halted."""
        problem, settings = self.plan.problems[task], self.plan.settings
        result = self.journal.result(method, task, index)
        if not result and not self.desk.halted:
            job = Job(method=method, task=problem.task, index=index, rounds=settings.rounds, seed=settings.seed)
            with self.guard(job):
                outcome = await self.pool.draw(job)
                score = await self._judge(graded, self.domain, problem, outcome)
                result = self.journal.add_result(method, task, index, outcome, score)
        return result

    @contextmanager
    def guard(self, job: Job) -> Iterator[None]:
        """A loss is noted. Any other error halts the run, and is raised once the calls in flight are stored."""
        sample = job.method, job.task.id, job.index
        with self.desk.drawing(*sample):
            try:
                try:
                    yield
                except Lost as loss:
                    if not self.desk.is_posted(*sample):
                        self.journal.add_loss(*sample, str(loss))
            except Exception as error:
                self.desk.halt(error)

    async def _judge(self, function: Callable[..., T], *args: Any) -> T:
        """Run code that sees answers: here if it is cheap, and never on a sample's worker."""
        return await self.pool.compute(blamed, function, *args) if self.domain.costly else blamed(function, *args)

    async def admit(self, key: CallKey, model: ModelSpec, request: Request) -> Reply | Fault | None:
        return await self.desk.admit(key, model, request)

    async def settle(self, key: CallKey, outcome: Reply | Fault) -> None:
        await self.desk.settle(key, outcome)

    def abandon(self, method: str, task: str, sample: int) -> None:
        self.desk.abandon(method, task, sample)

    async def recall(self, method: str, task: str, sample: int) -> list[tuple[CallKey, Request]]:
        reusable = self._earlier.requests(method, task, sample) if self._earlier else {}
        return list((reusable | self.journal.requests(method, task, sample)).items())

    async def consult(self, task: str, question: Any) -> Any:
        return await self._judge(self.domain.oracle, self.plan.problems[task], question)


async def each(items: Iterable[T], work: Callable[[T], Awaitable[object]], width: int) -> None:
    """Work through the items in order, `width` at a time, so that memory does not grow with their number."""
    slots = asyncio.Semaphore(width)
    try:
        async with asyncio.TaskGroup() as group:
            for item in items:
                await slots.acquire()
                group.create_task(work(item)).add_done_callback(lambda _: slots.release())  # type: ignore[arg-type]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
