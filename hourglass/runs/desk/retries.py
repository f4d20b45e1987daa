"""The one retry layer: after a fault, whether to try again and when, to lose the sample, or to stop the run."""

import random
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from hourglass.errors import Lost, Stopped, UserError
from hourglass.models import Fault, ModelSpec
from hourglass.state import CallKey

ATTEMPTS = 10
ODD_IN_A_ROW = 100
"""More bad requests than this are not odd ones: an option has changed, or the provider has."""
FIRST_WAIT, LONGEST_WAIT = 0.1, 30.0
PATIENCE = 300.0
"""Seconds for which every call may fail before the run stops. Flex is shed for longer, and a wrong URL for ever."""
FLEX_PATIENCE, UNREACHED_PATIENCE = 3600.0, 30.0


@dataclass
class Trouble:
    since: float
    strikes: int = 0


class Retries:
    def __init__(self, patience: float | None) -> None:
        self._patience = patience
        self._calls: dict[CallKey, Trouble] = {}
        self._answered: dict[ModelSpec, float] = {}
        self._failing: dict[ModelSpec, float] = {}
        """Since when each model has given nothing but faults."""
        self._odd: Counter[ModelSpec] = Counter()
        self.latest: Fault | None = None
        """The last attempt's fault, if it had one."""

    def wait(self, key: CallKey) -> float:
        """Seconds before the call's next attempt. A throttled call has no strike: the throttle holds it back."""
        trouble = self._calls.get(key)
        return backoff(trouble.strikes) if trouble and trouble.strikes else 0.0

    def succeeded(self, key: CallKey, model: ModelSpec) -> None:
        self.latest = None
        self._calls.pop(key, None)
        self._failing.pop(model, None)
        self._odd.pop(model, None)
        self._answered[model] = time.monotonic()

    def failed(self, key: CallKey, model: ModelSpec, fault: Fault, flying: Iterable[CallKey], *, usual: bool) -> None:
        """Returns if the call should be made again. Raises UserError or Stopped for the run, Lost for the sample.

        `usual` says that calls like it have worked. Then one odd request must not block them all.
        """
        if usual and fault.kind == "setup" and fault.status in (400, 422) and self._odd[model] < ODD_IN_A_ROW:
            self._odd[model] += 1
            raise Lost(fault.message)
        refuse_lasting(fault)
        self.latest = fault
        now, batched = time.monotonic(), model.tier == "batch"
        trouble = self._calls.setdefault(key, Trouble(now))
        trouble.strikes += batched or fault.kind == "transient"
        # While no call succeeds, the provider is at fault and not this request, so no sample is given up.
        if trouble.strikes >= ATTEMPTS and (batched or self._answered.get(model, 0.0) > trouble.since):
            del self._calls[key]
            raise Lost(f"{ATTEMPTS} attempts failed. {fault.message}")
        if batched:
            return
        patience = self.patience(model, unreached=model not in self._answered and fault.kind == "transient")
        if (fault.retry_after or 0) > patience:
            raise Stopped(f"The provider asks for a pause of {fault.retry_after:,.0f} s. {fault.message}")
        failing = now - self._failing.setdefault(model, now)
        if failing >= patience and all(other in self._calls for other in flying):  # A first try may just be slow.
            raise outage(failing, fault)

    def patience(self, model: ModelSpec, *, unreached: bool = False) -> float:
        if self._patience is not None:
            return self._patience
        return UNREACHED_PATIENCE if unreached else FLEX_PATIENCE if model.tier in ("flex", "batch") else PATIENCE


def backoff(strikes: int) -> float:
    return min(FIRST_WAIT * 2.0 ** min(strikes, 20), LONGEST_WAIT) * random.uniform(0.5, 1)


def refuse_lasting(fault: Fault) -> None:
    """Raise for a fault that waiting will not cure."""
    if fault.kind in ("setup", "quota"):
        raise (UserError if fault.kind == "setup" else Stopped)(fault.message)


def outage(seconds: float, fault: Fault) -> Stopped:
    return Stopped(f"Every call has failed for {seconds:,.0f} s. {fault.message}")
