"""How fast the run may call: the user's limits, and what the provider has shown that it will take."""

import math
import time

from hourglass.models import Fault
from hourglass.state import Reply

SPEED_UP = 0.25
"""Each refusal takes one off the calls in flight, so a burst finds the provider's limit at once, and each reply adds
this. Halving instead would let a few random refusals slow a run to a crawl."""
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 60.0


class Throttle:
    def __init__(self, concurrency: int, rpm: float | None, tpm: float | None) -> None:
        self.limit = self._most = float(concurrency)
        self._seconds_a_call = 60 / rpm if rpm else 0.0
        self._seconds_a_token = 60 / tpm if tpm else 0.0
        self._flying = 0
        self._next_call = self._next_token = self._paused = 0.0
        self._pause = FIRST_PAUSE

    def delay(self) -> float:
        """Seconds until another call may start: infinite while one must end first."""
        if self._flying + 1 > self.limit:
            return math.inf
        return max(0.0, max(self._next_call, self._next_token) - time.monotonic())

    def start(self, tokens: float) -> float:
        """Calls are spaced evenly, because providers enforce a minute's limit over shorter spans too."""
        now = time.monotonic()
        self._flying += 1
        self._next_call = now + self._seconds_a_call
        self._next_token = now + tokens * self._seconds_a_token
        return now

    def end(self, began: float, tokens: float, outcome: Reply | Fault | None) -> None:
        now = time.monotonic()
        if isinstance(outcome, Reply):
            used = outcome.usage.input_tokens + outcome.usage.output_tokens
            self._next_token = max(self._next_token, now) + (used - tokens) * self._seconds_a_token
            self.limit = min(self._most, self.limit + SPEED_UP)
            self._pause = FIRST_PAUSE
        elif outcome:
            pause = outcome.retry_after or 0.0
            if outcome.kind == "throttled":  # Flex calls are shed however few we make.
                self.limit = max(1.0, self.limit - 1)
            if outcome.kind in ("throttled", "shed") and began >= self._paused:  # One pause for each burst.
                self._paused = now
                pause, self._pause = pause or self._pause, min(2 * self._pause, LONGEST_PAUSE)
            self._next_call = max(self._next_call, now + pause)
        self._flying -= 1
