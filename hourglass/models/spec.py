"""Which model, and how to call it. A spec is stored in the journal, so it has no room for a key."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from hourglass.state import Value

DEFAULT_LOCAL = "Qwen/Qwen3-4B-Instruct-2507"
"""Openly licensed, good at code, small enough for a laptop, and with a context that holds the largest ARC task."""
Tier = Literal["standard", "flex", "batch", "files"]
Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Price(Value):
    """Dollars per million tokens at the standard tier. As text: `INPUT,OUTPUT` or `INPUT,OUTPUT,CACHED`."""

    input: Rate
    output: Rate
    cached: Rate | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        rates = [rate.strip().removeprefix("$") for rate in value.split(",")]
        if len(rates) not in (2, 3):
            raise ValueError("give dollars per million tokens as INPUT,OUTPUT or INPUT,OUTPUT,CACHED, such as 5,30")
        return dict(zip(("input", "output", "cached"), rates, strict=False))


class ModelSpec(Value):
    """Whatever is left unset is not sent, so the provider's default applies."""

    model_config = Value.model_config | {"hide_input_in_errors": True}  # A refused URL may hold a password.

    name: str
    """`PROVIDER:NAME`."""
    base_url: str | None = None
    effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    tier: Tier | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_tokens: Annotated[int, Field(gt=0)] | None = None
    """The cap on a reply's tokens, thinking included."""
    price: Price | None = None
    api: Literal["chat", "responses"] | None = None
    """OpenAI's wire format. Unset, it is Responses for OpenAI itself and chat completions for any other server."""

    @property
    def provider(self) -> str:
        provider = self.name.partition(":")[0].lower()
        return {"google_genai": "google", "gemini": "google"}.get(provider, provider)

    @property
    def model(self) -> str:
        return self.name.partition(":")[2]

    @property
    def is_called(self) -> bool:
        """False if its replies come from a recording, or from files that the user brings."""
        return self.provider != "replay" and self.tier != "files"

    @field_validator("name")
    @classmethod
    def _local_default(cls, name: str) -> str:
        return f"local:{DEFAULT_LOCAL}" if name.strip() in ("local", "local:") else name.strip()

    @field_validator("base_url")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give a whole URL, such as http://localhost:8000/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("the URL is stored with the run: drop its password or query, and set HOURGLASS_API_KEY")
        return parts.geturl().rstrip("/")
