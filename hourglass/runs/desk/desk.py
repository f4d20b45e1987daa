"""The life of a call: admit it, then store its reply or judge its fault."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, Self

from hourglass.errors import Lost, Stopped, UserError
from hourglass.models import Fault, ModelSpec, connect, is_final
from hourglass.runs.desk import batch, mail
from hourglass.runs.desk.budget import Budget, SampleId
from hourglass.runs.desk.gate import Gate, Ticket
from hourglass.runs.desk.pending import Ledger, Pending
from hourglass.runs.desk.retries import Retries
from hourglass.runs.desk.throttle import Throttle
from hourglass.runs.journal import Journal
from hourglass.runs.plan import Plan
from hourglass.runs.replay import Replay, Reuse
from hourglass.runs.store import disk_full
from hourglass.state import CallKey, Reply, Request


class Desk:
    def __init__(self, plan: Plan, journal: Journal, earlier: Reuse | None = None) -> None:
        settings = plan.settings
        self.journal, self._earlier = journal, earlier
        self.spent = journal.usage()
        self.halted: Exception | None = None
        """Why no further call may start. Those in flight still finish and are stored."""
        batched = any(model.tier == "batch" for model in plan.kit.models)
        self.width = max(settings.concurrency, batch.WIDTH if batched else 0)
        """How many samples it takes to keep the calls flowing."""
        self.budget = Budget(plan, journal)
        self.retries = Retries(settings.patience)
        self._gate = Gate(self.budget, Throttle(settings.concurrency, settings.rpm, settings.tpm), self.halt)
        self._ledger = Ledger(plan, journal)
        self._batches = batch.Batches(self._ledger, self)
        self._mailbox = mail.Mailbox(self._ledger, journal, settings.replies)
        self._replays = {model: Replay(Path(model.model)) for model in plan.kit.models if model.provider == "replay"}
        # The driver makes these calls itself, so that one copy of the model serves every worker.
        self._local = {model: connect(model) for model in plan.kit.models if model.provider == "local"}
        self._flying: dict[CallKey, Ticket] = {}
        self._flown: defaultdict[SampleId, list[CallKey]] = defaultdict(list)
        """The keys of each sample being drawn that are, or were, in `_flying`."""
        self._waiting: dict[SampleId, set[Any]] = {}
        """For each sample being drawn, the tasks that are inside `admit`."""
        self._halting = asyncio.Event()

    async def __aenter__(self) -> Self:
        for call, reply in self._mailbox.read():
            self.deliver(call, reply)
        self._mailbox.clear()
        self._batches.adopt()
        return self

    async def __aexit__(self, error: object, *_: object) -> None:
        await self._batches.aclose()
        for model in self._local.values():
            await model.aclose()
        if not error and not self.halted and (instructions := self._mailbox.write()):
            self.halt(Stopped(instructions))

    @contextmanager
    def drawing(self, method: str, task: str, sample: int) -> Iterator[None]:
        """Around a sample, so that money is kept for the started ones and a batch knows when its wave is complete."""
        self._waiting[method, task, sample] = set()
        try:
            yield
        finally:
            self.abandon(method, task, sample)
            del self._waiting[method, task, sample]
            self.budget.finish((method, task, sample))
            self._gate.advance()

    async def admit(self, key: CallKey, model: ModelSpec, request: Request) -> Reply | Fault | None:
        """The reply, or the fault that is final, if the desk gets one itself. Otherwise None: time to call."""
        if self._earlier and not self.journal.reply(key):
            self._reuse(self._earlier, Pending(key, model, request))
        if reply := self.journal.reply(key):
            self.budget.attribute(key, model, reply.usage)
            return reply
        if model in self._replays:
            past = self._replays[model].reply(key)
            return self._judge(key, model, past) if isinstance(past, Fault) else self._store(key, model, request, past)
        waiting = self._waiting[key[:3]]
        waiting.add(task := asyncio.current_task())
        try:
            while (outcome := await self._attempt(Ticket(key, model, request))) and not is_final(outcome):
                pass
            return outcome
        finally:
            waiting.discard(task)

    def _reuse(self, earlier: Reuse, call: Pending) -> None:
        """A job that the earlier run left out is paid for too."""
        if not (key := earlier.key(call.key, call.model)):
            return
        then = call._replace(key=key)
        if reply := earlier.reply(*then):
            self.deliver(call, reply)
        elif not self.halted and call.key not in self._batches.out and (label := earlier.job(then.name)):
            self._batches.inherit(call, then.name, earlier, label)

    async def _attempt(self, ticket: Ticket) -> Reply | Fault | None:
        key, model = ticket.key, ticket.model
        if key not in self._batches.out:
            if model.tier == "files":
                refusal = self._mailbox.refused.get(key)
                return self._judge(key, model, refusal) if refusal else self._post(ticket)
            await self._enter(ticket)
            if model.tier != "batch":
                self._flying[key] = ticket
                self._flown[key[:3]].append(key)
                if model not in self._local:
                    return None
                await self.settle(key, made := await self._local[model].complete(ticket.request))
                return made
            self._batches.add(Pending(key, model, ticket.request))
        if (answer := await asyncio.shield(self._batches.out[key])) is None:
            raise Stopped(str(self.halted))
        return self._judge(key, model, answer) if isinstance(answer, Fault) else answer

    async def _enter(self, ticket: Ticket) -> None:
        if seconds := self.retries.wait(ticket.key):
            await asyncio.wait([halting := asyncio.ensure_future(self._halting.wait())], timeout=seconds)
            halting.cancel()
        if not self.halted:
            await self._gate.enter(ticket)
            if not self.journal.has_room(len(self._flying) + 1):
                self.halt(disk_full(self.journal.folder))
            if not self.halted:
                return
            self._gate.leave(ticket, None)
        raise Stopped(str(self.halted))

    def _post(self, ticket: Ticket) -> NoReturn:
        """Whoever runs the file spends the money, so the budget can only refuse to write one."""
        if not self.budget.has_room():
            raise self.halt(Stopped(self.budget.refusal(ticket.key, ticket.model, ticket.prompt_tokens)))
        self._mailbox.add(Pending(ticket.key, ticket.model, ticket.request))
        raise Lost("its request waits in a file")

    async def settle(self, key: CallKey, outcome: Reply | Fault) -> None:
        """Returns once a reply is stored, or if the call is to be admitted again. Raises when it is given up."""
        if (ticket := self._flying.pop(key, None)) is None:
            raise Lost("the call was given up with its worker")
        self._gate.leave(ticket, outcome)
        try:
            if isinstance(outcome, Reply):
                self._pay(key, ticket.model, ticket.request, outcome)
            else:
                self._judge(key, ticket.model, outcome)
        finally:
            self._gate.advance()

    def abandon(self, method: str, task: str, sample: int) -> None:
        """Give up the calls, in flight or waiting, of a sample whose worker has died."""
        for waiter in self._waiting.get((method, task, sample), ()):
            waiter.cancel()
        for key in self._flown.pop((method, task, sample), ()):
            if ticket := self._flying.pop(key, None):
                self._gate.leave(ticket, None)
        self._gate.advance()

    def halt(self, cause: Exception) -> Exception:
        """Stop the run, and keep the first cause."""
        self.halted = self.halted or cause
        self._halting.set()
        self._gate.turn_away(str(self.halted))
        self._batches.stop()
        return self.halted

    def delay(self) -> str | None:
        """Why the run may seem to stand still."""
        if self.halted:
            return None
        more = " (a higher --budget would allow more)" if self._gate.short_of_money else ""
        if self._batches.out and not self._batches.trouble:
            return f"{len(self._batches.out):,} calls in batch jobs{more}"
        if fault := self._batches.trouble or self.retries.latest:
            return f"retrying after {f'HTTP {fault.status}' if fault.status else 'a failed connection'}"
        return f"{len(self._flying):,} in flight{more}" if more else None

    def is_posted(self, method: str, task: str, sample: int) -> bool:
        """Whether the sample ended only because it waits for a file of replies."""
        return (method, task, sample) in self._mailbox.samples

    def all_waiting(self) -> bool:
        """A negative sample is a competition's Ranker, which waits for other samples."""
        return all(tasks or sample < 0 for (_, _, sample), tasks in self._waiting.items())

    def reserve(self, call: Pending) -> None:
        self.budget.hold(call.key, call.model, call.request.tokens)

    def deliver(self, call: Pending, answer: Reply | Fault) -> None:
        """Store what a job or a file has brought, whether or not its sample is being drawn."""
        self.budget.release(call.key)
        if isinstance(answer, Reply) and not self.journal.reply(call.key):
            self._pay(*call, answer)
        asyncio.get_running_loop().call_soon(self._gate.advance)

    def _judge(self, key: CallKey, model: ModelSpec, fault: Fault) -> Fault:
        if fault.kind == "rejected":
            self.journal.add_refusal(key, fault)
            return fault
        try:
            self.retries.failed(key, model, fault, self._flying, usual=self.budget.replies[model, key.stage].count > 0)
        except (Stopped, UserError) as cause:
            first = self.halt(cause)
            # The outage may be this one request's. As a loss, it goes last in the next sitting and blocks no other.
            raise (Lost(fault.message) if fault.kind == "transient" else first) from None
        return fault

    def _pay(self, key: CallKey, model: ModelSpec, request: Request, reply: Reply) -> None:
        self.budget.pay(key, model, request.tokens, reply.usage)
        self.retries.succeeded(key, model)
        self._store(key, model, request, reply)

    def _store(self, key: CallKey, model: ModelSpec, request: Request, reply: Reply) -> Reply:
        try:
            self.journal.add_call(key, model.name, request, reply)
        except Stopped as cause:  # With nowhere to keep replies, not one more call may start.
            raise self.halt(cause) from None
        self.spent += reply.usage
        return reply
