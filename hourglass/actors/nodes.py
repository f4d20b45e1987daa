"""A cluster's nodes, and actors started and checked on them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import ray
from ray.exceptions import RayError

from hourglass.actors.line import Died, outcome_of
from hourglass.actors.parcels import pack
from hourglass.actors.remote import identity
from hourglass.actors.worker import Kit
from hourglass.errors import UserError

T = TypeVar("T")
NODE_ID = "ray.io/node-id"
PATIENCE = 300.0
"""Seconds that a run waits for a worker or a core when it has none, and for word from a silent worker."""

log = logging.getLogger("hourglass")


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    cores: int


class Nodes:
    def __init__(self, kit: Kit) -> None:
        self.alive: list[Node] = []
        self.refused: dict[Node, UserError] = {}
        try:
            self._kit = pack(kit)
        except Exception as error:
            raise UserError(
                f"Your graph or domain cannot be sent to workers: {error}. Create such an object inside the function "
                "that uses it, and not at the top of the file."
            ) from None

    @property
    def usable(self) -> list[Node]:
        return [node for node in self.alive if node not in self.refused]

    async def refresh(self) -> None:
        """A node with no CPUs, as a head often is, takes no work."""
        self.alive = [
            Node(node["NodeID"], f"{node['NodeManagerAddress']} ({node['NodeID'][:8]})", int(node["Resources"]["CPU"]))
            for node in await asyncio.to_thread(ray.nodes)
            if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
        ]

    @asynccontextmanager
    async def actor(self, kind: type, on: Node | None = None) -> AsyncIterator[Any]:
        """A checked actor: on one node, or else on a core of its own wherever one is free. Raises Died or UserError."""
        if on:
            options = {"num_cpus": 0, "label_selector": {NODE_ID: on.id}}
        else:
            avoid = ",".join(node.id for node in self.refused)
            options = {"num_cpus": 1, "label_selector": {NODE_ID: f"!in({avoid})"} if avoid else {}}
        actor = _remote(kind).options(enable_task_events=False, **options).remote()
        start = asyncio.create_task(heard(actor.start.remote(identity(), self._kit)))
        try:
            while not (await asyncio.wait([start], timeout=1))[0]:
                if on and on not in self.alive:  # Ray would wait for the node to come back
                    raise Died
            outcome_of(start.result())
            yield actor
        finally:
            start.cancel()
            ray.kill(actor)


@cache
def _remote(kind: type) -> Any:
    return ray.remote(kind)


async def heard(call: Awaitable[T]) -> T:
    """An actor's answer. Ray cannot say whether a failed call ran, so any failure counts as the actor's death."""
    try:
        return await call
    except RayError as error:
        if getattr(error, "actor_init_failed", False):
            cause = str(error).strip().rpartition("\n")[2]
            raise UserError(f"It cannot load Hourglass: {cause}. Install the driver's version there.") from None
        raise Died from None
