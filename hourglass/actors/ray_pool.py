"""The pool on Ray: workers kept alive on every node, and samples drawn again when theirs dies."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from hourglass.actors.compute import ComputePool
from hourglass.actors.connection import connected
from hourglass.actors.nodes import PATIENCE, POLL, Node, Nodes, log
from hourglass.actors.pickling import pack
from hourglass.actors.pool import Pool, PoolDriver, raised_limits
from hourglass.actors.remote_worker import RemoteWorker, called_by_driver, start_worker
from hourglass.actors.rpc import Died, Handler, unwrap
from hourglass.actors.worker import Kit
from hourglass.domains.sample import Job
from hourglass.errors import Lost, Stopped, UserError
from hourglass.models import preflight
from hourglass.state import Outcome

T = TypeVar("T")
QUARANTINES = 4
"""The groups into which a dead worker's suspects are split, and how many such groups run at once."""
MAX_KILLERS = 8
"""A run stops when this many samples in a row each kill a worker."""


@asynccontextmanager
async def on_ray(kit: Kit, driver: PoolDriver, workers: int, address: str | None) -> AsyncIterator[Pool]:
    """`workers` on each node of the cluster at `address`, or of a private Ray."""
    for model in kit.models:
        if called_by_driver(model) or not address:  # local workers share our environment, so do not wait for theirs
            preflight(model)
    if not address:
        kit.domain.preflight()
    pool = RayPool(Nodes(kit), driver, workers)
    async with connected(address), aclosing(pool):
        await pool.start()
        with raised_limits():
            yield pool


@dataclass
class Quarantine:
    """A group of samples, one of which may kill workers, with a worker of its own."""

    worker: asyncio.Future[RemoteWorker] = field(default_factory=asyncio.Future)
    emptied: asyncio.Event = field(default_factory=asyncio.Event)
    entered: int = 0
    left: int = 0

    def leave(self) -> None:
        self.left += 1
        if self.left == self.entered:
            self.emptied.set()


class RayPool:
    def __init__(self, cluster: Nodes, driver: PoolDriver, workers_a_node: int) -> None:
        self._nodes, self._driver, self._workers_a_node = cluster, driver, workers_a_node
        self._compute = ComputePool(cluster)
        self._handlers: dict[str, Handler] = {
            "admit": driver.admit,
            "settle": driver.settle,
            "recall": driver.recall,
            "consult": driver.consult,
            "compute": self._compute.run,
        }
        self._workers: list[RemoteWorker] = []
        self._quarantines: dict[tuple[RemoteWorker, int], Quarantine] = {}
        self._quarantine_slots = asyncio.Semaphore(QUARANTINES)
        self._killers_in_a_row = 0
        self._started = False
        self._background: set[asyncio.Task[None]] = set()
        self._background_error: BaseException | None = None
        self._changed = asyncio.Event()

    async def start(self) -> None:
        """Wait until every node that is there now has passed its check."""

        def all_checked() -> bool:
            present = Counter(worker.node for worker in self._workers)
            return bool(present) and all(present[node] == self._workers_a_node for node in self._nodes.alive)

        await self._nodes.refresh()
        if not self._nodes.alive:
            log.warning("Waiting for a node with CPUs to join the cluster.")
        self._spawn(self._watch_nodes())
        await self._until(lambda: all_checked() or self._nodes.refused)
        if self._nodes.refused:
            raise next(iter(self._nodes.refused.values()))
        if not self._workers:
            raise UserError(f"No worker started in {PATIENCE:.0f} s. See that `ray status` lists CPUs.")
        self._started = True

    async def draw(self, job: Job) -> Outcome:
        """A sample outlives its worker: its journaled calls return at once on the next.

        It may itself be the killer, among a thousand bystanders. So from their second death on, a worker's samples
        are split among quarantines, again and again, and only one that dies alone is given up.
        """
        quarantine: Quarantine | None = None
        deaths = 0
        while True:
            try:
                worker = await (asyncio.shield(quarantine.worker) if quarantine else self._least_busy())
                outcome = await worker.draw(job)
            except Died:
                self._driver.abandon(job.method, job.task.id, job.index)
            else:
                self._killers_in_a_row = 0
                return outcome
            finally:
                if quarantine:
                    quarantine.leave()
            if quarantine and quarantine.entered == 1:
                self._killers_in_a_row += 1
                cause = f"A sample of {job.task.id} crashed or hung every worker that drew it. Run it without Ray."
                raise Lost(cause) if self._killers_in_a_row < MAX_KILLERS else Stopped(cause)
            deaths += 1
            quarantine = self._enter_quarantine(worker) if deaths > 1 else None

    async def compute(self, function: Callable[..., T], *args: Any) -> T:
        return cast(T, unwrap(await self._compute.run(pack((function, args)))))

    async def aclose(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        await self._compute.aclose()

    async def _watch_nodes(self) -> None:
        seen: set[Node] = set()
        while True:
            for node in set(self._nodes.alive) - seen:
                seen.add(node)
                for _ in range(self._workers_a_node):
                    self._spawn(self._keep_worker(node))
            self._compute.rescale()
            self._changed.set()
            await asyncio.sleep(POLL)
            await self._nodes.refresh()

    async def _keep_worker(self, node: Node) -> None:
        """Keep one worker on a node for as long as the node lives."""
        while node in self._nodes.usable:
            try:
                async with start_worker(self._nodes, node, self._handlers) as worker:
                    self._workers.append(worker)
                    self._changed.set()
                    await asyncio.wait([worker.life])
                    self._workers.remove(worker)
                    log.warning("A worker on node %s died. Its samples go on elsewhere.", node.name)
            except Died:
                await asyncio.sleep(POLL)
            except (UserError, Stopped) as error:
                if self._started and node not in self._nodes.refused:
                    log.warning("Node %s is not used. %s", node.name, error)
                self._nodes.refused[node] = UserError(f"Ray node {node.name}: {error}")

    async def _least_busy(self) -> RemoteWorker:
        living = await self._until(lambda: [worker for worker in self._workers if not worker.life.done()])
        if not living:
            raise Stopped(f"The cluster had no worker for {PATIENCE:.0f} s. Add a node, then resume.")
        return min(living, key=lambda worker: worker.samples)

    def _enter_quarantine(self, dead: RemoteWorker) -> Quarantine:
        """A worker's samples all learn of its death in one turn of the loop, so a group is whole before it runs."""
        groups = [self._quarantines.setdefault((dead, number), Quarantine()) for number in range(QUARANTINES)]
        smallest = min(groups, key=lambda group: group.entered)
        if not smallest.entered:
            self._spawn(self._run_quarantine(smallest))
        smallest.entered += 1
        return smallest

    async def _run_quarantine(self, quarantine: Quarantine) -> None:
        async with self._quarantine_slots, AsyncExitStack() as stack:
            while not quarantine.worker.done():
                try:
                    starting = start_worker(self._nodes, (await self._least_busy()).node, self._handlers)
                    quarantine.worker.set_result(await stack.enter_async_context(starting))
                except Died:
                    await asyncio.sleep(POLL)
                except Exception as error:
                    quarantine.worker.set_exception(error)
            await quarantine.emptied.wait()

    async def _until(self, condition: Callable[[], T]) -> T:
        """The condition's value, once it is true or patience has run out."""
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                while not (condition() or self._background_error):
                    self._changed.clear()
                    await self._changed.wait()
        if self._background_error:
            raise self._background_error
        return condition()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run it in the background. If it fails, so does whoever next waits for a worker."""

        def ended(task: asyncio.Task[None]) -> None:
            self._background.discard(task)
            if not task.cancelled():
                self._background_error = self._background_error or task.exception()
            self._changed.set()

        self._background.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)
