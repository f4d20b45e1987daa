"""The crew on Ray: workers on every node, kept alive, and samples drawn again when theirs dies."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from hourglass.actors import nodes
from hourglass.actors.cores import Cores
from hourglass.actors.crew import Crew, Employer, roomy
from hourglass.actors.line import Died, outcome_of
from hourglass.actors.nodes import Node, Nodes, log
from hourglass.actors.parcels import pack
from hourglass.actors.posts import Post, posted
from hourglass.actors.remote import called_by_driver
from hourglass.actors.session import connected
from hourglass.actors.worker import Kit
from hourglass.domains.sample import Job
from hourglass.errors import Lost, Stopped, UserError
from hourglass.models import preflight
from hourglass.state import Outcome

T = TypeVar("T")
ROLL_CALL = 1.0
"""Seconds between two looks at the cluster's nodes."""
WARDS = 4
"""The groups into which suspects are split, and how many of their workers run at once."""
MAX_KILLERS = 8
"""A run stops when this many samples in a row each kill a worker."""


@asynccontextmanager
async def on_ray(kit: Kit, driver: Employer, workers: int, address: str | None) -> AsyncIterator[Crew]:
    """`workers` on each node of the cluster at `address`, or of a private Ray."""
    for model in kit.models:
        if called_by_driver(model) or not address:  # local workers share our environment, so do not wait for theirs
            preflight(model)
    if not address:
        kit.domain.preflight()
    crew = RayCrew(Nodes(kit), driver, workers)
    async with connected(address):
        try:
            await crew.muster()
            with roomy():
                yield crew
        finally:
            await crew.aclose()


@dataclass
class Ward:
    """A worker of their own for samples that were on two workers when those died."""

    post: asyncio.Future[Post] = field(default_factory=asyncio.Future)
    emptied: asyncio.Event = field(default_factory=asyncio.Event)
    admitted: int = 0
    left: int = 0


class RayCrew:
    def __init__(self, cluster: Nodes, driver: Employer, workers: int) -> None:
        self._nodes, self._driver, self._workers = cluster, driver, workers
        self._cores = Cores(cluster)
        self._front = _Front(driver, self._cores)
        self._posts: dict[Post, Node] = {}
        self._staffed: set[Node] = set()
        self._changed = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._wards: dict[tuple[Post, int], Ward] = {}
        self._ward_slots = asyncio.Semaphore(WARDS)
        self._killers = 0
        self._mustered = False
        self._bug: BaseException | None = None

    async def muster(self) -> None:
        """Wait until every node that is there now has passed its check."""

        def all_present() -> bool:
            present = Counter(self._posts.values())
            return bool(present) and all(present[node] == self._workers for node in self._nodes.alive)

        await self._nodes.refresh()
        if not self._nodes.alive:
            log.warning("Waiting for a node with CPUs to join the cluster.")
        self._spawn(self._call_the_roll())
        await self._until(lambda: all_present() or self._nodes.refused)
        if self._nodes.refused:
            raise next(iter(self._nodes.refused.values()))
        if not self._posts:
            raise UserError(f"No worker started in {nodes.PATIENCE:.0f} s. See that `ray status` lists CPUs.")
        self._mustered = True

    async def draw(self, job: Job) -> Outcome:
        """A sample outlives its worker: its journaled calls return at once on the next.

        It may itself be the killer, among a thousand bystanders. So from their second death on, a worker's samples
        are split among spare workers, until only one that died alone is given up.
        """
        ward, deaths = None, 0
        while True:
            async with self._place(ward) as post:
                try:
                    outcome = await post.draw(job)
                except Died:
                    self._driver.abandon(job.method, job.task.id, job.index)
                else:
                    self._killers = 0
                    return outcome
            if ward and ward.admitted == 1:
                self._killers += 1
                cause = "crashed or hung every worker that drew it. Run it without Ray to see why."
                raise (Lost if self._killers < MAX_KILLERS else Stopped)(f"A sample of {job.task.id} {cause}")
            deaths += 1
            ward = self._ward(post) if deaths > 1 else None

    async def compute(self, function: Callable[..., T], *args: Any) -> T:
        return cast(T, outcome_of(await self._cores.run(pack((function, args)))))

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._cores.aclose()

    async def _call_the_roll(self) -> None:
        while True:
            for node in set(self._nodes.alive) - self._staffed:
                self._staffed.add(node)
                for _ in range(self._workers):
                    self._spawn(self._staff(node))
            self._cores.grow()
            self._changed.set()
            await asyncio.sleep(ROLL_CALL)
            await self._nodes.refresh()

    async def _staff(self, node: Node) -> None:
        """Keep one worker on a node for as long as the node lives."""
        while node in self._nodes.usable:
            try:
                async with posted(self._nodes, node, self._front) as post:
                    self._posts[post] = node
                    self._changed.set()
                    await asyncio.wait([post.carrying])
                    del self._posts[post]
                    log.warning("A worker on node %s died. Its samples go on elsewhere.", node.name)
            except Died:
                await asyncio.sleep(ROLL_CALL)
            except (UserError, Stopped) as error:
                if self._mustered and node not in self._nodes.refused:
                    log.warning("Node %s is not used. %s", node.name, error)
                self._nodes.refused[node] = UserError(f"Ray node {node.name}: {error}")

    async def _least_busy(self) -> Post:
        if not await self._until(lambda: any(not post.carrying.done() for post in self._posts)):
            raise Stopped(f"The cluster had no worker for {nodes.PATIENCE:.0f} s. Add a node, then resume.")
        return min((post for post in self._posts if not post.carrying.done()), key=lambda post: post.load)

    @asynccontextmanager
    async def _place(self, ward: Ward | None) -> AsyncIterator[Post]:
        try:
            yield await (asyncio.shield(ward.post) if ward else self._least_busy())
        finally:
            if ward:
                ward.left += 1
                if ward.left == ward.admitted:
                    ward.emptied.set()

    def _ward(self, dead: Post) -> Ward:
        wards = [self._wards.setdefault((dead, number), Ward()) for number in range(WARDS)]
        ward = min(wards, key=lambda ward: ward.admitted)
        if not ward.admitted:
            self._spawn(self._open(ward))
        ward.admitted += 1
        return ward

    async def _open(self, ward: Ward) -> None:
        async with self._ward_slots, AsyncExitStack() as stack:
            while not ward.post.done():
                try:
                    node = self._posts[await self._least_busy()]
                    ward.post.set_result(await stack.enter_async_context(posted(self._nodes, node, self._front)))
                except Died:
                    await asyncio.sleep(ROLL_CALL)
                except Exception as error:
                    ward.post.set_exception(error)
            await ward.emptied.wait()

    async def _until(self, condition: Callable[[], object]) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(nodes.PATIENCE):
                while not (condition() or self._bug):
                    self._changed.clear()
                    await self._changed.wait()
        if self._bug:
            raise self._bug
        return bool(condition())

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            self._bug = self._bug or (None if task.cancelled() else task.exception())
            self._changed.set()

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)


class _Front:
    """What workers may ask for: all that the driver offers, and its cores."""

    def __init__(self, driver: Employer, cores: Cores) -> None:
        self._driver = driver
        self.forward = cores.run

    def __getattr__(self, name: str) -> Any:
        return getattr(self._driver, name)
