"""One cap for the whole run, in dollars and optionally in tokens. Calls in flight count against it in advance."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from hourglass.errors import Stopped
from hourglass.models import ModelSpec, Price
from hourglass.models.keys import on_this_machine
from hourglass.models.prices import cost
from hourglass.runs.journal import Journal
from hourglass.runs.plan import Plan
from hourglass.runs.tables import dollars
from hourglass.state import CallKey, Usage

LONGEST_REPLY = 128_000
"""The most that GPT-5.5 can write in one call, and twice Gemini's most."""
MARGIN = 1.25
USUAL_REPLY = 8_000
"""GPT-5.5's in the paper."""
CALLS_A_SAMPLE = 4.4
"""The paper's highest average."""
STAND_IN = Price(input=5, output=30, cached=0.5)
"""GPT-5.5's price, at which a hosted model of unknown price counts against the cap. It is never shown as a cost."""

UNANSWERED = "unanswered calls"

SampleId = tuple[str, str, int]


@dataclass
class Replies:
    """What the replies at one stage have been like, from one model at one effort."""

    count: int = 0
    total: int = 0
    longest: int = 0
    scale: float = 0.0
    """The most real input tokens for each one that `Request.tokens` counted."""


@dataclass
class Cap:
    """The account of one currency."""

    limit: float
    spent: float = 0.0
    held: dict[CallKey, float] = field(default_factory=dict)
    held_total: float = 0.0
    open_total: float = 0.0
    """What unfinished samples have spent."""


Charge = tuple[float, float]
"""Dollars and tokens, in the order of `Budget.caps`."""


class Budget:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        tokens = plan.settings.token_budget
        self.caps = Cap(plan.settings.budget), Cap(tokens or float("inf"))
        self.replies: defaultdict[tuple[ModelSpec, str], Replies] = defaultdict(Replies)
        self.open: dict[SampleId, list[Charge]] = {}
        """The calls of each sample that has started and not finished."""
        self.unanswered = Usage.model_validate(journal.document(UNANSWERED) or {})
        """Attempts that brought no reply and may have been billed all the same, at their estimate."""
        self._journal, self._guess_prices = journal, tokens is None
        self._calls = self._finished = self._finished_calls = 0
        for method, name, stage, longest, usage in journal.bills():
            self._learn(plan.kit.methods[method].model_named(name, stage), stage, usage, longest)
        self._spend((self.unanswered.cost_usd or 0.0, _tokens(self.unanswered)))

    def allows(self, key: CallKey, model: ModelSpec, prompt_tokens: int) -> bool:
        """Whether the call fits beside those in flight and, if it would start a sample, beside the started ones."""
        is_new = key[:3] not in self.open
        alone = not self.can_wait(key)
        charge = self._charge(model, self._estimate(key, model, prompt_tokens, cautious=not alone))
        for cap, amount in zip(self.caps, charge, strict=True):
            wanted = cap.held_total + amount
            if is_new and not alone:
                wanted = max(wanted, (len(self.open) + 1) * self._sample_cost(cap) - cap.open_total)
            if wanted > 0 and cap.spent + wanted > cap.limit:
                return False
        return True

    def has_room(self) -> bool:
        return all(cap.spent <= cap.limit for cap in self.caps)

    def can_wait(self, key: CallKey) -> bool:
        """Whether anything under way may yet free money for this call."""
        return bool(self.caps[0].held or (self.open and key[:3] not in self.open))

    def refusal(self, key: CallKey, model: ModelSpec, prompt_tokens: int) -> str:
        money, tokens = self.caps
        price, length = self._charge(model, self._estimate(key, model, prompt_tokens, cautious=False))
        lost, caveats = self.unanswered, ""
        if lost.calls:
            caveats = (
                f" That counts {dollars(lost.cost_usd)} and {_tokens(lost):,} tokens for calls that were cut off "
                f"({lost.calls:,}), which the provider may have billed."
            )
        if tokens.spent + length > tokens.limit:
            return (
                f"The run has used {tokens.spent:,.0f} of its {tokens.limit:,} tokens, and the next call may take "
                f"{length:,.0f}.{caveats} Resume with a higher --token-budget."
            )
        if self._guesses(model):
            caveats += " An unknown price is counted as GPT-5.5's: give --price."
        return (
            f"The run has spent {dollars(money.spent)} of its {dollars(money.limit)} budget, and the next call may "
            f"cost {dollars(price)}.{caveats} Resume with a higher --budget, which is the total for the run."
        )

    def hold(self, key: CallKey, model: ModelSpec, prompt_tokens: int) -> None:
        charge = self._charge(model, self._estimate(key, model, prompt_tokens, cautious=True))
        for cap, amount in zip(self.caps, charge, strict=True):
            cap.held[key] = amount
            cap.held_total += amount

    def release(self, key: CallKey) -> None:
        for cap in self.caps:
            amount = cap.held.pop(key, 0.0)
            cap.held_total = cap.held_total - amount if cap.held else 0.0  # No rounding error outlives the holds.

    def pay(self, key: CallKey, model: ModelSpec, prompt_tokens: int, usage: Usage) -> None:
        seen = self._learn(model, key.stage, usage, usage.output_tokens)
        seen.scale = max(seen.scale, usage.input_tokens / max(prompt_tokens, 1))
        if key[:3] in self.open:
            self.attribute(key, model, usage)

    def write_off(self, key: CallKey, model: ModelSpec, prompt_tokens: int) -> None:
        """Count an attempt that was cut off, or else its repeats could run up a bill that the cap never sees."""
        usage = self._estimate(key, model, prompt_tokens, cautious=False)
        usage = _priced(model, usage.input_tokens, usage.output_tokens or USUAL_REPLY)
        self._spend(charge := self._charge(model, usage))
        self.unanswered += usage.model_copy(update={"calls": 1, "cost_usd": charge[0]})
        with suppress(Stopped):  # The disk is full, which the next call will find out.
            self._journal.put_document(UNANSWERED, self.unanswered)

    def attribute(self, key: CallKey, model: ModelSpec, usage: Usage) -> None:
        """Count a call, paid now or in an earlier sitting, as part of its sample."""
        charge = self._charge(model, usage)
        self.open.setdefault(key[:3], []).append(charge)
        for cap, amount in zip(self.caps, charge, strict=True):
            cap.open_total += amount

    def finish(self, sample: SampleId) -> None:
        if charges := self.open.pop(sample, None):
            self._finished += 1
            self._finished_calls += len(charges)
            for cap, amounts in zip(self.caps, zip(*charges, strict=True), strict=True):
                cap.open_total -= sum(amounts)

    def usual_tokens(self, key: CallKey, model: ModelSpec, prompt_tokens: int) -> float:
        seen = self.replies[model, key.stage]
        return prompt_tokens * (seen.scale or 1) + seen.total / max(seen.count, 1)

    def _guesses(self, model: ModelSpec) -> bool:
        """Whether the model's calls count at the stand-in price."""
        is_hosted = model.tier != "files" and not on_this_machine(model)
        return self._guess_prices and is_hosted and cost(model, Usage(), None) is None

    def _estimate(self, key: CallKey, model: ModelSpec, prompt_tokens: int, *, cautious: bool) -> Usage:
        """A stage's first replies are its shortest, so the worst case fades only as more of them arrive."""
        seen = self.replies[model, key.stage]
        if cautious:
            output = max(MARGIN * seen.longest, LONGEST_REPLY / (seen.count + 1))
        else:
            output = seen.longest or max(replies.longest for replies in self.replies.values())
        prompt = prompt_tokens * (seen.scale or 1) * (MARGIN if cautious else 1)
        return _priced(model, _coarse(prompt), model.max_tokens or _coarse(output))

    def _charge(self, model: ModelSpec, usage: Usage) -> Charge:
        price = usage.cost_usd
        if price is None:  # Unknown when the call was made, but the user may have given a price since.
            priced = model.model_copy(update={"price": STAND_IN}) if self._guesses(model) else model
            calls = usage.calls or 1  # Each is priced apart, since a long context costs more.
            mean = Usage(**{name: -(-count // calls) for name, count in usage if name != "cost_usd"})
            price = calls * (cost(priced, mean, model.tier) or 0.0)
        return price, _tokens(usage)

    def _spend(self, charge: Charge) -> None:
        for cap, amount in zip(self.caps, charge, strict=True):
            cap.spent += amount

    def _learn(self, model: ModelSpec, stage: str, usage: Usage, longest: int) -> Replies:
        self._calls += usage.calls
        self._spend(self._charge(model, usage))
        seen = self.replies[model, stage]
        seen.count += usage.calls
        seen.total += usage.output_tokens
        seen.longest = max(seen.longest, longest)
        return seen

    def _sample_cost(self, cap: Cap) -> float:
        calls = max(CALLS_A_SAMPLE, self._finished_calls / max(self._finished, 1))
        return calls * cap.spent / max(self._calls, 1)


def _tokens(usage: Usage) -> int:
    return usage.input_tokens + usage.output_tokens


def _coarse(tokens: float) -> int:
    """Rounded up by at most 3%, so that estimates repeat: pricing one costs a tenth as much as a whole call."""
    whole = round(tokens)
    step = 1 << max(whole.bit_length() - 6, 0)
    return -(-whole // step) * step


@lru_cache(maxsize=4096)
def _priced(model: ModelSpec, input_tokens: int, output_tokens: int) -> Usage:
    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    tier = None if model.tier == "flex" else model.tier  # A flex call may be served at the standard price.
    return usage.model_copy(update={"cost_usd": cost(model, usage, tier)})
