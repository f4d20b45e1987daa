"""A cluster's nodes, and actors started and checked on them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import Any, TypeVar

import ray
from ray.exceptions import RayError

import hourglass
from hourglass.actors.pickling import pack, unpack
from hourglass.actors.rpc import Died, failure, success, unwrap
from hourglass.actors.worker import Kit
from hourglass.errors import UserError
from hourglass.models import ModelSpec
from hourglass.models.keys import ADDRESS_VARIABLES, address

T = TypeVar("T")
NODE_ID = "ray.io/node-id"
PATIENCE = 300.0
"""Seconds that a run waits for a worker or a core when it has none, and for word from a silent worker."""
POLL = 1.0
"""Seconds between two looks at the cluster's nodes."""

log = logging.getLogger("hourglass")


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    cores: int


class CheckedActor:
    """What both kinds of actor do first, on their own node."""

    def check(self, version: str, servers: str, packed_kit: bytes) -> bytes:
        try:
            if version != (ours := hourglass.__version__):
                raise UserError(f"It has Hourglass {ours}, and the driver has {version}. Install the same on both.")
            if servers != _servers():
                raise UserError("Its OPENAI_BASE_URL or GOOGLE_GEMINI_BASE_URL is not the driver's. Set both alike.")
            kit = _unpack_kit(packed_kit)
            kit.domain.preflight()
            self._prepare(kit)
        except Exception as error:
            return failure(error)
        return success(None)

    def _prepare(self, kit: Kit) -> None:
        """Raises UserError if this node will not do."""


class Nodes:
    def __init__(self, kit: Kit) -> None:
        self.alive: list[Node] = []
        self.refused: dict[Node, UserError] = {}
        self._packed_kit = _pack_kit(kit)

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
        """A `CheckedActor` on one node, or else on a core of its own wherever one is free.

        Raises Died or UserError.
        """
        if on:
            options = {"num_cpus": 0, "label_selector": {NODE_ID: on.id}}
        else:
            avoid = ",".join(node.id for node in self.refused)
            options = {"num_cpus": 1, "label_selector": {NODE_ID: f"!in({avoid})"} if avoid else {}}
        actor = _remote(kind).options(enable_task_events=False, **options).remote()
        check = asyncio.create_task(result_of(actor.check.remote(hourglass.__version__, _servers(), self._packed_kit)))
        try:
            while not check.done():
                if on and on not in self.alive:  # Ray would wait for the node to come back
                    raise Died
                await asyncio.wait([check], timeout=POLL)
            unwrap(check.result())
            yield actor
        finally:
            check.cancel()
            ray.kill(actor)


async def result_of(call: Awaitable[T]) -> T:
    """Await an actor's method. Ray cannot say whether a failed call ran, so any failure counts as the actor's death."""
    try:
        return await call
    except RayError as error:
        if getattr(error, "actor_init_failed", False):
            cause = str(error).strip().rpartition("\n")[2]
            raise UserError(f"It cannot load Hourglass: {cause}. Install the driver's version there.") from None
        raise Died from None


@cache
def _remote(kind: type) -> Any:
    return ray.remote(kind)


def _servers() -> str:
    """Where this machine's environment sends calls. It is hashed, since a URL may hold a password."""
    return sha256(repr([address(ModelSpec(name=provider)) for provider in ADDRESS_VARIABLES]).encode()).hexdigest()


def _pack_kit(kit: Kit) -> bytes:
    try:
        return pack(kit)
    except Exception as error:
        raise UserError(
            f"Your graph or domain cannot be sent to workers: {error}. Create such an object inside the function "
            "that uses it, and not at the top of the file."
        ) from None


def _unpack_kit(packed: bytes) -> Kit:
    try:
        kit: Kit = unpack(packed)
    except Exception as error:
        raise UserError(f"It cannot load your graph or domain: {error}. Install the driver's packages there.") from None
    return kit
