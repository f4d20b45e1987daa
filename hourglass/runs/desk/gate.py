"""The queue of calls that wait for money and for their turn. Started samples go before new ones."""

import asyncio
import math
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from hourglass.errors import Stopped
from hourglass.models import Fault, ModelSpec
from hourglass.runs.desk.budget import Budget, SampleId
from hourglass.runs.desk.throttle import Throttle
from hourglass.state import CallKey, Reply, Request

WORKED_SECONDS = 20.0
"""An attempt that is cut off after this long has had work done on it. One that fails sooner is an outage, and free."""


@dataclass
class Ticket:
    """One attempt at a call."""

    key: CallKey
    model: ModelSpec
    request: Request
    prompt_tokens: int = field(init=False)
    paced: tuple[float, float] | None = None
    """When it passed the throttle, and the tokens that it was counted at. A batched call does not pass it."""
    turn: asyncio.Future[None] = field(default_factory=asyncio.Future)

    def __post_init__(self) -> None:
        self.prompt_tokens = self.request.tokens


class Gate:
    def __init__(self, budget: Budget, throttle: Throttle, halt: Callable[[Exception], object]) -> None:
        self.budget, self.throttle, self._halt = budget, throttle, halt
        self._started: deque[Ticket] = deque()
        self._new: OrderedDict[SampleId, list[Ticket]] = OrderedDict()
        self._timer: asyncio.TimerHandle | None = None
        self.short_of_money = False
        """Whether it is the budget that keeps calls waiting."""

    async def enter(self, ticket: Ticket) -> None:
        if (sample := ticket.key[:3]) in self.budget.open:
            self._started.append(ticket)
        else:
            self._new.setdefault(sample, []).append(ticket)
        self.advance()
        try:
            await ticket.turn
        except asyncio.CancelledError:
            if not ticket.turn.cancelled():  # It was let through in the instant before.
                self.leave(ticket, None)
            raise

    def leave(self, ticket: Ticket, outcome: Reply | Fault | None) -> None:
        """The caller calls `advance` once it has paid for a reply or judged a fault."""
        self.budget.release(ticket.key)
        if ticket.paced:
            self.throttle.end(*ticket.paced, outcome)
            is_cut_off = outcome is None or (isinstance(outcome, Fault) and outcome.is_cut_off)
            is_worked_on = time.monotonic() - ticket.paced[0] >= WORKED_SECONDS and ticket.model.provider != "local"
            if is_cut_off and is_worked_on:
                self.budget.write_off(ticket.key, ticket.model, ticket.prompt_tokens)

    def advance(self) -> None:
        """Let through every call that may go now."""
        if self._timer:
            self._timer.cancel()
        self.short_of_money = False
        while ticket := self._first():
            call = ticket.key, ticket.model, ticket.prompt_tokens
            live = ticket.model.tier != "batch"
            if live and (delay := self.throttle.delay()):
                if delay < math.inf:
                    self._timer = asyncio.get_running_loop().call_later(delay, self.advance)
                return
            if not self.budget.allows(*call):
                self.short_of_money = True
                if not self.budget.can_wait(ticket.key):
                    self._halt(Stopped(self.budget.refusal(*call)))
                return
            self.budget.hold(*call)
            self.budget.open.setdefault(ticket.key[:3], [])
            if live:
                tokens = self.budget.usual_tokens(*call)
                ticket.paced = self.throttle.start(tokens), tokens
            ticket.turn.set_result(None)

    def turn_away(self, cause: str) -> None:
        while ticket := self._first():
            ticket.turn.set_exception(Stopped(cause))

    def _first(self) -> Ticket | None:
        while self._started or self._new:
            if self._started:
                if not self._started[0].turn.done():
                    return self._started[0]
                self._started.popleft()
            else:
                sample, tickets = next(iter(self._new.items()))
                if not tickets[0].turn.done():
                    return tickets[0]
                self._started += self._new.pop(sample)  # Its calls that run side by side go next.
        return None
