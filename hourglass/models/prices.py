"""What a call cost, by the tier that served it. An unknown price is None, never zero."""

from functools import cache
from typing import TYPE_CHECKING

from hourglass.models.keys import address
from hourglass.models.spec import ModelSpec
from hourglass.state import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

HALF_PRICE = ("flex", "batch", "files")


def cost(spec: ModelSpec, usage: Usage, tier: str | None) -> float | None:
    """Dollars. Thinking is part of the output and cached tokens are part of the input, so each is billed once."""
    share = 0.5 if tier in HALF_PRICE else 1.0
    if price := spec.price:
        cached = usage.cached_tokens * (price.input if price.cached is None else price.cached)
        fresh = (usage.input_tokens - usage.cached_tokens) * price.input
        return share * (fresh + cached + usage.output_tokens * price.output) / 1e6
    if spec.provider in ("local", "replay"):
        return 0.0
    if not (listing := _listing(spec.provider, spec.model, address(spec))):
        return None

    import genai_prices

    provider, model = listing
    # Both providers sell flex at their batch rates, which are listed for more models and are not always a plain half.
    context = {"processing": "batch"} if tier in HALF_PRICE else {"service_tier": tier or "default"}
    if any(variant.when == context for variant in model.price_variants or ()):
        share = 1.0
    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens, cache_read_tokens=usage.cached_tokens, output_tokens=usage.output_tokens
    )
    return share * float(model.calc_price(tokens, provider, price_context=context).total_price)


@cache
def _listing(provider: str, model: str, base_url: str | None) -> "tuple[Provider, ModelInfo] | None":
    """The seller at that URL, such as OpenRouter, or else the provider whose name the model goes by."""
    from genai_prices.data_snapshot import get_snapshot

    snapshot = get_snapshot()
    for seller, url in ((None, base_url), (provider, None)) if base_url else ((provider, None),):
        try:
            found = snapshot.find_provider(None, seller, url)
        except LookupError:
            continue
        info = found.find_model(model.removeprefix("models/"), all_providers=snapshot.providers)
        return (found, info) if info else None
    return None
