"""Every call of a run passes this one desk, which keeps the journal and the limits."""

import asyncio
from pathlib import Path

from hourglass.errors import Stopped, UserError
from hourglass.models import Fault, ModelSpec
from hourglass.runs.journal import Journal
from hourglass.runs.plan import Plan
from hourglass.runs.replay import Replay
from hourglass.state import CallKey, Reply, Request


class Desk:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        self.journal = journal
        self.spent = journal.usage()
        self.halted: Exception | None = None
        """Why no further call may start. Those in flight still finish and are stored."""
        self.width = plan.settings.concurrency
        """How many samples it takes to keep the calls flowing."""
        self._slots = asyncio.Semaphore(plan.settings.concurrency)
        self._admitted: dict[CallKey, tuple[ModelSpec, Request]] = {}
        models = {model for method in plan.kit.methods.values() for model in method.models.values()}
        self._replays = {model: Replay(Path(model.model)) for model in models if model.provider == "replay"}

    async def admit(self, key: CallKey, model: ModelSpec, request: Request) -> Reply | None:
        if reply := self.journal.reply(key):
            return reply
        if model in self._replays:
            return self._store(key, model, request, self._replays[model].reply(key))
        await self._slots.acquire()
        if self.halted:
            self._slots.release()
            raise Stopped(str(self.halted))
        self._admitted[key] = model, request
        return None

    async def settle(self, key: CallKey, outcome: Reply | Fault) -> None:
        model, request = self._admitted.pop(key)
        self._slots.release()
        if isinstance(outcome, Reply):
            self._store(key, model, request, outcome)
        elif outcome.kind in ("setup", "quota"):
            raise self.halt((UserError if outcome.kind == "setup" else Stopped)(outcome.message))

    def abandon(self, method: str, task: str, sample: int) -> None:
        """Give up the calls in flight of a sample whose worker has died."""
        for key in [key for key in self._admitted if key[:3] == (method, task, sample)]:
            del self._admitted[key]
            self._slots.release()

    def halt(self, cause: Exception) -> Exception:
        """Stop the run, and keep the first cause."""
        self.halted = self.halted or cause
        return self.halted

    def _store(self, key: CallKey, model: ModelSpec, request: Request, reply: Reply) -> Reply:
        self.journal.add_call(key, model.name, request, reply)
        self.spent += reply.usage
        return reply
